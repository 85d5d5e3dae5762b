/* A file that the recorder keeps open in a program that may close or reuse any descriptor.
 * Call these inside a guard. Failures are negative errno values. */
#ifndef RECORD_HELD_H
#define RECORD_HELD_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct held {
    bool is_open, is_regular;
    int fd;
    dev_t device;
    ino_t inode;
    void *pin; /* a mapping, which keeps the lock when the program closes the descriptor */
    char path[PATH_MAX];
};

/* Opens `path` with O_CREAT and these flags, and locks it for as long as this process lives.
 * Gives -EBUSY if another process or trace holds it. */
int held_open(struct held *file, int flags);

/* Returns a descriptor that is known to be this file's, opening it again if need be. */
int held_fd(struct held *file);

int held_write(struct held *file, uint64_t offset, const void *data, size_t size);

/* Whether `path` is this file. */
bool held_is(const struct held *file, const char *path);

/* Whether it has no name left. */
bool held_is_removed(const struct held *file);

/* Gives the failure of a write that the system had put off. */
int held_close(struct held *file);

/* Has `file` take over the open file of `from`, which has been renamed to its path. */
void held_adopt(struct held *file, struct held *from);

/* In a forked child: lets go of the parent's file. */
void held_disown(struct held *file);

#endif
