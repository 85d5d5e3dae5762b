/* Allocates in known amounts, for the tests of options and of the recorder's memory. */
#include <signal.h>
#include <sys/resource.h>

#include "say.h"

static long number;

/* The sizes take turns, which a sampler with a fixed stride would get wrong. */
static void mixture(void)
{
    static const struct {
        size_t size;
        int every;
    } kinds[] = {{8, 1}, {100, 2}, {3000, 100}, {8192, 200}, {20000, 400}, {1 << 20, 20000}};
    enum { ROUNDS = 2000000, HELD = 5000 };
    static void *held[HELD];
    size_t next = 0;

    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT(kinds); i++) {
            if (round % kinds[i].every)
                continue;
            void **slot = &held[next++ % HELD];
            if (next % 7 == 0) {
                *slot = realloc(*slot, kinds[i].size); /* NOLINT(bugprone-suspicious-realloc-*) */
                continue;
            }
            free(*slot);
            *slot = next % 7 == 1 ? calloc(1, kinds[i].size) : malloc(kinds[i].size);
        }
    for (size_t i = 0; i < HELD; i++)
        free(held[i]);
    for (size_t i = 0; i < COUNT(kinds); i++)
        printf("%zu %d\n", kinds[i].size, ROUNDS / kinds[i].every);
}

static void toggles(void)
{
    for (size_t size = 7001; size <= 7004; size++) {
        leak(size);
        raise((int)number);
    }
}

static void killed(void)
{
    for (int i = 0; i < 100000; i++)
        free(malloc(7005));
    raise((int)number);
}

/* Prints the peak of resident memory in KiB. */
static void churn(void)
{
    char line[256];

    for (long i = 0; i < number; i++)
        free(malloc(16 + (size_t)i % 4096));
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", 6))
            printf("%ld\n", strtol(line + 6, NULL, 10));
    fclose(status);
}

/* Says when it is ready, and which signal came. */
static void listens(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
    printf("%d\n", sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 20}));
}

/* Allocates before and after a signal from outside. */
static void waits(void)
{
    sigset_t toggle, usual;

    sigemptyset(&toggle);
    sigaddset(&toggle, SIGUSR2);
    sigprocmask(SIG_BLOCK, &toggle, &usual);
    leak(7001);
    REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6);
    alarm(60);
    sigsuspend(&usual);
    leak(7002);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"mixture", mixture}, {"toggles", toggles},
                                             {"killed", killed},   {"churn", churn},
                                             {"listens", listens}, {"waits", waits}};

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    return run_case(cases, COUNT(cases), argv[1]);
}
