/* Gets signals before any library's constructor has run. With "reset", it changes the action of
 * SIGUSR1 between signals instead; with another command, it only runs that. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile sig_atomic_t handled;

static void signal_self(int argc)
{
    if (argc == 1 && (raise(SIGUSR1) || raise(SIGUSR2) || raise(SIGHUP)))
        abort();
}

__attribute__((section(".preinit_array"), used)) static void (*first)(int) = signal_self;

static void count(int number)
{
    handled += number == SIGUSR1;
}

static int reset(void)
{
    signal(SIGUSR1, SIG_DFL);
    raise(SIGUSR1);
    void (*old)(int) = signal(SIGUSR1, count);
    raise(SIGUSR1);
    signal(SIGUSR1, old);
    raise(SIGUSR1);
    return printf("handled %d\n", (int)handled) < 0;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return puts("unharmed") < 0;
    return strcmp(argv[1], "reset") ? system(argv[1]) != 0 : reset();
}
