/* What the unwinders must know about the processor: its registers, and how it returns. */
#ifndef ALLOC_PROCESSOR_H
#define ALLOC_PROCESSOR_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "base/bytes.h"
#include "base/cpu.h"

#if defined(__AARCH64EL__) && defined(__LP64__)

#define CAN_UNWIND_CACHED 1
/* A call leaves the return address in a register, which each function saves where it likes. */
#define HAS_LINK_REGISTER 1

enum { DWARF_FP = 29, DWARF_RETURN = 30, DWARF_SP = 31 };

/* From the stack pointer at which a handler returns, to the address that was interrupted. */
#define SIGNAL_PC_OFFSET (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc))

static inline bool register_outlasts_calls(int number)
{
    return number >= 19 && number != DWARF_RETURN;
}

/* Removes a signature. Processors without pointer authentication ignore the instruction. */
ALWAYS_INLINE uintptr_t plain_return_address(uintptr_t saved)
{
    register uintptr_t link __asm__("x30") = saved;

    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
}

/* Handlers return to these 8 bytes, which have no unwind data: mov x8, #139; svc 0. */
#define SIGNAL_RETURN_CODE UINT64_C(0xd4000001d2801168)

#else

#define CAN_UNWIND_CACHED CPU_X86_64
#define HAS_LINK_REGISTER 0

enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16 };

#define SIGNAL_PC_OFFSET offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])

static inline bool register_outlasts_calls(int number)
{
    return number == 3 || number == DWARF_FP || number == DWARF_SP || number >= 12;
}

ALWAYS_INLINE uintptr_t plain_return_address(uintptr_t saved)
{
    return saved;
}

/* The C library's code for this has unwind data. */
#define SIGNAL_RETURN_CODE 0

#endif
#endif
