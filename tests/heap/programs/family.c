/* Forks a child that frees an inherited block and execs; or dies. Usage: family fork|die */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *kept;

int main(int argc, char **argv)
{
    if (argc != 2) {
        kept = malloc(300);
        return 0;
    }
    kept = malloc(1000);
    if (!strcmp(argv[1], "die"))
        raise(SIGKILL);
    if (!fork()) {
        free(kept);
        kept = malloc(20000);
        execlp(argv[0], argv[0], (char *)NULL);
        _exit(1);
    }
    return wait(NULL) < 0;
}
