/* Tells a node's own file systems from those that other nodes may share. */
#ifndef BASE_FILESYSTEM_H
#define BASE_FILESYSTEM_H

#include <stdbool.h>

/* False for any kind that is not known to be local. Safe in signal handlers. */
bool filesystem_is_local(int fd);

#endif
