/* Small questions to the file system. Safe in signal handlers. */
#ifndef BASE_FILESYSTEM_H
#define BASE_FILESYSTEM_H

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* Tells a node's own from those that other nodes may share. False for any kind that is not known to
 * be local. */
bool filesystem_is_local(int fd);
bool filesystem_is_ext(int fd);

/* Reads the start of a file in /proc or /sys, and puts a zero after it. Gives its size, or 0. */
static inline size_t filesystem_read_text(const char *path, char *text, size_t room)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, text, room - 1);
    size_t size = count < 0 ? 0 : (size_t)count;

    if (fd >= 0)
        close(fd);
    text[size] = '\0';
    return size;
}

#endif
