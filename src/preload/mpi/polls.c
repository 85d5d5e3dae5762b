/* Folds a run of fruitless polls into one span for each site.
 *
 * Each poll is recorded whole, so that it nests with all else that the thread records, and a kill
 * finds it open. If nothing else has come since the run's last end, a fruitless one is then taken
 * out of the buffer again, and added to its site's span there. */
#include "config.h"

#include "base/counter.h"
#include "preload/mpi/families.h"

#define BEGIN_SIZE (RECORD_HEAD + 8) /* the site */
#define END_SIZE (RECORD_HEAD + 16)  /* count, inside */
#define PAIR_SIZE (BEGIN_SIZE + END_SIZE)
#define MOST_SPANS 16

static struct clock_pair first_reading;
static double tick_length; /* in nanoseconds */

void polls_prepare(void)
{
    first_reading = counter_read_pair(CAREFULLY);
}

void polls_start(void)
{
    struct clock_pair now = counter_read_pair(CAREFULLY);

    if (now.tick > first_reading.tick)
        tick_length =
            (double)(now.time - first_reading.time) / (double)(now.tick - first_reading.tick);
}

/* A lane that takes inline probes is timed by the counter. */
static bool is_in_ticks(void)
{
    return LITL_HAVE_COUNTER_ && litl_self_.lane->key == litl_key_(litl_gate_now_());
}

static __attribute__((cold, noinline)) uint8_t *put_poll_slowly(struct mpi_span *span,
                                                                litl_kind_t kind, uint32_t set,
                                                                uint64_t first, uint64_t second,
                                                                size_t count)
{
    uint8_t *record;

    if (!put_or_skip(span->call, kind, set, (const uint64_t[]){first, second}, count, &record))
        span->flags &= (uint8_t)~SPAN_RECORDED;
    return record;
}

/* Gives the record, or null. */
ALWAYS_INLINE uint8_t *put_poll(struct mpi_span *span, litl_kind_t kind, uint32_t set,
                                const uint64_t *words, size_t count)
{
    litl_id_t id = definition_id(span->call, kind, set);
    struct litl_lane_ *lane = NULL;

    if (unlikely(!id))
        return NULL;
    uint8_t *record = litl_open_(litl_key_(litl_gate_now_()), id, RECORD_NAMED, 8 * count, &lane);
    if (unlikely(!record))
        return put_poll_slowly(span, kind, set, words[0], words[count - 1], count);
    put_each_word(record + RECORD_HEAD, words, count);
    litl_commit_(lane, record + RECORD_HEAD + 8 * count);
    return record;
}

void poll_begin(struct mpi_span *span)
{
    if (!span_is_recorded(span)) {
        skipped_take(span->call, LITL_KIND_BEGIN, 0, NULL);
        return;
    }
    const uint64_t site = span_site(span);
    uint8_t *record = put_poll(span, LITL_KIND_BEGIN, 0, &site, 1);
    span->poll_record = record;
    span->poll_is_in_ticks = record && is_in_ticks();
    span->poll_start = span->poll_is_in_ticks ? (int64_t)record_time(record) : clock_now();
}

static void add_to_word(uint8_t *word, uint64_t amount)
{
    amount += load_host64(word);
    memcpy(word, &amount, sizeof amount);
}

/* The poll's two records are the last in the lane. False if they stay, as a span of the run. */
static bool fold(struct litl_lane_ *lane, uint8_t *begin, uint8_t *end)
{
    struct thread_state *run = &thread_state;

    /* The time tells the run's last end from a later record in its place. */
    if (begin != run->poll_end || record_time(begin - END_SIZE) != run->poll_time)
        run->poll_spans = 0;
    for (uint8_t *earlier = begin - run->poll_spans * PAIR_SIZE; earlier < begin;
         earlier += PAIR_SIZE) {
        if (load_host32(earlier + RECORD_CODE) != load_host32(begin + RECORD_CODE) ||
            load_host64(earlier + RECORD_HEAD) != load_host64(begin + RECORD_HEAD))
            continue;
        /* First, so that a kill never has the poll counted twice. */
        __atomic_store_n(&lane->cursor, begin, __ATOMIC_RELAXED);
        atomic_signal_fence(memory_order_seq_cst);
        memcpy(begin - END_SIZE, end, sizeof(uint64_t));
        add_to_word(earlier + BEGIN_SIZE + RECORD_HEAD, 1);
        add_to_word(earlier + BEGIN_SIZE + RECORD_HEAD + 8, load_host64(end + RECORD_HEAD + 8));
        run->poll_time = record_time(end);
        return true;
    }
    run->poll_spans = (uint8_t)MIN(run->poll_spans + 1, MOST_SPANS);
    run->poll_end = end + END_SIZE;
    run->poll_time = record_time(end);
    return false;
}

void poll_end_fruitless(struct mpi_span *span)
{
    span_skip(span);
    if (!span_is_recorded(span)) {
        skipped_take(span->call, LITL_KIND_END, 0, NULL);
        return;
    }
    const uint64_t words[] = {
        1, span->poll_is_in_ticks ? 0 : (uint64_t)(clock_now() - span->poll_start)};
    uint8_t *end = put_poll(span, LITL_KIND_END, 1u << MPI_FIELD_COUNT | 1u << MPI_FIELD_INSIDE,
                            words, COUNT_OF(words));
    uint8_t *begin = end && end - BEGIN_SIZE == span->poll_record ? span->poll_record : NULL;
    struct litl_lane_ *lane = end ? recorder.claim_last(begin, end, record_time(end), NULL) : NULL;
    if (!lane)
        return;
    int64_t ticks = (int64_t)record_time(end) - span->poll_start;
    if (span->poll_is_in_ticks && ticks > 0)
        add_to_word(end + RECORD_HEAD + 8, (uint64_t)(int64_t)((double)ticks * tick_length + 0.5));
    litl_commit_(lane, begin && fold(lane, begin, end) ? begin : end + END_SIZE);
}

void poll_end(struct mpi_span *span, int result, const int *flag)
{
    if (result == MPI_SUCCESS && !*flag)
        poll_end_fruitless(span);
    else
        span_end(span, result);
}
