/* Records the spans of a job, one rank after another. Usage: ranks RANKS STEPS */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int record(long rank, long steps)
{
    char number[32], path[64];

    snprintf(number, sizeof number, "%ld", rank);
    snprintf(path, sizeof path, "ranks.r%ld.litl", rank);
    if (setenv("OMPI_COMM_WORLD_RANK", number, 1) || litl_start(path))
        return 1;
    LITL_BEGIN("solve");
    for (long step = 0; step < steps; step++) {
        LITL_BEGIN("step");
        LITL_END("step");
    }
    LITL_END("solve");
    return litl_stop();
}

int main(int argc, char **argv)
{
    int status = argc != 3;

    for (long rank = 0; !status && rank < strtol(argv[1], NULL, 10); rank++)
        if (!fork())
            return record(rank, strtol(argv[2], NULL, 10));
        else if (wait(&status) < 0)
            return 1;
    return status != 0;
}
