/* What the io tracer asks the kernel. These are bare system calls, so that no other I/O tool sees
 * them and none is a cancellation point. They leave errno alone. */
#ifndef PRELOAD_IO_KERNEL_H
#define PRELOAD_IO_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define IO_UNKNOWN (-1) /* an offset or a size */

struct file_status {
    uint64_t identity; /* a hash of its device and inode */
    int64_t size;
    bool has_offsets, is_removed;
};

bool kernel_status(int fd, struct file_status *status);
int64_t kernel_position(int fd);
bool kernel_appends(int fd);

/* The path of a descriptor or of AT_FDCWD, with no closing zero. Gives its length, which is `size`
 * if it may not fit, and 0 on failure. */
size_t kernel_path(int fd, char *path, size_t size);

/* Whether a string of under PATH_MAX bytes can be read there. */
bool kernel_can_read_name(const char *name);

#pragma GCC visibility pop

#endif
