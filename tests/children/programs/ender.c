/* Fills memory and ends, or has children do so. Usage: ender STEP...
 *
 *     fill MIB, map MIB, free, shrink, unmap, sleep MS
 *     _exit, quick_exit, kill SIGNAL, exec PROGRAM...
 *     WAY-TO-WAIT COMMAND: runs the shell command, and goes on with the next step */
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../../alloc/programs/say.h"

static char *volatile block;
static size_t size;

static int is(char **step, const char *name)
{
    return !strcmp(*step, name);
}

static void run_child(char **step)
{
    char *arguments[] = {"sh", "-c", step[1], NULL};
    siginfo_t info;
    pid_t child;

    if (is(step, "system")) {
        REQUIRE(system(step[1]) >= 0);
        return;
    }
    if (is(step, "pclose")) {
        REQUIRE(pclose(popen(step[1], "r")) >= 0);
        return;
    }
    REQUIRE(!posix_spawnp(&child, "sh", NULL, NULL, arguments, environ));
    if (is(step, "waitid"))
        REQUIRE(!waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) &&
                !waitid(P_PID, (id_t)child, &info, WEXITED));
    else
        REQUIRE(child == (is(step, "wait")      ? wait(NULL)
                          : is(step, "waitpid") ? waitpid(child, NULL, 0)
                          : is(step, "wait3")   ? wait3(NULL, 0, NULL)
                                                : wait4(child, NULL, 0, NULL)));
}

static void take_with_value(char **step)
{
    long value = strtol(step[1], NULL, 10);

    if (is(step, "fill") || is(step, "map")) {
        size = (size_t)value << 20;
        block = is(step, "fill")
                    ? malloc(size)
                    : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(block && block != MAP_FAILED);
        memset(block, 1, size);
    } else if (is(step, "sleep")) {
        usleep((useconds_t)value * 1000);
    } else if (is(step, "kill")) {
        raise((int)value);
    } else if (is(step, "exec")) {
        REQUIRE(!execvp(step[1], step + 1));
    } else {
        run_child(step);
    }
}

int main(int argc, char **argv)
{
    for (char **step = argv + 1; step < argv + argc; step++)
        if (is(step, "free"))
            free(block), block = NULL;
        else if (is(step, "shrink"))
            block = realloc(block, 1);
        else if (is(step, "unmap"))
            munmap(block, size);
        else if (is(step, "_exit"))
            _exit(0);
        else if (is(step, "quick_exit"))
            quick_exit(0);
        else
            take_with_value(step++);
    return 0;
}
