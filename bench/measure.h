/* The measurements, compiled into each tracer's file so that its probe is inlined as in a program.
 *
 * That file first defines tracer_open, tracer_probe, tracer_pause, tracer_close and tracer_read.
 * Usage: PROGRAM MEASURE TRACE counting|random THREADS EVENTS_EACH. It prints KEY VALUE lines. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "counter.h"
#include "values.h"

#define BUFFER_BYTES (1 << 20)
#define BATCH 250

static const char *path;
static size_t thread_count, event_count;

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show(const char *key, double value)
{
    printf("%s %.6g\n", key, value);
}

static double ns_per_tick(void)
{
    double start = seconds(CLOCK_MONOTONIC_RAW), elapsed;
    uint64_t ticks = counter();

    while ((elapsed = seconds(CLOCK_MONOTONIC_RAW) - start) < 0.01)
        continue;
    return elapsed * 1e9 / (double)(counter() - ticks);
}

static uint64_t *new_samples(size_t count)
{
    uint64_t *samples = malloc(count * sizeof *samples);

    if (!samples)
        die("out of memory");
    return memset(samples, 1, count * sizeof *samples);
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A batch that takes twice the median had a flush or an interrupt in it. */
static double mean_undisturbed(uint64_t *samples, size_t count)
{
    double sum = 0;
    size_t kept = 0;

    qsort(samples, count, sizeof *samples, compare);
    for (; kept < count && samples[kept] <= 2 * samples[count / 2]; kept++)
        sum += (double)samples[kept];
    return sum / (double)kept;
}

static __attribute__((noinline)) void probe_batch(const struct pair *pairs)
{
    for (const struct pair *pair = pairs; pair < pairs + BATCH; pair++)
        tracer_probe(*pair);
}

static __attribute__((noinline)) void read_counter(size_t count)
{
    while (count--)
        __asm__ volatile("" : : "r"(counter()));
}

static void fill_batch(struct pair *pairs, uint64_t *state)
{
    for (size_t i = 0; i < BATCH; i++)
        pairs[i] = next_pair(state, values_are_random);
}

/* Batches of probes and of bare counter reads take turns, so both meet the same machine. */
static void measure_probe(void)
{
    size_t batches = event_count / BATCH;
    uint64_t *probes = new_samples(batches), *floors = new_samples(batches), state = 0;
    struct pair pairs[BATCH];

    tracer_open(path, BUFFER_BYTES);
    for (size_t i = 0; i < batches; i++) {
        fill_batch(pairs, &state);
        uint64_t start = counter();
        read_counter(BATCH);
        uint64_t middle = counter();
        probe_batch(pairs);
        probes[i] = counter() - middle;
        floors[i] = middle - start;
    }
    tracer_close();
    double scale = ns_per_tick() / BATCH;
    show("ns", mean_undisturbed(probes, batches) * scale);
    show("floor_ns", mean_undisturbed(floors, batches) * scale);
    /* A slice of packing is too short to count as a disturbance, but most batches have none. */
    show("median_ratio", (double)probes[batches / 2] / (double)floors[batches / 2]);
    free(probes);
    free(floors);
}

/* Each figure includes one counter read. */
static void measure_latency(void)
{
    uint64_t *samples = new_samples(event_count), state = 0;

    tracer_open(path, BUFFER_BYTES);
    tracer_probe(next_pair(&state, values_are_random));
    size_t count = event_count - 1;
    for (size_t i = 0; i < count; i++) {
        struct pair pair = next_pair(&state, values_are_random);
        uint64_t start = counter();

        tracer_probe(pair);
        samples[i] = counter() - start;
    }
    tracer_close();
    qsort(samples, count, sizeof *samples, compare);
    double scale = ns_per_tick();
    const size_t places[] = {count / 2, count - 1 - count / 10000, count - 1};
    show("median_ns", (double)samples[places[0]] * scale);
    show("p9999_ns", (double)samples[places[1]] * scale);
    show("max_ns", (double)samples[places[2]] * scale);
    free(samples);
}

INLINE void record_all(uint64_t state, size_t count, bool random)
{
    while (count--)
        tracer_probe(next_pair(&state, random));
}

struct worker {
    pthread_t thread;
    double seconds;
};

static pthread_barrier_t barrier;
static bool binds_threads;

/* Unbound threads often start on one core, and stay there for a tenth of a second. */
static void take_own_core(void)
{
    static unsigned taken;
    unsigned wanted = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores))
        die("cannot read the affinity mask");
    for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && seen++ != wanted)
            CPU_CLR(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores))
        die("there is no core for each thread");
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    uint64_t state = 0;

    if (binds_threads)
        take_own_core();
    /* LiTL damages its file if more than 33 threads start after the first flush. */
    tracer_probe(next_pair(&state, values_are_random));
    pthread_barrier_wait(&barrier);
    double start = seconds(CLOCK_MONOTONIC_RAW);
    if (values_are_random)
        record_all(state, event_count - 1, true);
    else
        record_all(state, event_count - 1, false);
    worker->seconds = seconds(CLOCK_MONOTONIC_RAW) - start;
    return NULL;
}

static double counter_ns(void)
{
    const size_t count = 1000000;
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);

    read_counter(count);
    return (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (double)count;
}

static void measure_file(void)
{
    static struct worker workers[MAX_THREADS];
    double start = seconds(CLOCK_PROCESS_CPUTIME_ID), wall = 0;
    double total = (double)(thread_count * event_count);

    pthread_barrier_init(&barrier, NULL, (unsigned)thread_count);
    tracer_open(path, BUFFER_BYTES);
    for (size_t i = 1; i < thread_count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
            die("cannot start a thread");
    work(&workers[0]);
    for (size_t i = 1; i < thread_count; i++)
        pthread_join(workers[i].thread, NULL);
    tracer_close();
    if (!binds_threads) {
        double cpu_ns = (seconds(CLOCK_PROCESS_CPUTIME_ID) - start) * 1e9 / total;

        show("cpu_ns", cpu_ns);
        show("past_counter_ns", cpu_ns - counter_ns());
    }
    for (size_t i = 0; i < thread_count; i++)
        wall += workers[i].seconds;
    show("wall_ns", wall * 1e9 / total);
}

static void measure_threads(void)
{
    binds_threads = true;
    measure_file();
}

static void measure_paused(void)
{
    const size_t batches = 200000;
    struct pair pairs[BATCH];
    uint64_t state = 0;

    tracer_open(path, BUFFER_BYTES);
    record_all(0, event_count, values_are_random);
    fill_batch(pairs, &state);
    tracer_pause(true);
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < batches; i++)
        probe_batch(pairs);
    show("ns", (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (double)(batches * BATCH));
    tracer_pause(false);
    tracer_close();
}

static void measure_start(void)
{
    double start = seconds(CLOCK_MONOTONIC_RAW);

    tracer_open(path, BUFFER_BYTES);
    record_all(0, event_count, values_are_random);
    tracer_close();
    show("ms", (seconds(CLOCK_MONOTONIC_RAW) - start) * 1e3);
}

static void show_usage_to_strace(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
}

/* Under strace, a call of getrusage starts and ends each batch, and gives the page faults so far.
 * Halfway, everything is written back to the disk. */
static void measure_faults(void)
{
    size_t batches = event_count / BATCH;
    struct pair pairs[BATCH];
    uint64_t state = 0;

    tracer_open(path, BUFFER_BYTES);
    fill_batch(pairs, &state);
    probe_batch(pairs);
    show_usage_to_strace();
    show_usage_to_strace();
    for (size_t i = 1; i < batches; i++) {
        if (i == batches / 2)
            sync();
        fill_batch(pairs, &state);
        show_usage_to_strace();
        probe_batch(pairs);
        show_usage_to_strace();
    }
    tracer_close();
}

static void read_back(void)
{
    static struct check check;
    double start = seconds(CLOCK_PROCESS_CPUTIME_ID);

    tracer_read(path, &check);
    if (check.count != thread_count * event_count)
        die("the trace does not have as many events as were written");
    show("read_ns", (seconds(CLOCK_PROCESS_CPUTIME_ID) - start) * 1e9 / (double)check.count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } measures[] = {{"probe", measure_probe},   {"latency", measure_latency},
                    {"file", measure_file},     {"threads", measure_threads},
                    {"paused", measure_paused}, {"start", measure_start},
                    {"faults", measure_faults}, {"read", NULL}};

    if (argc != 6)
        die("usage: PROGRAM MEASURE TRACE counting|random THREADS EVENTS_EACH");
    path = argv[2];
    values_are_random = !strcmp(argv[3], "random");
    thread_count = strtoul(argv[4], NULL, 10);
    event_count = strtoul(argv[5], NULL, 10);
    if (!thread_count || thread_count > MAX_THREADS || !event_count)
        die("there must be 1 to 256 threads, and some events");
    for (size_t i = 0; i < sizeof measures / sizeof *measures; i++)
        if (!strcmp(argv[1], measures[i].name)) {
            if (measures[i].run)
                measures[i].run();
            read_back();
            return 0;
        }
    die("no such measure");
}

#endif
