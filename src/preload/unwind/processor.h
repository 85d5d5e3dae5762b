/* What the unwinders must know about the processor: its registers, and how it returns.
 *
 * Registers have their DWARF numbers. Unwinding follows the first DWARF_REGISTERS of them. */
#ifndef PRELOAD_UNWIND_PROCESSOR_H
#define PRELOAD_UNWIND_PROCESSOR_H

#include <stdbool.h>

#include "base/bytes.h"
#include "base/cpu.h"

#if defined(__AARCH64EL__) && defined(__LP64__)
#define CPU_AARCH64 1
#else
#define CPU_AARCH64 0
#endif

#define CAN_UNWIND_CACHED (CPU_X86_64 || CPU_AARCH64)

/* With a link register, a call leaves the return address there, and each function saves it where it
 * likes. CALL_CLOBBERS has a bit for each register that a callee need not restore. */
#if defined(__aarch64__)
enum { DWARF_FP = 29, DWARF_SP = 31, DWARF_REGISTERS = 32 };
#define HAS_LINK_REGISTER 1
#define CALL_CLOBBERS 0x4007ffffu
#elif defined(__x86_64__)
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_REGISTERS = 16 };
#define HAS_LINK_REGISTER 0
#define CALL_CLOBBERS 0x0f37u
#elif defined(__i386__)
enum { DWARF_FP = 5, DWARF_SP = 4, DWARF_REGISTERS = 8 };
#define HAS_LINK_REGISTER 0
#define CALL_CLOBBERS 0x07u
#elif defined(__s390x__)
enum { DWARF_FP = 11, DWARF_SP = 15, DWARF_REGISTERS = 16 };
#define HAS_LINK_REGISTER 1
#define CALL_CLOBBERS 0x403fu
#define CFA_ABOVE_SP 160
#else
/* Only the cached unwinder tells the frame pointer from other registers. */
#define DWARF_SP ((int)__builtin_dwarf_sp_column())
enum { DWARF_FP = 0, DWARF_REGISTERS = 32 };
#define HAS_LINK_REGISTER 1
#define CALL_CLOBBERS 0u
#endif

/* From the caller's stack pointer to a frame's canonical frame address. */
#ifndef CFA_ABOVE_SP
#define CFA_ABOVE_SP 0
#endif

/* Removes a signature. Processors without pointer authentication ignore the instruction. */
ALWAYS_INLINE uintptr_t plain_return_address(uintptr_t saved)
{
#if defined(__aarch64__)
    register uintptr_t link __asm__("x30") = saved;

    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
#else
    return saved;
#endif
}

/* A frame's. */
struct registers {
    uintptr_t pc;
    uintptr_t callee;    /* where the function that was last stepped out of starts, if known */
    bool is_interrupted; /* pc is the next instruction to run, and follows no call */
    uint32_t known;      /* a bit for each value */
    uintptr_t values[DWARF_REGISTERS];
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uintptr_t *value)
{
    /* On x86 the next number is the instruction pointer's, which the rows of a PLT use. */
    if (!HAS_LINK_REGISTER && number == DWARF_REGISTERS) {
        *value = registers->pc;
        return true;
    }
    if (number >= DWARF_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

#endif
