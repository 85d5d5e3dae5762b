/* Knows the code that returns from a signal handler, and where the kernel saves registers. */
#include "config.h"

#include <signal.h>
#include <ucontext.h>

#include "preload/unwind/registers.h"

/* The saved words start at `offset` from the stack pointer. SLOT_OF gives the index among them of
 * each DWARF register, and then of the pc. */
struct trampoline {
    uint8_t size, code[9];
    uint16_t offset;
};

#if CPU_X86_64

static const struct trampoline trampolines[] = {
    /* mov $15, %rax; syscall */
    {9, {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, offsetof(ucontext_t, uc_mcontext)}};
static const uint8_t slots[CFI_COLUMNS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                           REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                           REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
#define SLOT_OF(column) slots[column]

#elif defined(__i386__)

static const struct trampoline trampolines[] = {
    /* pop %eax; mov $119, %eax; int $0x80 */
    {8, {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}, 4},
    /* mov $173, %eax; int $0x80 */
    {7,
     {0xb8, 173, 0, 0, 0, 0xcd, 0x80},
     12 + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext)}};
static const uint8_t slots[CFI_COLUMNS] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP,
                                           REG_EBP, REG_ESI, REG_EDI, REG_EIP};
#define SLOT_OF(column) slots[column]

#elif CPU_AARCH64

static const struct trampoline trampolines[] = {
    /* mov x8, #139; svc 0 */
    {8,
     {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4},
     sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs)}};
#define SLOT_OF(column) (column)

#elif defined(__s390x__)

static const struct trampoline trampolines[] = {
    /* svc 119, whose frame starts with a mask and a pointer; and svc 173 */
    {2, {0x0a, 119}, CFA_ABOVE_SP + 16},
    {2, {0x0a, 173}, CFA_ABOVE_SP + 8 + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext)}};
#define SLOT_OF(column) ((column) == DWARF_REGISTERS ? 1 : 2 + (column))

#endif

bool signal_frame_row(struct checked_reader *reader, uintptr_t pc, struct cfi_row *row)
{
#ifdef SLOT_OF
    for (const struct trampoline *it = trampolines; it < trampolines + COUNT_OF(trampolines);
         it++) {
        uint8_t code[sizeof it->code];

        if (!checked_read(reader, pc, code, it->size) || memcmp(code, it->code, it->size) != 0)
            continue;
        *row = (struct cfi_row){.cfa.how = CFI_IS_REGISTER,
                                .cfa_register = DWARF_SP,
                                .cfa_offset = it->offset,
                                .return_column = DWARF_REGISTERS,
                                .is_signal = true};
        for (unsigned i = 0; i < CFI_COLUMNS; i++)
            row->places[i] = (struct cfi_place){(int32_t)(SLOT_OF(i) * sizeof pc), CFI_AT_OFFSET};
        return true;
    }
#endif
    (void)reader, (void)pc, (void)row;
    return false;
}

bool signal_frame_registers(const void *context, struct registers *registers)
{
#ifdef SLOT_OF
    /* On aarch64, the address of a fault comes first. */
    const uintptr_t *saved =
        (const uintptr_t *)&((const ucontext_t *)context)->uc_mcontext + CPU_AARCH64;

    *registers = (struct registers){.pc = saved[SLOT_OF(DWARF_REGISTERS)],
                                    .is_interrupted = true,
                                    .known = UINT32_MAX >> (32 - DWARF_REGISTERS)};
    for (unsigned i = 0; i < DWARF_REGISTERS; i++)
        registers->values[i] = saved[SLOT_OF(i)];
    return true;
#else
    (void)context, (void)registers;
    return false;
#endif
}
