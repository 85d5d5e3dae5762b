/* Writes warnings without stdio, whose locks the program may hold. */
#include "config.h"

#include "record/warn.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "record/guard.h"

static _Atomic uint64_t noted_stderr;

static uint64_t identify_stderr(void)
{
    struct stat status;

    if (fstat(STDERR_FILENO, &status))
        return 0;
    return hash_bytes(status.st_ino, &status.st_dev, sizeof status.st_dev);
}

void warn_note_stderr(void)
{
    noted_stderr = identify_stderr();
}

void warn_once(atomic_bool *given, const char *format, ...)
{
    struct pollfd ready = {.fd = STDERR_FILENO, .events = POLLOUT};
    char line[640] = "litl: ";
    size_t size = strlen(line), room = sizeof line - size - 1;
    va_list arguments;

    if ((given && atomic_exchange(given, true)) || identify_stderr() != noted_stderr ||
        poll(&ready, 1, 0) != 1 || ready.revents != POLLOUT)
        return;
    va_start(arguments, format);
    vsnprintf(line + size, room, format, arguments);
    va_end(arguments);
    for (; line[size]; size++)
        if ((unsigned char)line[size] < ' ' || line[size] == '\x7f')
            line[size] = '?';
    line[size++] = '\n';
    if (write(STDERR_FILENO, line, size) < 0)
        guard_swallow_signal(errno);
}
