/* Usage: ending WAY CHILDREN BLOCKS. Forks children in turn. Each allocates and frees that many
 * blocks of 4321 bytes, and ends in that way. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long blocks;
static pthread_barrier_t barrier;

static __attribute__((noinline)) void allocate_blocks(long count)
{
    for (long i = 0; i < count; i++)
        free(malloc(4321));
}

static void *allocate_and_stay(void *unused)
{
    allocate_blocks(blocks);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void live(const char *way)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    if (strstr(way, "thread")) {
        if (pthread_create(&thread, NULL, allocate_and_stay, NULL))
            abort();
        pthread_barrier_wait(&barrier);
    } else if (strstr(way, "failed")) {
        for (int part = 0; part < 4; part++) {
            execl("/no/such/program", "program", (char *)NULL);
            allocate_blocks(blocks / 4);
        }
    } else {
        allocate_blocks(blocks);
    }
    if (strstr(way, "kill"))
        raise(SIGKILL);
    if (strstr(way, "exec"))
        execlp("true", "true", (char *)NULL);
    if (strstr(way, "_exit"))
        _exit(0);
    exit(0);
}

int main(int argc, char **argv)
{
    int status;

    if (argc != 4)
        return 2;
    blocks = strtol(argv[3], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        if (!fork())
            live(argv[1]);
        if (wait(&status) < 0 || status != (strstr(argv[1], "kill") ? SIGKILL : 0))
            return 1;
    }
    return 0;
}
