/* The names of instrumented functions. The recorder defines each by its place in a module, under a
 * name such as app+0x1234; a later definition without that place stores the real name. */
#ifndef READ_FUNCTION_NAMES_H
#define READ_FUNCTION_NAMES_H

#include "read/stacks.h"

/* Gives a name from trace_set_intern, or null if there is none. */
typedef const char *function_name_fn(void *context, const struct process *process,
                                     const struct module *module, uint64_t offset);

/* These two take the processes from `first` on. */
bool functions_lack_names(const struct trace_set *set, size_t first);

/* Renames their definitions, before any cursor is used. With `stores`, it also gives each process
 * chunks for merging to write. Returns 0 or reports a failure. */
int functions_name(struct trace_set *set, size_t first, bool stores, function_name_fn *name_of,
                   void *context);

/* The same for one process, with nothing stored. False when out of memory. */
bool functions_name_process(struct process *process, function_name_fn *name_of, void *context);

#endif
