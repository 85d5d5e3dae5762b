/* Records marks without MPI. Usage: serial named|coded|killed|handler FILE|- [MARKS] */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "truth.h"

static const char *way, *path;
static long marks;
static volatile sig_atomic_t status = 1;

static void run(int unused)
{
    (void)unused;
    if (!strcmp(way, "coded")) {
        coded_trace = litl_write_init_trace(1 << 16);
        litl_write_set_filename(coded_trace, path);
    } else if (litl_start(path)) {
        return;
    }
    for (int i = 0; i < marks; i++)
        record(MARK, i);
    if (!strcmp(way, "killed"))
        raise(SIGKILL);
    if (coded_trace)
        litl_write_finalize_trace(coded_trace);
    status = !coded_trace && litl_stop();
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    way = argv[1];
    path = strcmp(argv[2], "-") != 0 ? argv[2] : NULL;
    marks = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    true_time(); /* its first call is not for a handler */
    if (strcmp(way, "handler") != 0)
        run(0);
    else if (!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = run}, NULL))
        raise(SIGUSR1);
    return status;
}
