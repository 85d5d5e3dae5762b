/* Takes memory in ways that its arguments name, in turn. Sizes are MiB, and a step is a
 * millisecond.
 *
 *   setup N    allocates and touches N
 *   reserve N  allocates N, and touches none
 *   fill N     touches the first N of the reserve, 1 in each step
 *   leak N     N times, allocates and touches a quarter, and takes a step
 *   static N   touches N of a static array; map N and stack N likewise
 *   release N  allocates and frees N, untouched
 *   limit N    lowers its own ulimit -v to N
 *   churn N    allocates and frees N thousand small blocks
 *   die SIGNAL; all (kills litl_record too); say (prints a line and waits for stdin to end)
 *   rank N     the next word is only for that rank
 *
 * It exits with 3 when it is refused memory. With -DWITH_MPI it is a rank, and ends in a barrier.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define MIB ((size_t)1 << 20)

static char *volatile kept;
static char table[48 * MIB];
static int rank;

static void step(void)
{
    usleep(1000);
}

static char *got(char *block)
{
    if (!block)
        exit(3);
    return kept = block;
}

__attribute__((noinline)) static void set_up(size_t size)
{
    memset(got(malloc(size)), 1, size);
}

__attribute__((noinline)) static char *reserve(size_t size)
{
    return got(malloc(size));
}

__attribute__((noinline)) static void leak(void)
{
    memset(got(malloc(MIB / 4)), 1, MIB / 4);
}

__attribute__((noinline)) static void use_stack(size_t size)
{
    char array[size + 1];

    memset(got(array), 1, size);
    kept = NULL;
}

static void act(const char *word, size_t n)
{
    static char *reserved;

    if (!strcmp(word, "setup"))
        set_up(n * MIB);
    if (!strcmp(word, "reserve"))
        reserved = reserve(n * MIB);
    for (size_t i = 0; !strcmp(word, "fill") && i < n; i++, step())
        memset(reserved + i * MIB, 1, MIB);
    for (size_t i = 0; !strcmp(word, "leak") && i < n; i++, step())
        leak();
    for (size_t i = 0; !strcmp(word, "churn") && i < n * 1000; i++)
        free(got(malloc(1 + i * 7919 % 1000)));
    if (!strcmp(word, "static"))
        memset(got(table), 1, n * MIB);
    if (!strcmp(word, "map"))
        memset(mmap(NULL, n * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
               n * MIB);
    if (!strcmp(word, "stack"))
        use_stack(n * MIB);
    if (!strcmp(word, "release") && n)
        free(got(malloc(n * MIB)));
    if (!strcmp(word, "limit"))
        setrlimit(RLIMIT_AS, &(struct rlimit){n * MIB, n * MIB});
    if (!strcmp(word, "die"))
        raise((int)n);
    if (!strcmp(word, "all") && !kill(getppid(), SIGKILL))
        raise(SIGKILL);
    if (!strcmp(word, "say") && write(1, "ready\n", 6) > 0)
        while (read(0, &n, 1) > 0)
            continue;
}

int main(int argc, char **argv)
{
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    for (int i = 1, wanted = rank; i < argc; i++) {
        const char *word = argv[i];
        size_t n = i + 1 < argc && argv[i + 1][0] <= '9' ? strtoul(argv[++i], NULL, 10) : 0;

        if (wanted == rank)
            act(word, n);
        wanted = strcmp(word, "rank") != 0 ? rank : (int)n;
    }
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
