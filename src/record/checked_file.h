/* A file that the recorder keeps open in a program that may close or reuse any descriptor.
 * Call these inside a guard. Failures are negative errno values. */
#ifndef RECORD_CHECKED_FILE_H
#define RECORD_CHECKED_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct checked_file {
    bool is_open, is_regular;
    int fd;
    dev_t device;
    ino_t inode;
    uint64_t allocated; /* where blocks were last asked for ahead of the writes, up to; or 0 */
    void *pin;          /* a mapping, which keeps the lock when the program closes the descriptor */
    char path[PATH_MAX];
};

/* Opens `path` with O_CREAT and these flags, and locks it for as long as this process lives.
 * Gives -EBUSY if another process or trace holds it. */
int checked_file_open(struct checked_file *file, int flags);

/* Returns a descriptor that is known to be this file's, opening it again if need be. */
int checked_file_fd(struct checked_file *file);

int checked_file_write(struct checked_file *file, uint64_t offset, const void *data, size_t size);

/* Whether `path` is this file. */
bool checked_file_is(const struct checked_file *file, const char *path);

/* Whether it has no name left. */
bool checked_file_is_removed(const struct checked_file *file);

/* Gives the failure of a write that the system had put off. */
int checked_file_close(struct checked_file *file);

/* Has `file` take over the open file of `from`, which has been renamed to its path. */
void checked_file_adopt(struct checked_file *file, struct checked_file *from);

/* In a forked child: lets go of the parent's file. */
void checked_file_disown(struct checked_file *file);

#endif
