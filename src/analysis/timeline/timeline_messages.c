/* Chooses the messages of a timeline. Each worker chooses among those that its ranks receive, and
 * worker 0 among their choices. */
#include "config.h"

#include <errno.h>

#include "analysis/parts/wire.h"
#include "analysis/timeline/timeline.h"
#include "analysis/waits/rounds.h"

struct message_reading {
    struct rounds rounds;
    const struct timeline *timeline;
    struct table rows; /* by thread_key */
    struct message_choice choice;
};

static uint64_t thread_key(const struct process *process, uint32_t number)
{
    return (uint64_t)process->index << 32 | number;
}

/* The longest wait first. Any order will do for ties, if it is not that of finding them. */
static int compare_messages(const void *a, const void *b)
{
    const struct timeline_message *first = a, *second = b;

    return first->waited != second->waited       ? COMPARE(second->waited, first->waited)
           : first->received != second->received ? COMPARE(first->received, second->received)
                                                 : memcmp(a, b, sizeof *first);
}

static void settle(struct message_choice *choice)
{
    vec_sort(&choice->list, compare_messages);
    if (choice->list.count > choice->limit) {
        choice->list.count = choice->limit;
        choice->least_wait = choice->list.items[choice->limit].waited;
    }
}

static bool offer(struct message_choice *choice, const struct timeline_message *message)
{
    if (choice->list.count >= 2 * choice->limit)
        settle(choice);
    return message->waited < choice->least_wait || vec_push(&choice->list, *message);
}

/* A receiver's worker sees little more of a send than its marks. */
static void mark_post(void *context, struct message_side *side, bool is_receive,
                      const struct traced_call *call)
{
    (void)context;
    (void)is_receive;
    (void)call;
    side->marks.flags = 1;
    side->marks.posted =
        (struct call_mark){side->posted.thread->number, .start = side->posted.time};
}

static uint32_t row_of(const struct message_reading *reading, const struct mpi_rank *rank,
                       uint32_t thread)
{
    return (uint32_t)(uintptr_t)table_get(&reading->rows, thread_key(rank->process, thread));
}

static void see_message(void *context, const struct message *message)
{
    struct message_reading *reading = context;
    const struct message_side *send = message->send, *receive = message->receive;

    if (!send || !receive || message->is_receive_elsewhere || !send->marks.flags ||
        !receive->completed.thread)
        return;
    struct timeline_message kept = {
        row_of(reading, send->rank, send->marks.posted.thread),
        row_of(reading, receive->rank, receive->completed.thread->number),
        send->rank->number,
        receive->rank->number,
        send->marks.posted.start,
        receive->completed.time,
        send->bytes,
        receive->tag,
        time_between(receive->completed.call_start, receive->completed.time)};
    if ((!kept.from_row && !kept.to_row) || kept.received < reading->timeline->start ||
        kept.sent > reading->timeline->end)
        return;
    reading->choice.offered++;
    reading->rounds.has_failed |= !offer(&reading->choice, &kept);
}

static void take_event(void *context, const litl_event_t *event)
{
    struct rounds *rounds = &((struct message_reading *)context)->rounds;

    if (messages_take(&rounds->messages, event))
        rounds->has_failed = true;
}

/* Only worker 0 is sure to have them. */
static bool share_rows(struct message_reading *reading)
{
    struct rounds *rounds = &reading->rounds;
    uint64_t key;

    for (size_t i = 0; !rounds->workers->index && i < reading->timeline->rows.count; i++) {
        const struct thread *thread = reading->timeline->rows.items[i].thread;

        key = thread_key(thread->process, thread->number);
        rounds_put_for_all(rounds, &key, sizeof key);
    }
    if (!rounds_deliver(rounds))
        return false;
    for (uintptr_t row = 1; packet_take(rounds->workers->from, &key, sizeof key); row++)
        rounds->has_failed |= !table_put(&reading->rows, key, (void *)row);
    return true;
}

static bool gather(struct message_reading *reading)
{
    struct workers *workers = reading->rounds.workers;
    struct message_choice *choice = &reading->choice;
    struct wire wire = {.packet = workers->to};

    settle(choice);
    if (workers->index) {
        wire_put(&wire, choice->offered);
        wire_put(&wire, choice->list.count);
        wire_put_numbers(&wire, choice->list.items,
                         choice->list.count * sizeof *choice->list.items);
    }
    if (!rounds_deliver(&reading->rounds))
        return false;
    for (unsigned i = 1; !workers->index && i < workers->count; i++) {
        wire.packet = &workers->from[i];
        choice->offered += wire_take(&wire);
        for (uint64_t left = wire_take(&wire); left; left--) {
            struct timeline_message message;

            wire_take_numbers(&wire, &message, sizeof message);
            reading->rounds.has_failed |= !offer(choice, &message);
        }
    }
    settle(choice);
    return rounds_deliver(&reading->rounds);
}

/* With no rounds_end, since reading the calls has told of any damage. */
static bool choose(struct message_reading *reading)
{
    struct rounds *rounds = &reading->rounds;

    if (!rounds_open(rounds, see_message) || !share_rows(reading))
        return false;
    rounds->messages.channels.on_post = mark_post;
    return rounds_read_all(rounds) && gather(reading);
}

static int work(struct workers *workers, void *context)
{
    struct timeline *timeline = context;
    struct message_reading *reading = malloc(sizeof *reading);

    if (!reading)
        return report_no_memory(workers->report);
    *reading = (struct message_reading){
        {timeline->profile->input, workers, take_event, .context = reading},
        timeline,
        .choice = {timeline->messages.limit, .least_wait = INT64_MIN}};
    bool is_fine = choose(reading);
    if (is_fine && !workers->index)
        timeline->messages = reading->choice;
    else
        free(reading->choice.list.items);
    rounds_free(&reading->rounds);
    table_free(&reading->rows, NULL);
    free(reading);
    return is_fine ? 0 : -ENOMEM;
}

bool timeline_read_messages(struct timeline *timeline)
{
    return !rounds_run(timeline->profile->input, work, timeline);
}
