/* Reads a worker's processes up to the end of a round. */
#include "config.h"

#include "analysis/waits/rounds.h"
#include "analysis/waits/stretches.h"

/* Within a round, processes take turns, so that a message is paired while it is in the cache. */
#define TURN_EVENTS 1024

/* The windows of more processes do not stay in the cache from one turn to the next. */
#define PROCESSES_CACHED 32

static void take_event(struct rounds *rounds, const litl_event_t *event)
{
    rounds->was_paused |= !event_definition(event) && role_of(event->name) == ROLE_PAUSED;
    rounds->take_event(rounds->context, event);
}

/* How many of a reader's next `count` events are no later than `last`. */
static size_t count_until(const struct stream_reader *reader, size_t count, int64_t last)
{
    const int64_t *times = reader->times + reader->at;
    size_t taken = 0;

    if (times[count - 1] <= last)
        return count;
    while (times[taken] <= last)
        taken++;
    return taken;
}

/* Takes up to `most` events, and gives how many. */
static size_t take_some(struct rounds *rounds, struct process_reading *reading, size_t most,
                        int64_t last)
{
    size_t count;
    struct stream_reader *reader =
        reading->pending ? NULL : cursor_lead(&reading->cursor, MAX(most, 1), &count);

    if (!reader && !reading->pending && !(reading->pending = cursor_next(&reading->cursor)))
        reading->is_over = true;
    if (unlikely(rounds->report.trouble) && reading->rank)
        reading->rank->is_cut = true;
    if (reading->is_over)
        return 0;
    reading->next_time = reader ? reader->times[reader->at] : reading->pending->time;
    if (!most || reading->next_time > last)
        return 0;
    if (!reader) {
        take_event(rounds, reading->pending);
        reading->pending = NULL;
        return 1;
    }
    count = count_until(reader, count, last);
    for (uint32_t end = reader->at + (uint32_t)count; reader->at < end && !rounds->has_failed;) {
        if (rounds->take_window)
            rounds->take_window(rounds->context, reader, end - reader->at);
        if (reader->at < end)
            take_event(rounds, stream_take(reader));
    }
    return count;
}

/* False once the process has no more for this round. */
static bool take_turn(struct rounds *rounds, struct process_reading *reading, int64_t last)
{
    size_t taken = 0, count;

    report_log_attach(&reading->log, &rounds->report, rounds->workers->report);
    if (rounds->end - rounds->first > PROCESSES_CACHED && reading->cursor.current)
        stream_prefetch_turn(reading->cursor.current);
    do {
        count = take_some(rounds, reading, reading->left, last);
        reading->left -= MIN(count, reading->left);
        taken += count;
    } while (count && taken < TURN_EVENTS && !rounds->has_failed);
    rounds->has_failed |= rounds->report.lacked_memory;
    rounds->taken += taken;
    if (reading->is_over)
        cursor_free(&reading->cursor);
    return count;
}

void rounds_read(struct rounds *rounds)
{
    size_t count = rounds->end - rounds->first;
    /* A burst after a quiet time must not fill the memory. */
    size_t most =
        MAX(2 * rounds->events / MAX(rounds->set->processes.count, 1), rounds->events / 256 + 1);
    int64_t last =
        (int64_t)((uint64_t)rounds->now + MIN(rounds->width, ns_between(rounds->now, INT64_MAX)));

    rounds->taken = 0;
    for (size_t i = 0; i < count; i++)
        rounds->readings[i].left = most;
    for (bool has_more = true; has_more && !rounds->has_failed;) {
        has_more = false;
        for (struct process_reading *each = rounds->readings; each < rounds->readings + count;
             each++)
            if (!each->is_over && each->left && each->next_time <= last)
                has_more |= take_turn(rounds, each, last);
    }
    /* Where a capped one goes on must not depend on where its window ended. */
    for (struct process_reading *each = rounds->readings; each < rounds->readings + count; each++)
        if (!each->is_over && !each->left && !rounds->has_failed)
            take_turn(rounds, each, last);
    if (rounds->is_last && !rounds->has_failed)
        messages_end_events(&rounds->messages);
}
