/* Preloaded: there is no memory for an array with an item for each process of job.py. */
#include <errno.h>
#include <stdlib.h>

enum { PROCESSES = 70 };

void *__libc_calloc(size_t count, size_t size); /* NOLINT(bugprone-reserved-identifier) */

void *calloc(size_t count, size_t size)
{
    if (count < PROCESSES || count > PROCESSES + 1 || size < 1024)
        return __libc_calloc(count, size);
    errno = ENOMEM;
    return NULL;
}
