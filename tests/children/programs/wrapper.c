/* Another library's wrapper of execv, which says so and calls execve. */
#include "../../alloc/programs/say.h"

int execv(const char *path, char *const arguments[])
{
    REQUIRE(write(STDOUT_FILENO, "heard\n", 6) == 6);
    return execve(path, arguments, environ);
}
