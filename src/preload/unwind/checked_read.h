/* Reads memory that may not be there, without a fault and without a handler for one.
 *
 * All of this is safe in signal handlers, and leaves errno alone. */
#ifndef PRELOAD_UNWIND_CHECKED_READ_H
#define PRELOAD_UNWIND_CHECKED_READ_H

#include "preload/unwind/own_stack.h"
#include "preload/unwind/readable.h"

#pragma GCC visibility push(hidden)

#define CHECKED_WINDOW 2048

/* One thread's. A zeroed one is ready. */
struct checked_reader {
    struct own_stack *own; /* or null */

    /* These last for one walk. Addresses are complemented, so that 0 stands for none. */
    uintptr_t tested_page, window_start;

    unsigned epoch;
    uintptr_t module_pages[128];
    uint8_t window[CHECKED_WINDOW];
};

/* Grows whenever the program unmaps or protects a part of a module. */
extern atomic_uint checked_read_epoch;

/* Call before each walk. */
static inline void checked_read_restart(struct checked_reader *reader)
{
    reader->tested_page = reader->window_start = 0;
}

/* Reads from anywhere. False if that cannot be done. */
bool checked_read(struct checked_reader *reader, uintptr_t address, void *to, size_t size);

/* For code and unwind data, which stay until their module goes: whether they can be read in place.
 * Call the second when modules have changed. */
bool checked_module_bytes(struct checked_reader *reader, uintptr_t address, size_t size);
void checked_forget_modules(struct checked_reader *reader);

#pragma GCC visibility pop

#endif
