/* Allocates 8001 bytes, then 8002 in a forked child, and 8003 after that child's exec. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stacks/programs/frame.h"

static FRAME void make(size_t size)
{
    void *block = malloc(size);

    USE(block);
    free(block);
}

int main(int argc, char **argv)
{
    int status;

    make(argc > 1 ? 8003 : 8001);
    if (argc > 1)
        return 0;
    pid_t child = fork();
    if (!child) {
        make(8002);
        execl(argv[0], argv[0], "again", (char *)NULL);
        _exit(1);
    }
    return child < 0 || waitpid(child, &status, 0) != child || status;
}
