/* Recognises the instructions with which compilers set up a frame pointer.
 *
 * Following the register blindly would skip the caller of a function that keeps none, or invent
 * frames from whatever it points at. */
#include "config.h"

#include "alloc/prologue.h"

#define PROLOGUE_BYTES 64

/* From the frame pointer, which points at the caller's and then the return address, to the CFA. */
#if CPU_X86_64

/* The size of an instruction that compilers move into a prologue, and that leaves the stack and the
 * frame pointer alone; or 0. */
static size_t harmless_size(const uint8_t *code)
{
    size_t prefix = (code[0] & 0xf0) == 0x40;
    unsigned rex = prefix ? code[0] : 0, operation = code[prefix], operands = code[prefix + 1];
    unsigned first = (operands >> 3 & 7) | (rex & 4) << 1, second = (operands & 7) | (rex & 1) << 3;
    const unsigned stack_registers = 1 << 4 | 1 << 5;

    if ((operation & 0xf8) == 0xb8) /* mov of a constant */
        return stack_registers >> ((operation & 7) | (rex & 1) << 3) & 1
                   ? 0
                   : prefix + (rex & 8 ? 9 : 5);
    if (stack_registers >> first & 1)
        return 0;
    if ((operation == 0x8b || operation == 0x8d) && (operands & 0xc7) == 5) /* mov, lea: by rip */
        return prefix + 6;
    if ((operation == 0x89 || operation == 0x8b || operation == 0x31 || operation == 0x63) &&
        operands >= 0xc0 && !(stack_registers >> second & 1)) /* mov, xor, movslq: registers */
        return prefix + 2;
    return 0;
}

static int32_t frame_offset(const uint8_t *code, size_t *size)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */

    if (code[at++] != 0x55) /* push %rbp */
        return 0;
    for (size_t step = 1; step && at + 3 <= PROLOGUE_BYTES; at += step) {
        *size = at + 3;
        if (!memcmp(code + at, "\x48\x89\xe5", 3) || !memcmp(code + at, "\x48\x8b\xec", 3))
            return 16; /* mov %rsp, %rbp */
        step = harmless_size(code + at);
    }
    return 0;
}

#elif CPU_AARCH64

static int32_t frame_offset(const uint8_t *code, size_t *size)
{
    int32_t offset = 0;

    for (*size = 4; *size <= PROLOGUE_BYTES; *size += 4) {
        uint32_t word = load_host32(code + *size - 4);
        bool is_hint = (word & 0xfffff01f) == 0xd503201f; /* bti, paciasp, nop */
        bool is_move = (word & 0x1f800000) == 0x12800000 || (word & 0x7fe0ffe0) == 0x2a0003e0 ||
                       (word & 0x1f000000) == 0x10000000; /* of a constant, register or address */

        if (!offset && (word & 0xffe07fff) == 0xa9a07bfd) /* stp x29, x30, [sp, -n]! */
            offset = 8 * (64 - (int32_t)(word >> 15 & 63));
        else if (word == 0x910003fd) /* mov x29, sp */
            return offset;
        else if (!is_hint && !(is_move && (word & 31) < DWARF_FP))
            break;
    }
    return 0;
}

#else

static int32_t frame_offset(const uint8_t *code, size_t *size)
{
    (void)code;
    *size = 0;
    return 0;
}

#endif

bool prologue_row(struct checked_reader *reader, uintptr_t function, uintptr_t pc,
                  struct cfi_row *row)
{
    uint8_t code[PROLOGUE_BYTES] = {0};
    size_t size;

    if (!function || !checked_read(reader, function, code, MIN(sizeof code, pc - function)))
        return false;
    int32_t offset = frame_offset(code, &size);
    if (!offset || size > pc - function)
        return false;
    *row = (struct cfi_row){.function = function,
                            .cfa.how = CFI_IS_REGISTER,
                            .cfa_register = DWARF_FP,
                            .cfa_offset = offset,
                            .return_column = DWARF_REGISTERS};
    /* Nothing says where the other registers were saved. */
    for (int i = 0; i < DWARF_REGISTERS; i++)
        row->places[i].how = i == DWARF_SP ? CFI_SAME : CFI_UNDEFINED;
    row->places[DWARF_FP] = (struct cfi_place){-offset, CFI_AT_OFFSET};
    row->places[DWARF_REGISTERS] = (struct cfi_place){8 - offset, CFI_AT_OFFSET};
    return true;
}
