/* DWARF call frame information: for an instruction, where its caller's registers are.
 *
 * No byte of it is trusted. Safe in signal handlers; never calls the allocator or takes a lock. */
#ifndef PRELOAD_UNWIND_CFI_H
#define PRELOAD_UNWIND_CFI_H

#include "preload/runtime/module_map.h"
#include "preload/unwind/checked_read.h"
#include "preload/unwind/dwarf_cursor.h"
#include "preload/unwind/processor.h"

#pragma GCC visibility push(hidden)

/* "At" gives the address of a register's value, and "is" the value. Offsets are from the CFA. */
enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,
    CFI_IS_OFFSET,
    CFI_IS_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION
};

struct cfi_place {
    int32_t value; /* an offset, a register, or where an expression lies from the row's `entry` */
    uint8_t how;
};

/* The last column serves a return address that is in none of the registers. */
#define CFI_COLUMNS (DWARF_REGISTERS + 1)

struct cfi_row {
    uintptr_t function, entry;
    struct cfi_place cfa; /* an expression; or CFI_IS_REGISTER, for cfa_register + cfa_offset */
    int32_t cfa_offset;
    uint8_t cfa_register, return_column;
    bool is_signal; /* the caller was interrupted */
    struct cfi_place places[CFI_COLUMNS];
};

/* Memory that holds .eh_frame or .debug_frame, and perhaps more. */
struct cfi_section {
    struct range range;
    uintptr_t bias; /* to add to its addresses */
    bool is_debug;
};

/* An FDE, with what it takes from its CIE. */
struct cfi_entry {
    uintptr_t address, bias;
    struct range code;
    struct dwarf_cursor common_program, program;
    uint64_t code_factor, data_factor, return_register;
    uint8_t encoding;
    bool is_signal;
};

/* False if there is no FDE at `address`. `next` becomes the address of what follows, or 0. */
bool cfi_read_entry(struct checked_reader *reader, const struct cfi_section *section,
                    uintptr_t address, struct cfi_entry *entry, uintptr_t *next);

/* Runs an entry's programs as far as `pc`. False if they make no sense. */
bool cfi_run(const struct cfi_entry *entry, uintptr_t pc, struct cfi_row *row);

/* Looks everywhere for the row of `pc` in `module`, which may be null. */
bool cfi_find_row(struct checked_reader *reader, const struct module *module, uintptr_t pc,
                  bool is_interrupted, struct cfi_row *row);

/* The code of a place that is given by an expression. */
struct dwarf_cursor cfi_expression(struct checked_reader *reader, const struct cfi_row *row,
                                   struct cfi_place place);

#pragma GCC visibility pop

#endif
