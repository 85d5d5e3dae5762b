/* What a module's files say about frames that .eh_frame_hdr does not lead to. */
#ifndef PRELOAD_UNWIND_FILE_FRAMES_H
#define PRELOAD_UNWIND_FILE_FRAMES_H

#include "preload/unwind/cfi.h"

#pragma GCC visibility push(hidden)

struct code_item {
    struct range code;
    uintptr_t value;
};

/* Sorted by where the code starts. */
struct code_index {
    struct code_item *items;
    size_t count, room;
};

/* Never changed or freed once it is listed, so that it can be read without a lock. */
struct file_frames {
    struct file_frames *next;
    const struct module *module;
    struct cfi_section sections[2]; /* .eh_frame and .debug_frame */
    struct code_index entries[2];   /* the addresses of their FDEs */
    struct code_index functions;    /* where they start, by the symbol table */
};

/* Reads the files the first time, and leaves out .eh_frame if the module has a table for it. Null
 * when out of memory. Safe in signal handlers, and leaves errno alone. */
const struct file_frames *file_frames_of(struct checked_reader *reader, const struct module *module,
                                         bool has_table);

/* The value of the item that has `pc`, or 0. */
uintptr_t code_index_find(const struct code_index *index, uintptr_t pc);

#pragma GCC visibility pop

#endif
