/* Writes its parent's id to "ready", and then a line to "counted" for each SIGUSR1 or SIGRTMIN. It
 * ends at SIGRTMAX, which the kernel hands over last. With an argument, it leaves its group. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void note(const char *name, int number)
{
    FILE *file = fopen(name, "a");

    if (file) {
        fprintf(file, "%d\n", number);
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    sigset_t signals;

    (void)argv;
    if (argc > 1)
        setpgid(0, 0);
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    note("ready", (int)getppid());
    for (int number; (number = sigwaitinfo(&signals, NULL)) != SIGRTMAX;)
        if (number > 0)
            note("counted", number);
    return 0;
}
