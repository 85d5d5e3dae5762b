/* Linked into a program, kills it in the middle of a write. TEAR is "N K": of the Nth write, only
 * the first K in 16 bytes happen. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t tearing_write(int fd, const void *data, size_t size, off64_t offset) __asm__("pwrite64");
#if __SIZEOF_POINTER__ == 8
__typeof__(tearing_write) same_write __asm__("pwrite") __attribute__((alias("pwrite64")));
#endif

ssize_t tearing_write(int fd, const void *data, size_t size, off64_t offset)
{
    static atomic_long count;
    char *rest = getenv("TEAR");
    int is_last = rest && strtol(rest, &rest, 10) == ++count;
    struct iovec part = {(void *)data, is_last ? size * strtoul(rest, NULL, 10) / 16 : size};
    ssize_t written = pwritev64(fd, &part, 1, offset);

    if (is_last)
        raise(SIGKILL);
    return written;
}
