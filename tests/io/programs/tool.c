/* Another I/O tool, to be preloaded. It names the calls on the program's descriptors, 1 and 8. */
#include <dlfcn.h>
#include <stdarg.h>

#include "say.h"

static void note(const char *name, int fd)
{
    if (!strcmp(program_invocation_short_name, "app") && (fd == 1 || fd == 8))
        SAY("%s", name);
}

#define NEXT(function, fd) \
    (note(#function, fd), (__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *data, size_t size)
{
    return NEXT(write, fd)(fd, data, size);
}

off_t lseek(int fd, off_t by, int whence)
{
    return NEXT(lseek, fd)(fd, by, whence);
}

int fileno(FILE *stream)
{
    return NEXT(fileno, stream == stdout)(stream);
}

int vprintf(const char *format, va_list list)
{
    return NEXT(vprintf, 1)(format, list);
}

int printf(const char *format, ...)
{
    va_list list;

    note("printf", 1);
    va_start(list, format);
    int result = ((__typeof__(vprintf) *)dlsym(RTLD_NEXT, "vprintf"))(format, list);
    va_end(list);
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
