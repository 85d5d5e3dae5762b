/* A frame's registers, and the step to its caller's by any call frame information.
 *
 * Safe in signal handlers, and leaves errno alone. */
#ifndef PRELOAD_UNWIND_REGISTERS_H
#define PRELOAD_UNWIND_REGISTERS_H

#include "preload/unwind/cfi.h"

#pragma GCC visibility push(hidden)

struct registers {
    uintptr_t pc;
    uintptr_t callee;    /* where the function that was last stepped out of starts, if known */
    bool is_interrupted; /* pc is the next instruction to run, and follows no call */
    uint32_t known;      /* a bit for each value */
    uintptr_t values[DWARF_REGISTERS];
};

enum step_result {
    STEP_TAKEN,
    STEP_AT_ROOT, /* the frame is the outermost */
    STEP_FAILED
};

/* Gives those of the function that calls it. */
bool registers_here(struct checked_reader *reader, struct registers *registers);

enum step_result registers_step(struct checked_reader *reader, struct registers *registers);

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

/* For a frame that has no unwind data: the loader's entry point is one, and is the outermost. */
static inline bool registers_is_entry(uintptr_t address)
{
    return range_has(runtime.loader, address);
}

/* If `pc` is the code to which signal handlers return, gives the row of its frame. Some C
 * libraries, kernels and emulators have no unwind data for it. */
bool signal_frame_row(struct checked_reader *reader, uintptr_t pc, struct cfi_row *row);

#pragma GCC visibility pop

#endif
