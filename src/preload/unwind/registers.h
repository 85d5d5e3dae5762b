/* The step from a frame's registers to its caller's, by any call frame information.
 *
 * Safe in signal handlers, and leaves errno alone. */
#ifndef PRELOAD_UNWIND_REGISTERS_H
#define PRELOAD_UNWIND_REGISTERS_H

#include "preload/unwind/cfi.h"

#pragma GCC visibility push(hidden)

enum step_result {
    STEP_TAKEN,
    STEP_AT_ROOT, /* the frame is the outermost */
    STEP_FAILED
};

/* Gives those of the function that calls it. */
bool registers_here(struct checked_reader *reader, struct registers *registers);

enum step_result registers_step(struct checked_reader *reader, struct registers *registers);

/* For a frame that has no unwind data: the loader's entry point is one, and is the outermost. */
static inline bool registers_is_entry(uintptr_t address)
{
    return range_has(runtime.loader, address);
}

/* If `pc` is the code to which signal handlers return, gives the row of its frame. Some C
 * libraries, kernels and emulators have no unwind data for it. */
bool signal_frame_row(struct checked_reader *reader, uintptr_t pc, struct cfi_row *row);

/* Gives those that a signal has interrupted. False on a processor that it does not know. */
bool signal_frame_registers(const void *context, struct registers *registers);

#pragma GCC visibility pop

#endif
