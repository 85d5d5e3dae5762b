/* What the programs of these tests share: a way to use CPU time, and to choose a case by name. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define CHECK(condition)   \
    ((condition) ? (void)0 \
                 : (printf("line %d: %s (errno %d)\n", __LINE__, #condition, errno), exit(1)))

static inline double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define FOR_CPU_MS(ms) for (double end = cpu_ms() + (ms); cpu_ms() < end;)

/* The time is the caller's own. It reads the clock seldom, since that can end its turn. */
static inline __attribute__((always_inline)) void spin(double ms)
{
    double start = cpu_ms(), used = 0, done = 0;

    while (used < ms) {
        long rounds = 50000 + (used > 0.2 ? (long)(done / used * (ms - used) * 0.6) : 0);

        for (long i = 0; i < rounds; i++)
            __asm__ volatile("");
        done += (double)rounds;
        used = cpu_ms() - start;
    }
}

static inline void run_thread(void *(*routine)(void *), const pthread_attr_t *settings)
{
    pthread_t thread;
    void *result;

    CHECK(!pthread_create(&thread, settings, routine, &thread) && !pthread_join(thread, &result));
    CHECK(result == &thread);
}

static inline void wait_for_success(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* As the C library would not: with its own signals too. */
static inline void block_by_system_call(int how)
{
    CHECK(!syscall(SYS_rt_sigprocmask, how, &(long long){-1}, NULL, 8));
}

struct named_case {
    const char *name;
    void (*run)(void);
};
#define CASE(name)  \
    {               \
#name, name \
    }

#define MAIN(...)                                                 \
    int main(int count, char **words)                             \
    {                                                             \
        static const struct named_case cases[] = {__VA_ARGS__};   \
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) \
            if (count > 1 && !strcmp(words[1], cases[i].name)) {  \
                cases[i].run();                                   \
                return puts("done") < 0;                          \
            }                                                     \
        return 2;                                                 \
    }
