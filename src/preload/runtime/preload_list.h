/* The value of LD_PRELOAD. These call no other library, so they work while the loader relocates. */
#ifndef PRELOAD_RUNTIME_PRELOAD_LIST_H
#define PRELOAD_RUNTIME_PRELOAD_LIST_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define PRELOAD "LD_PRELOAD="

/* What follows `start` in the text, or null if it starts otherwise. */
const char *text_after(const volatile char *text, const char *start);

/* Our libraries, in the order in which they are preloaded. */
enum own_library { OWN_RUNTIME, OWN_MPI, OWN_RECORDER, OWN_LIBRARY_COUNT };

/* Which of them has a file of this name, without its folder; OWN_LIBRARY_COUNT for none. */
enum own_library own_library_named(const volatile char *name);

bool is_own_library(const char *path);

/* A bit for each of them that is in the list. */
unsigned preload_list_find_ours(const char *list);

/* Edits the list in place. False if nothing in it was ours. */
bool preload_list_remove_ours(volatile char *list);

#pragma GCC visibility pop

#endif
