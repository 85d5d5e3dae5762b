/* Recognises the instructions with which compilers set up a frame pointer.
 *
 * Following the register blindly would skip the caller of a function that keeps none, or invent
 * frames from whatever it points at. */
#include "config.h"

#include "preload/unwind/prologue.h"

#define PROLOGUE_BYTES 64

/* frame_offset gives the distance to the CFA from the frame pointer, which points at the caller's
 * and then the return address; or 0. `size` becomes that of the prologue. */
#if CPU_X86_64

static bool is_one_of(const char *bytes, unsigned byte)
{
    return byte && strchr(bytes, (int)byte);
}

/* `extension` is the bit of a REX prefix that goes with these three. */
static bool names_sp_or_fp(unsigned bits, unsigned extension)
{
    return !extension && (bits & 6) == 4;
}

/* Of a ModRM byte, with its index byte and displacement. */
static size_t operand_size(const uint8_t *code)
{
    unsigned mode = code[0] >> 6;
    size_t has_index = mode != 3 && (code[0] & 7) == 4;

    return 1 + has_index +
           (mode == 1                                            ? 1
            : mode == 2 || (!mode && (code[has_index] & 7) == 5) ? 4
                                                                 : 0);
}

/* Compilers put moves and arithmetic into a prologue. Gives the size of such an instruction, if it
 * leaves the stack and frame pointers alone; or 0. It looks at up to 6 bytes. */
static size_t harmless_size(const uint8_t *code)
{
    size_t is_vector = is_one_of("\x66\xf2\xf3", code[0]), at = is_vector;
    unsigned rex = (code[at] & 0xf0) == 0x40 ? code[at++] : 0, operation = code[at++];
    size_t constant = is_one_of("\x83\xc1", operation)   ? 1
                      : is_one_of("\x81\xc7", operation) ? 4
                                                         : 0;

    if (operation == 0x0f) {
        if (!is_one_of("\x10\x28\x2a\x57\x58\x59\x5c\x6e\x6f\x7e\xaf\xb6\xb7\xbe\xbf\xef",
                       code[at++]))
            return 0;
    } else if (!is_vector && (operation & 0xf8) == 0xb8) { /* mov of a constant */
        return names_sp_or_fp(operation, rex & 1) ? 0 : at + (rex & 8 ? 8 : 4);
    } else if (is_vector ||
               !(constant || is_one_of("\x01\x03\x29\x2b\x31\x63\x85\x89\x8b\x8d", operation))) {
        return 0;
    }
    if ((!constant && names_sp_or_fp(code[at] >> 3, rex & 4)) ||
        (code[at] >= 0xc0 && names_sp_or_fp(code[at], rex & 1)))
        return 0;
    return at + operand_size(code + at) + constant;
}

static int32_t frame_offset(const uint8_t *code, size_t *size)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4; /* endbr64 */

    if (code[at++] != 0x55) /* push %rbp */
        return 0;
    for (size_t step = 1; step && at + 6 <= PROLOGUE_BYTES; at += step) {
        *size = at + 3;
        if (!memcmp(code + at, "\x48\x89\xe5", 3) || !memcmp(code + at, "\x48\x8b\xec", 3))
            return 16; /* mov %rsp, %rbp */
        step = harmless_size(code + at);
    }
    return 0;
}

#elif CPU_AARCH64

/* Arithmetic, or a move, whose result goes to none of x29, x30 and sp. */
static bool is_harmless(uint32_t word)
{
    bool is_hint = (word & 0xfffff01f) == 0xd503201f; /* bti, paciasp, nop */
    bool is_arithmetic = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;

    return is_hint || (is_arithmetic && (word & 31) < DWARF_FP);
}

static int32_t frame_offset(const uint8_t *code, size_t *size)
{
    uint32_t below = 0, saved_at = 0, last = 0; /* the first two from the CFA */

    for (*size = 4; *size <= PROLOGUE_BYTES; *size += 4) {
        uint32_t word = load_host32(code + *size - 4), immediate = word >> 10 & 0xfff;

        if ((word & 0xffe07fff) == 0xa9a07bfd) /* stp x29, x30, [sp, -n]! */
            saved_at = below += 8 * (64 - (word >> 15 & 63));
        else if ((word & 0xffe07fff) == 0xa9007bfd) /* stp x29, x30, [sp, n] */
            saved_at = below - 8 * (word >> 15 & 63);
        else if ((word & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, n */
            below += immediate << (word >> 22 & 1) * 12;
        else if ((word & 0xffe0ffff) == 0xcb2063ff && (last & 0xffe00000) == 0xd2800000 &&
                 (last & 31) == (word >> 16 & 31)) /* mov xm, n; sub sp, sp, xm */
            below += last >> 5 & 0xffff;
        else if ((word & 0xffc003ff) == 0x910003fd) /* add x29, sp, n */
            return saved_at == below - immediate && saved_at <= below ? (int32_t)saved_at : 0;
        else if (!is_harmless(word))
            break;
        last = word;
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

bool stub_row(struct checked_reader *reader, uintptr_t pc, struct cfi_row *row)
{
    *row = (struct cfi_row){.cfa.how = CFI_IS_REGISTER, .cfa_register = DWARF_SP};
#if CPU_X86_64
    uint8_t code[7];

    if (!checked_read(reader, pc, code, sizeof code))
        return false;
    /* Maybe endbr64, maybe bnd, and then jmp *offset(%rip). */
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += code[at] == 0xf2;
    row->cfa_offset = 8;
    row->return_column = DWARF_REGISTERS;
    row->places[DWARF_REGISTERS] = (struct cfi_place){-8, CFI_AT_OFFSET};
    return code[at] == 0xff && code[at + 1] == 0x25;
#elif CPU_AARCH64
    uint32_t code[4];

    /* adrp x16; ldr x17, [x16]; add x16; br x17 */
    row->return_column = 30;
    for (size_t done = 0; done < COUNT_OF(code); done++)
        if (checked_read(reader, pc - 4 * done, code, sizeof code) &&
            (code[0] & 0x9f00001f) == 0x90000010 && code[3] == 0xd61f0220)
            return true;
    return false;
#else
    (void)reader, (void)pc;
    return false;
#endif
}
