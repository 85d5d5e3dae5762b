/* The DWARF expressions of call frame information. */
#ifndef PRELOAD_UNWIND_EXPRESSION_H
#define PRELOAD_UNWIND_EXPRESSION_H

#include "preload/unwind/cfi.h"

#pragma GCC visibility push(hidden)

/* `cfa` starts on the stack, unless it is null. False if the code is wrong, takes too long, or
 * needs a register that is not known or memory that is not there. */
bool expression_evaluate(struct checked_reader *reader, struct dwarf_cursor code,
                         const struct registers *registers, const uintptr_t *cfa,
                         uintptr_t *result);

/* Whether it is just the frame pointer plus an offset, or the word that is stored there. */
bool expression_is_from_fp(struct dwarf_cursor code, bool is_dereferenced, int32_t *offset);

#pragma GCC visibility pop

#endif
