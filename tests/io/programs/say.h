/* Lets a program say which span it expects, by a call that no hook sees. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SAY(...)                                                                  \
    do {                                                                          \
        char line_[1024];                                                         \
        int length_ = snprintf(line_, sizeof line_ - 1, __VA_ARGS__);             \
        line_[length_] = '\n';                                                    \
        assert(syscall(SYS_write, 9, line_, (size_t)length_ + 1) == length_ + 1); \
    } while (0)

#define EXPECT(condition, ...) \
    do {                       \
        assert(condition);     \
        SAY(__VA_ARGS__);      \
    } while (0)

/* The compiler cannot see through it, and so calls the fortified functions. */
static inline size_t hidden(size_t value)
{
    volatile size_t copy = value;

    return copy;
}
