/* Stands in for libFuzzer with any compiler: runs a target on seeded mutations of one file, and
 * prints how many it ran. Usage: PROGRAM FILE COUNT */
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "fuzz/exercise.h"

static uint8_t original[256 << 10], bytes[sizeof original];

static uint64_t draw(uint64_t limit)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

/* Side files are mostly blank, so this looks for a place near some content. */
static size_t draw_place(size_t size)
{
    size_t at = draw(size - 8);

    for (int tries = 0; tries < 20 && !load64(bytes + at); tries++)
        at = draw(size - 8);
    return at;
}

static void change(size_t size)
{
    static const uint64_t edges[] = {0, 1, 0x7f, 0xffff, INT32_MAX, INT64_MAX, UINT64_MAX};
    size_t at = draw_place(size);
    uint64_t way = draw(5);

    if (way == 0)
        bytes[at] ^= (uint8_t)(1 << draw(8));
    else if (way == 1)
        bytes[at] = (uint8_t)draw(256);
    else if (way == 2)
        store32(bytes + at, (uint32_t)edges[draw(COUNT_OF(edges))]);
    else if (way == 3)
        store64(bytes + at, edges[draw(COUNT_OF(edges))]);
    else
        store64(bytes + at, load64(bytes + draw_place(size)));
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    unsigned long done = 0;

    if (!file)
        return 2;
    size_t size = fread(original, 1, sizeof original, file);
    if (fclose(file) || size <= 8)
        return 2;
    for (; done < strtoul(argv[2], NULL, 10); done++) {
        memcpy(bytes, original, size);
        for (uint64_t left = done ? 1 + draw(4) : 0; left; left--)
            change(size);
        LLVMFuzzerTestOneInput(bytes, !done || draw(10) ? size : draw(size));
    }
    printf("%lu\n", done);
    return 0;
}
