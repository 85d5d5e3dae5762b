/* Input files. Any number can be in use, while only a few hold a descriptor at a time. Threads
 * may call source_read at once. */
#ifndef READ_SOURCE_H
#define READ_SOURCE_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/report.h"

#define SOURCE_OPEN_MAX 32

/* A zeroed one is empty. */
struct source_pool {
    pthread_mutex_t lock; /* also of its sources' descriptors */
    struct source *open[SOURCE_OPEN_MAX];
    unsigned next;
    /* The file of source_replace, which is open while it has users. */
    pthread_mutex_t copy_lock;
    int copy_fd;
    size_t copy_users;
    uint64_t copy_end;
};

struct source {
    struct source_pool *pool;
    char *path;     /* as given, for messages */
    char *absolute; /* for opening again; null if it keeps its descriptor */
    int fd;
    unsigned users; /* of the descriptor; one is the pool, while it has a place there */
    dev_t device;
    ino_t inode;
    uint64_t size;
    struct source_pool *copy_pool; /* null unless it has been replaced, by bytes from `start` on */
    uint64_t start;
};

/* A pipe is first copied to a temporary file. Returns 0 or reports a failure. */
int source_open(struct source **source, struct source_pool *pool, const char *path,
                struct report *report);
/* One that has only its path, and cannot be read. Null when out of memory. */
struct source *source_new(struct source_pool *pool, const char *path);

/* Gives it to another pool, which other threads may be using. */
void source_move(struct source *source, struct source_pool *pool);
void source_free(struct source *source);

/* Returns how many bytes were read. If that is fewer, errno is the cause, or 0 at the end. */
size_t source_read(struct source *source, uint64_t offset, void *data, size_t size);

/* Has it read from now on what `fill` writes, in a nameless file that such sources share. `pool`
 * keeps that, and must outlive it. Returns the result of `fill`, or SOURCE_NO_FILE with errno. */
#define SOURCE_NO_FILE 1
int source_replace(struct source *source, struct source_pool *pool,
                   int (*fill)(void *context, int fd, uint64_t start, uint64_t *size),
                   void *context);

/* Looks at the size again, for a file that is still being written. */
void source_refresh(struct source *source);

/* The first keeps `fd` open, whatever becomes of the file's name, until the second. It gives false
 * if the file is not there any more. */
bool source_hold(struct source *source);
void source_release(struct source *source);

/* Closes its descriptor, unless that is held, until it is read again. For one thread. */
void source_rest(struct source *source);

/* Whether a recorder holds the file's lock. */
bool source_is_locked(struct source *source);

/* A descriptor of a nameless file in TMPDIR, or -1. */
int source_temporary(void);

#endif
