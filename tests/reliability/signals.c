/* Probes in signal handlers that interrupt probes and flushes. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <time.h>

#define SIGNALS 10000

static timer_t timer;
static int handler_flags;
static uint64_t quiet_events; /* before the first signal */
static volatile sig_atomic_t handled, depth, deepest;

static void handle(int number, void (*handler)(int), int flags)
{
    require(
        !sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

static void make_timer(void (*handler)(int), int flags)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};

    handle(SIGUSR1, handler, flags);
    require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
}

/* One signal at a time, so that a slow machine still gets on with the interrupted work. */
static void signal_soon(uint64_t nanoseconds)
{
    require(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = (long)nanoseconds},
                           NULL));
}

static void record_until_signalled(void)
{
    sig_atomic_t before = handled;

    signal_soon(2000 + draw(20000));
    while (handled == before)
        emit(0);
}

static void record_in_handler(int number)
{
    (void)number;
    emit_many(1, handled % 100 ? 3 : 300);
    handled++;
}

static void record_under_signals(void)
{
    make_timer(record_in_handler, handler_flags);
    start_recording(TRACE);
    while (handled < SIGNALS)
        record_until_signalled();
    stop_recording();
}

static void expect_no_loss(void (*program)(void))
{
    setenv("LITL_BUFFER_SIZE", "8k", 1);
    for (EACH_API) {
        start_round("API %d", api);
        child_run(program, 0);
        expect_clean_trace(TRACE);
        require_equal(tally.writers[1].count, (uint64_t)SIGNALS / 100 * (99 * 3 + 300));
        require_equal(tally.threads, 1);
    }
}

TEST(handlers_that_interrupt_probes_and_flushes_lose_nothing)
{
    handler_flags = 0;
    expect_no_loss(record_under_signals);
}

static void record_with_signal_stack(void *stack, size_t size)
{
    require(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL));
    handler_flags = SA_ONSTACK;
    record_under_signals();
}

static void use_distant_stack(void)
{
    static char stack[128 << 10];

    record_with_signal_stack(stack, sizeof stack);
}

/* The handler's frames then lie just above the probe's, as if that had returned. */
static void use_stack_above(void)
{
    char stack[128 << 10];

    record_with_signal_stack(stack, sizeof stack);
}

TEST(handlers_on_an_alternate_stack_lose_nothing)
{
    expect_no_loss(use_distant_stack);
    expect_no_loss(use_stack_above);
}

static void record_and_nest(int number)
{
    sig_atomic_t level = ++depth, before = handled;

    (void)number;
    if (level < deepest)
        signal_soon(5000);
    do
        emit((uint64_t)level);
    while (level < deepest && handled == before);
    depth--;
    handled++;
}

static void record_under_nested_signals(void)
{
    make_timer(record_and_nest, SA_NODEFER);
    start_recording(TRACE);
    while (handled < SIGNALS)
        record_until_signalled();
    stop_recording();
}

TEST(handlers_nested_three_deep_lose_nothing)
{
    deepest = 3;
    for (EACH_API) {
        start_round("API %d", api);
        child_run(record_under_nested_signals, 0);
        expect_clean_trace(TRACE);
        require(tally.writers[3].count >= SIGNALS / 3);
    }
}

/* A probe calls the timing method while its record is open. */
static litl_time_t interrupting_clock(void)
{
    if (depth < deepest)
        raise(SIGUSR1);
    return litl_get_time_monotonic();
}

static void record_one_level_down(int number)
{
    (void)number;
    emit((uint64_t)++depth);
    depth--;
}

static void interrupt_every_probe(void)
{
    handle(SIGUSR1, record_one_level_down, SA_NODEFER);
    start_recording(TRACE);
    litl_set_timing_method(interrupting_clock);
    emit_many(0, 1000);
    stop_recording();
}

TEST(probes_nested_deeper_than_that_are_counted_as_lost)
{
    deepest = 10;
    for (EACH_API) {
        start_round("API %d", api);
        child_run(interrupt_every_probe, 0);
        expect_losses_counted(TRACE);
        require(tally.total == 4000 && tally.lost == 1000);
        require_equal(warning_count(), 1);
    }
}

#define MAX_PROBES (4 << 20)
enum { HAS_RETURNED = 1, WAS_READ = 2 };

static sigjmp_buf escape;
static volatile uint8_t *fates;
static size_t large_filler;
static uint64_t least_events;

static void jump_out(int number)
{
    (void)number;
    handled++;
    siglongjmp(escape, 1);
}

static void emit_noting_fate(size_t filler)
{
    uint64_t sequence = ledger->writers[0].begun;

    if (sequence >= MAX_PROBES)
        sleep_forever();
    emit_large(0, filler);
    fates[sequence] = HAS_RETURNED;
}

static void record_and_jump(void)
{
    make_timer(jump_out, 0);
    start_recording(TRACE);
    emit_noting_fate(0);
    sigsetjmp(escape, 1);
    if (handled < SIGNALS / 2 || ledger->writers[0].returned < least_events) {
        signal_soon(2000 + draw(20000));
        for (;;)
            emit_noting_fate(0);
    }
    stop_recording();
}

static void note_reading(uint64_t writer, uint64_t sequence, const litl_event_t *event)
{
    (void)writer, (void)event;
    fates[sequence] |= WAS_READ;
}

/* A probe that was left may have recorded its event or not. */
static void expect_returned_events(void (*program)(void))
{
    fates = shared_memory(MAX_PROBES);
    child_run(program, 0);
    tally_listener = note_reading;
    tally_read(TRACE);
    tally_listener = NULL;
    require(!tally.status && !tally.lost && !warning_count());
    require(tally.total >= ledger_total() && tally.total > 0);
    for (size_t i = 0; i < MAX_PROBES; i++)
        require(fates[i] != HAS_RETURNED);
}

TEST(a_handler_may_leave_a_probe_by_siglongjmp)
{
    setenv("LITL_BUFFER_SIZE", "64k", 1);
    for (EACH_API) {
        start_round("API %d", api);
        expect_returned_events(record_and_jump);
    }
}

TEST(a_handler_may_leave_a_slice_of_packing_by_siglongjmp)
{
    for (unsigned round = 0; round < 2; round++) {
        start_round("round %u", round);
        api = API_NAMED;
        emits_alike = round;
        least_events = 3 * (uint64_t)BUSY_EVENTS;
        expect_returned_events(record_and_jump);
    }
    least_events = 0;
    emits_alike = false;
}

static void abandon_a_large_event(void)
{
    reserve_filler(large_filler);
    handle(SIGUSR1, jump_out, 0);
    start_recording(TRACE);
    litl_set_timing_method(interrupting_clock);
    for (deepest = 1; !sigsetjmp(escape, 1);)
        emit_noting_fate(large_filler);
    deepest = 0;
    for (int i = 0; i < 100000; i++)
        emit_noting_fate(i % 1000 ? 0 : 30);
    stop_recording();
}

TEST(small_events_may_follow_a_large_one_that_was_left_by_siglongjmp)
{
    api = API_NAMED;
    large_filler = 2 << 20;
    expect_returned_events(abandon_a_large_event);
    require_equal(tally.total, 100000);
}

static uint64_t *returned_before_finalize;

static void finalize_in_handler(int number)
{
    int saved = errno;

    (void)number;
    *returned_before_finalize = ledger->writers[0].returned;
    emit(1);
    stop_recording();
    handled++;
    errno = saved;
}

static void record_until_finalized(void)
{
    make_timer(finalize_in_handler, 0);
    start_recording(TRACE);
    emit_many(0, quiet_events + 1 + draw(quiet_events ? 4000 : 500));
    record_until_signalled();
    emit_many(0, 500);
}

TEST(a_handler_may_finalize_in_the_middle_of_a_probe)
{
    returned_before_finalize = shared_memory(sizeof *returned_before_finalize);
    for (unsigned round = 0; round < 200; round++) {
        start_round("round %u, draw %" PRIu64, round, draw(1000));
        api = round % 2;
        setenv("LITL_BUFFER_SIZE", round % 4 < 2 ? "1k" : "1M", 1);
        quiet_events = round % 4 >= 2 && round < 60 ? BUSY_EVENTS : 0;
        child_run(record_until_finalized, 0);
        expect_prefixes(TRACE);
        require(tally.writers[0].count - *returned_before_finalize <= 1);
        require(tally.writers[1].count == 1 && tally.ending == LITL_ENDING_FINISHED);
        require(!file_count("*.buffers") && !warning_count());
    }
}

RUN_TESTS(CASE(handlers_that_interrupt_probes_and_flushes_lose_nothing),
          CASE(handlers_on_an_alternate_stack_lose_nothing),
          CASE(handlers_nested_three_deep_lose_nothing),
          CASE(probes_nested_deeper_than_that_are_counted_as_lost),
          CASE(a_handler_may_leave_a_probe_by_siglongjmp),
          CASE(a_handler_may_leave_a_slice_of_packing_by_siglongjmp),
          CASE(small_events_may_follow_a_large_one_that_was_left_by_siglongjmp),
          CASE(a_handler_may_finalize_in_the_middle_of_a_probe))
