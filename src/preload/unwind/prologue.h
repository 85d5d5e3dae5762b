/* Unwinds by the frame pointer where a function's first instructions prove that it keeps one. */
#ifndef PRELOAD_UNWIND_PROLOGUE_H
#define PRELOAD_UNWIND_PROLOGUE_H

#include "preload/unwind/cfi.h"

/* Gives the row of a call at `pc`, in the function that starts at `function`, which may be 0. */
__attribute__((visibility("hidden"))) bool
prologue_row(struct checked_reader *reader, uintptr_t function, uintptr_t pc, struct cfi_row *row);

/* Gives the row of an interrupted instruction in a PLT stub, for which many linkers write none. */
__attribute__((visibility("hidden"))) bool stub_row(struct checked_reader *reader, uintptr_t pc,
                                                    struct cfi_row *row);

#endif
