/* Tells a descriptor's path and offset. The table only remembers what the kernel has said, and each
 * use checks it, since any descriptor may be closed and opened where no hook sees. Free of locks.
 */
#ifndef PRELOAD_IO_DESCRIPTORS_H
#define PRELOAD_IO_DESCRIPTORS_H

#include <stdio.h>
#include <sys/types.h>

#include "preload/io/paths.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

enum io_use {
    USE_PATH, /* no offset is wanted */
    USE_READ,
    USE_WRITE
};

struct io_file {
    int fd;
    uint32_t path; /* 0 if it is not known */
    bool has_offsets;
    bool appends;  /* in this use */
    int64_t start; /* where a transfer would begin, or IO_UNKNOWN */
};

struct descriptor {
    _Alignas(8) uint64_t facts; /* 0 in an empty slot */
    uint64_t check;             /* the file's identity ^ `facts` */
    int64_t position;

    /* The last stream on it, as its last call left it; see streams.c. */
    FILE *_Atomic stream;
    int64_t buffered;
    struct io_file stream_file;
    enum io_use stream_use;
};

#define DESCRIPTOR_SLOTS 16384

/* A forked child starts with this zeroed. */
extern struct io_table {
    pid_t process;
    atomic_uint slots_used;
    struct descriptor slots[DESCRIPTOR_SLOTS];
    struct path_cache paths;
} * io_table;

/* Descriptors may share one, which only costs time. */
static inline struct descriptor *descriptor_slot(int fd)
{
    return &io_table->slots[(unsigned)fd % DESCRIPTOR_SLOTS];
}

bool descriptors_start(void);
void descriptors_after_fork(void);

/* Whether a child could come to use the table as its parent left it. If not, we need not ask the
 * kernel which process this is. */
extern atomic_bool io_may_be_in_child;

/* False in a child of vfork, which has our memory but descriptors of its own. */
bool descriptors_are_ours(void);

struct io_file descriptor_find(int fd, enum io_use use);

/* For one that has just been opened. `name`, unless null, serves where there is no /proc. */
struct io_file descriptor_add(int fd, int folder_fd, const char *name);

/* Asks for the position after a call. */
int64_t descriptor_position(int fd);

/* The offset of a transfer that has just ended; IO_UNKNOWN if another moved the file meanwhile. */
int64_t descriptor_offset(const struct io_file *file, int64_t bytes);

void descriptor_note_position(int fd, int64_t position);

/* Call these during a pause too. */
void descriptors_forget(unsigned first, unsigned last);
void descriptor_copy(int from, int to);
void descriptor_check_append(int fd);

#pragma GCC visibility pop

#endif
