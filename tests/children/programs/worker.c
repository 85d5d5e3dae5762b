/* A server whose child loses something, and then works. Usage: worker LOSS stay|fork|exec
 *
 * The work leaves a block of 8001 bytes. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "../../alloc/programs/say.h"

static int lose(const char *loss)
{
    const uid_t nobody = 65534;
    const struct rlimit none = {0, 0}, few = {3, 3};

    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    return !strcmp(loss, "setuid")      ? setuid(nobody)
           : !strcmp(loss, "seteuid")   ? seteuid(nobody)
           : !strcmp(loss, "setreuid")  ? setreuid(nobody, nobody)
           : !strcmp(loss, "setresuid") ? setresuid(nobody, nobody, nobody)
           : !strcmp(loss, "chroot")    ? chroot(".")
           : !strcmp(loss, "size")      ? setrlimit(RLIMIT_FSIZE, &none)
                                        : setrlimit(RLIMIT_NOFILE, &few);
}

/* True in the child. The parent ends as that does. */
static int forks(void)
{
    int status;

    if (!fork())
        return 1;
    REQUIRE(wait(&status) > 0);
    return status ? (_exit(1), 0) : 0;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        if (!forks())
            return 0;
        REQUIRE(!lose(argv[1]));
        if (!strcmp(argv[2], "exec"))
            REQUIRE(!execl(argv[0], argv[0], NULL));
        if (!strcmp(argv[2], "fork") && !forks())
            _exit(0);
    }
    leak(8001);
    return 0;
}
