/* The lines of the mount table that a command's first process has used, kept for its children.
 * Reading the table is the dearest step of a short process's start, and on a cluster's node it has
 * hundreds of lines. For one thread at a time, inside a guard. */
#ifndef PRELOAD_RUNTIME_MOUNT_CACHE_H
#define PRELOAD_RUNTIME_MOUNT_CACHE_H

#include <stddef.h>

#define MOUNT_CACHE_BYTES 2048

/* The line of the mount that holds this file, up to its newline. Null if it is not there. */
const char *mount_cache_find(const char *path);

/* Does nothing in any other process than the first. */
void mount_cache_add(const char *line, size_t size);

#endif
