/* Probes from TLS destructors. Their buffers pass to the next thread once the kernel says that the
 * owner is gone, an order that ThreadSanitizer cannot see. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define THREADS 4

static pthread_key_t keys[2];
static bool is_killed;

/* It asks to be called again, so that it runs both before and after the recorder's destructor. */
static void record_in_destructor(void *value)
{
    uint64_t writer = (uintptr_t)value - 1;

    emit_many(writer, 50);
    if (ledger->writers[writer].returned < 150)
        pthread_setspecific(keys[writer % 2], value);
}

static void leave_work_to_destructor(uint64_t writer)
{
    if (writer % 4 < 2)
        emit(writer);
    require(!pthread_setspecific(keys[writer % 2], (void *)(uintptr_t)(writer + 1)));
}

static void end_threads_with_destructors(void)
{
    require(!pthread_key_create(&keys[0], record_in_destructor));
    start_recording(TRACE);
    require(!pthread_key_create(&keys[1], record_in_destructor));
    for (uint64_t first = 0; first < 200; first += THREADS) {
        threads_start(first, THREADS, leave_work_to_destructor);
        threads_join();
    }
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

TEST(keeps_events_from_tls_destructors)
{
    for (unsigned round = 0; round < 4; round++) {
        start_round("round %u", round);
        api = round % 2;
        is_killed = round / 2;
        child_run(end_threads_with_destructors, is_killed ? KILLED : 0);
        expect_all_events(TRACE);
        require(tally.total == 200 * 150 + 100 && tally.threads == 200);
    }
}

RUN_TESTS(CASE(keeps_events_from_tls_destructors))
