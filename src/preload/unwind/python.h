/* Finds CPython among the modules, and tells its code from the program's.
 *
 * Nothing here takes the GIL or a lock. Call a function of the interpreter's only while the thread
 * has one of its frames: until then it may not be relocated, and afterwards it may be unloaded. */
#ifndef PRELOAD_UNWIND_PYTHON_H
#define PRELOAD_UNWIND_PYTHON_H

#include "preload/runtime/dynamic.h"
#include "preload/runtime/module_map.h"
#include "preload/unwind/checked_read.h"
#include "preload/unwind/python_layout.h"

#pragma GCC visibility push(hidden)

/* Never freed. */
struct python {
    const struct python_layout *layout;
    const struct module *module;
    struct dynamic dynamic;
    struct range loop; /* the function that runs bytecode, but for its cold part */
    char *code_type;
    uintptr_t (*get_thread)(
        void); /* null where that reads thread-local storage, which may allocate */
    int (*is_finalizing)(void);
    size_t tls_module, tls_size;
    bool has_stale_frames; /* it clears a frame before it unlinks it */
};

/* Null until a release that is known has been loaded. */
extern const struct python *_Atomic python_loaded;

/* Null until it is loaded. */
extern const struct module *_Atomic python_greenlet;

/* For each new module, in a guard. Sets its `python`. */
void python_notice_module(struct module *module, const struct dl_phdr_info *info, const char *path);

/* Null if it exports none of that name. */
void *python_function(const struct python *python, const char *name);

/* For a return address in `module`, which may be null. Safe anywhere. */
bool python_owns(const struct module *module, uintptr_t address);

/* For one that it owns. Only 3.9 needs to be asked; later releases leave a mark on the stack. */
bool python_is_in_loop(struct checked_reader *reader, uintptr_t address);

/* The address of a code object is used again, so these count their deaths: all, and by address. */
extern atomic_uint python_deaths, python_deaths_at[4096];

ALWAYS_INLINE unsigned python_deaths_near(uintptr_t code)
{
    return atomic_load_explicit(&python_deaths_at[(code >> 4) % COUNT_OF(python_deaths_at)],
                                memory_order_relaxed);
}

/* Call before anything is remembered of a code object. */
void python_count_deaths(const struct python *python);

#pragma GCC visibility pop

#endif
