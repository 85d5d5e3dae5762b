/* Programs with very many threads. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <glob.h>
#include <sys/stat.h>

#define SHORT_THREADS 100000
#define LIVE_THREADS 2000

static struct usage {
    uint64_t start_kib, peak_kib, side_file_kib;
} * usage;
static pthread_barrier_t barrier;
static bool is_killed;

static uint64_t memory_kib(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    uint64_t kib = 0;

    require(status);
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, field, strlen(field)))
            kib = strtoull(line + strlen(field), NULL, 10);
    require(!fclose(status) && kib);
    return kib;
}

static void record_three(uint64_t writer)
{
    emit_many(writer, 3);
}

static void run_short_threads(void)
{
    struct stat status;
    glob_t found;

    usage->start_kib = memory_kib("VmRSS:");
    start_recording(TRACE);
    for (uint64_t first = 0; first < SHORT_THREADS; first += 8) {
        threads_start(first, 8, record_three);
        threads_join();
    }
    require(!glob("*.buffers", 0, NULL, &found) && !stat(found.gl_pathv[0], &status));
    usage->side_file_kib = (uint64_t)status.st_size >> 10;
    stop_recording();
    usage->peak_kib = memory_kib("VmHWM:");
}

TEST(a_hundred_thousand_short_threads_take_bounded_memory)
{
    usage = shared_memory(sizeof *usage);
    child_run(run_short_threads, 0);
    expect_clean_trace(TRACE);
    require(tally.threads == SHORT_THREADS && tally.total == 3 * (uint64_t)SHORT_THREADS);
    printf("# memory: %" PRIu64 " KiB at first, %" PRIu64 " KiB at most; side file %" PRIu64
           " KiB\n",
           usage->start_kib, usage->peak_kib, usage->side_file_kib);
    /* Keeping even 400 bytes of each thread would exceed this. */
    require(usage->peak_kib - usage->start_kib < 32 << 10);
    require(usage->side_file_kib < 32 << 10);
}

static void record_in_step(uint64_t writer)
{
    emit_many(writer, 10);
    pthread_barrier_wait(&barrier);
    emit_many(writer, 490);
    pthread_barrier_wait(&barrier);
    sleep_forever();
}

static void run_live_threads(void)
{
    require(!pthread_barrier_init(&barrier, NULL, LIVE_THREADS + 1));
    start_recording(TRACE);
    threads_start(0, LIVE_THREADS, record_in_step);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

TEST(two_thousand_live_threads_keep_their_events_when_finalized_or_killed)
{
    setenv("LITL_BUFFER_SIZE", "16k", 1);
    for (EACH_API) {
        start_round("API %d", api);
        is_killed = api == API_NAMED;
        child_run(run_live_threads, is_killed ? KILLED : 0);
        expect_all_events(TRACE);
        require(tally.threads == LIVE_THREADS && tally.total == 500 * (uint64_t)LIVE_THREADS);
    }
}

RUN_TESTS(CASE(a_hundred_thousand_short_threads_take_bounded_memory),
          CASE(two_thousand_live_threads_keep_their_events_when_finalized_or_killed))
