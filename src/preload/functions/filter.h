/* Chooses functions by the patterns of --include and --exclude. */
#ifndef PRELOAD_FUNCTIONS_FILTER_H
#define PRELOAD_FUNCTIONS_FILTER_H

#include "preload/functions/symbol_table.h"

#pragma GCC visibility push(hidden)

/* Takes the patterns from the environment. False when out of memory. */
bool filter_start(void);

/* Loads the module's `symbols` if there are patterns. The module may be null. Call it in a guard,
 * from one thread at a time. */
bool filter_passes(struct symbol_table *symbols, const struct module *module, uintptr_t address);

#pragma GCC visibility pop

#endif
