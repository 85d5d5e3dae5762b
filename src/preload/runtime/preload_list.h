/* The value of LD_PRELOAD. These call no other library, so they work while the loader relocates. */
#ifndef PRELOAD_RUNTIME_PRELOAD_LIST_H
#define PRELOAD_RUNTIME_PRELOAD_LIST_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define PRELOAD "LD_PRELOAD="

/* What follows `start` in the text, or null if it starts otherwise. */
const char *text_after(const volatile char *text, const char *start);

/* Edits the list in place. False if nothing in it was ours. */
bool preload_list_remove_ours(volatile char *list);

#pragma GCC visibility pop

#endif
