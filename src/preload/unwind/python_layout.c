/* The layouts, for 64-bit little-endian processors. */
#include "config.h"

#include "preload/unwind/python_layout.h"

#include "base/bytes.h"

/* clang-format off */
static const struct python_layout layouts[] = {
    /*       thread         call     frame                      code                                text */
    {9, 0,   {176, 24, 0},  {0, 0},  {108, 32, 24, 104, 0, 0},  {176, 104, 112, 40, 120, 0, 0},     {48, 72, 2}},
    {10, 0,  {176, 24, 48}, {0, 8},  {100, 32, 24, 96, 0, 0},   {176, 104, 112, 40, 120, 0, 0},     {48, 72, 2}},
    {11, 0,  {152, 0, 56},  {8, 16}, {72, 32, 48, 56, 68, 0},   {184, 112, 128, 72, 136, 168, 0},   {48, 72, 2}},
    {12, 0,  {136, 0, 56},  {0, 8},  {72, 0, 8, 56, 70, 0},     {192, 112, 128, 68, 136, 176, 0},   {40, 56, 2}},
    {13, 0,  {152, 72, 0},  {0, 0},  {72, 0, 8, 56, 70, 0},     {200, 112, 128, 68, 136, 184, 0},   {40, 56, 2}},
    {13, 16, {152, 72, 0},  {0, 0},  {72, 0, 8, 56, 70, 0},     {200, 112, 128, 68, 136, 184, 0},   {40, 56, 2}},
    {14, 0,  {152, 72, 0},  {0, 0},  {80, 0, 8, 56, 74, 0},     {208, 112, 128, 68, 136, 192, 0},   {40, 56, 2}},
    {14, 16, {152, 72, 0},  {0, 0},  {80, 0, 8, 56, 78, 72},    {216, 112, 128, 68, 136, 192, 208}, {40, 56, 8}},
    {15, 0,  {176, 72, 0},  {0, 0},  {80, 0, 8, 56, 74, 0},     {208, 112, 128, 68, 136, 192, 0},   {40, 56, 2}},
};
/* clang-format on */

/* The size of a code object tells the free-threaded build, and those that trace references. */
const struct python_layout *python_find_layout(unsigned minor, const char *code_type)
{
    if (sizeof(void *) != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return NULL;
    for (const struct python_layout *at = layouts; at < layouts + COUNT_OF(layouts); at++)
        if (at->minor == minor &&
            load_host64((const uint8_t *)code_type + at->head_extra + PYTHON_TYPE_SIZE) ==
                (uint64_t)at->code.size + at->head_extra)
            return at;
    return NULL;
}
