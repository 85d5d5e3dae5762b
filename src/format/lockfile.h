/* A lock that works across nodes on any file system: a file that is created exclusively, and that
 * names its holder as a trace's header does. Safe in signal handlers. */
#ifndef FORMAT_LOCKFILE_H
#define FORMAT_LOCKFILE_H

#include <limits.h>

struct lockfile {
    int fd; /* negative unless it is held */
    char path[PATH_MAX];
};

/* Breaks the lock of a holder that has died. Returns 0, -EBUSY after waiting a tenth of a second
 * for a live one, or another negative errno value. */
int lockfile_take(struct lockfile *lock);

/* Does nothing unless it is held. */
void lockfile_release(struct lockfile *lock);

#endif
