/* Sleeps, recurs, allocates and writes by known amounts, within spans. With an argument, it is
 * killed inside the last one, or hangs there. */
#include <fcntl.h>
#include <litl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile block;

static __attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        usleep(20000);
}

int main(int argc, char **argv)
{
    static const char page[4096];

    bool hangs = argc > 1 && *argv[1] == 'h';
    LITL_BEGIN("solve");
    descend(9);
    block = malloc(12345);
    LITL_END("solve");
    LITL_BEGIN("save");
    int fd = open("result", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 3; i++)
        if (write(fd, page, sizeof page) != sizeof page)
            return 1;
    if (hangs)
        pause();
    if (argc > 1)
        raise(SIGKILL);
    LITL_END("save");
    return 0;
}
