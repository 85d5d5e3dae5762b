/* Starts itself again in each way. Usage: parent WAY [cleared]
 *
 * The parent leaves blocks of 5001 bytes, and the new program one of 5002. CHILD_PROGRAM names
 * another build of this file to start instead. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "say.h"

#define AWKWARD "it's \"$odd\""

static char self[4096], command[8192];
static char *arguments[] = {self, "child", AWKWARD, NULL};

static void become(const char *way)
{
    if (!strcmp(way, "execve"))
        execve(self, arguments, environ);
    else if (!strcmp(way, "execv"))
        execv(self, arguments);
    else if (!strcmp(way, "execvp"))
        execvp(self, arguments);
    else if (!strcmp(way, "execvpe"))
        execvpe(self, arguments, environ);
    else if (!strcmp(way, "execl"))
        execl(self, self, "child", AWKWARD, NULL);
    else if (!strcmp(way, "execlp"))
        execlp(self, self, "child", AWKWARD, NULL);
    else if (!strcmp(way, "execle"))
        execle(self, self, "child", AWKWARD, NULL, environ);
    else if (!strcmp(way, "fexecve"))
        fexecve(open(self, O_RDONLY), arguments, environ ? environ : (char *[]){NULL});
    else if (!strcmp(way, "execveat"))
        execveat(AT_FDCWD, self, arguments, environ, 0);
    _exit(97);
}

static int start(const char *way)
{
    pid_t child = 0;
    int status = 0;

    if (!strcmp(way, "system"))
        return system(command);
    if (!strcmp(way, "popen"))
        return pclose(popen(command, "r"));
    if (!strcmp(way, "posix_spawn")) {
        REQUIRE(!posix_spawn(&child, self, NULL, NULL, arguments, environ));
    } else if (!strcmp(way, "posix_spawnp")) {
        REQUIRE(!posix_spawnp(&child, self, NULL, NULL, arguments, environ));
    } else if (!strcmp(way, "vfork")) {
        if (!(child = vfork())) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
            execv(self, arguments);
            _exit(97);
        }
    } else if (!(child = fork())) {
        become(way);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

/* Of blocks from 6000 bytes up, the child inherits three and the grandchild two. */
static void generations(void)
{
    void *first = malloc(6000), *second = malloc(6001), *third = malloc(6002);
    int gate[2], status;

    free(malloc(6003));
    REQUIRE(!pipe(gate));
    if (fork()) {
        free(first), free(second), free(third);
        leak(6004);
        REQUIRE(write(gate[1], "", 1) == 1 && wait(&status) > 0 && !status);
        return;
    }
    REQUIRE(read(gate[0], &status, 1) == 1);
    free(first);
    second = realloc(second, 6999); /* NOLINT(bugprone-suspicious-realloc-usage) */
    if (!fork()) {
        free(second), free(third);
        _exit(0);
    }
    REQUIRE(wait(&status) > 0 && !status); /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1 && readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    if (!strcmp(argv[1], "child")) {
        REQUIRE(argc == 3 && !strcmp(argv[2], AWKWARD));
        leak(5002);
        return 7;
    }
    if (!strcmp(argv[1], "generations")) {
        generations();
        return 0;
    }
    if (getenv("CHILD_PROGRAM"))
        snprintf(self, sizeof self, "%s", getenv("CHILD_PROGRAM"));
    snprintf(command, sizeof command, "'%s' child \"it's\"' \"$odd\"'", self);
    if (argc > 2)
        clearenv();
    leak(5001);
    REQUIRE(start(argv[1]) == 7 << 8);
    leak(5001);
    return 0;
}
