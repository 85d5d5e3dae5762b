/* What the programs share that run one case, named by their argument. */
#include "held.h"

#include <errno.h>
#include <sys/wait.h>

#define WRITABLE (PROT_READ | PROT_WRITE)

void **volatile a_global;

NOINLINE void make_pair(void)
{
    a_global = SHOW(make("held", "global a_global"));
    make("dropped", "lost");
    wipe_stack();
}

NOINLINE void expect_success(pid_t child)
{
    int status = -1;

    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    require(!status);
}

struct named_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name)  \
    {               \
#name, name \
    }

/* The list ends with a null name. Gives the exit status. */
static int run_case(const struct named_case *cases, int argc, char **argv)
{
    require(argc == 2);
    for (; cases->name; cases++)
        if (!strcmp(argv[1], cases->name)) {
            cases->run();
            return 0;
        }
    return 2;
}
