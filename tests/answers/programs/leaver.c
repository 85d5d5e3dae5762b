/* Ends with status 0 in the way that its argument names, or after it has terminated a worker. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];

    free(malloc(100));
    if (!strcmp(way, "quick"))
        quick_exit(0);
    if (!strcmp(way, "system-call"))
        syscall(SYS_exit_group, 0);
#ifdef __x86_64__
    if (!strcmp(way, "instruction"))
        __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#endif
    if (!fork()) {
        free(malloc(200));
        raise(SIGTERM);
    }
    return wait(NULL) < 0;
}
