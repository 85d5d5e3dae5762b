/* Reads the clock in a loop, 30 calls deep, and prints the share of its time that went elsewhere,
 * and the rate of the kernel's tick.
 *
 * With "interrupt", it first starts a bare timer interrupt at 1 kHz: the floor of any sampler. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define READS 50000000
#define SHORTEST_GAP 500e-9
#define LONGEST_GAP 500e-6 /* a longer one is another process's turn */

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static __attribute__((noinline)) double lost_share(int depth)
{
    double lost = 0, kept = 0, last = now();

    if (depth) {
        volatile double share = lost_share(depth - 1);

        return share;
    }
    for (int i = 0; i < READS; i++) {
        double time = now(), gap = time - last;

        last = time;
        if (gap < SHORTEST_GAP)
            kept += gap;
        else if (gap < LONGEST_GAP)
            lost += gap;
    }
    return lost / kept;
}

int main(int count, char **words)
{
    const clockid_t user_time_of_thread = -3;
    const struct perf_event_attr settings = {PERF_TYPE_SOFTWARE, sizeof settings,
                                             PERF_COUNT_SW_TASK_CLOCK, .sample_period = 1000000,
                                             .exclude_kernel = 1};
    struct timespec tick;

    if (clock_getres(user_time_of_thread, &tick) ||
        (count > 1 && !strcmp(words[1], "interrupt") &&
         syscall(SYS_perf_event_open, &settings, 0, -1, -1, 0) < 0)) {
        perror("interrupted");
        return 1;
    }
    printf("%f %ld\n", lost_share(30), 1000000000 / tick.tv_nsec);
    return 0;
}
