/* Adds up messages by pair of ranks and by size. */
#include "config.h"

#include "analysis/waits/matrix.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/missing_calls.h"
#include "analysis/waits/packed_calls.h"
#include "analysis/waits/rounds.h"

#define SIDE_WANTED 1 /* in its marks: the filter wants its thread */

/* One worker's. In the end, worker 0 adds up all of them. */
struct tally {
    struct rounds rounds;
    struct matrix *matrix, part;
    const struct filter *filter;
    int64_t from, until;
    struct table pairs, unreceived; /* the place of each in its list, plus 1 */
    uint64_t unknown;
};

struct job {
    struct trace_set *set;
    const struct filter *filter;
    struct matrix *matrix;
    struct tally *kept; /* the caller's own */
};

/* What a worker hands to worker 0, before its pairs and what was not received. */
struct part_head {
    struct traffic sizes[MATRIX_SIZE_CLASSES];
    uint64_t unknown, pair_count, unreceived_count;
};

static void add(struct traffic *traffic, struct traffic more)
{
    traffic->messages += more.messages;
    traffic->bytes += MIN(more.bytes, UINT64_MAX - traffic->bytes);
}

static uint64_t pair_key(struct rank_pair pair)
{
    return (uint64_t)(uint32_t)pair.from << 32 | (uint32_t)pair.to;
}

static bool count_pair(struct tally *tally, struct rank_pair pair)
{
    struct matrix *matrix = tally->matrix;
    uintptr_t place = (uintptr_t)table_get(&tally->pairs, pair_key(pair));

    add(&matrix->total, pair.traffic);
    if (place)
        add(&matrix->pairs.items[place - 1].traffic, pair.traffic);
    return place || (vec_push(&matrix->pairs, pair) &&
                     table_put(&tally->pairs, pair_key(pair), (void *)matrix->pairs.count));
}

/* Ties are broken so that the order of finding does not matter. */
static int compare_sendings(const struct unreceived *a, const struct unreceived *b)
{
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    if (a->thread->process != b->thread->process)
        return COMPARE(a->thread->process->index, b->thread->process->index);
    if (a->thread != b->thread)
        return COMPARE(a->thread->number, b->thread->number);
    if (a->tag != b->tag)
        return COMPARE(a->tag, b->tag);
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : strcmp(a->call, b->call);
}

static bool count_unreceived(struct tally *tally, struct unreceived row)
{
    struct matrix *matrix = tally->matrix;
    uint64_t key = hash_bytes(key_with(key_with(0, pair_key(row.pair)), row.stack), row.call,
                              strlen(row.call));
    uintptr_t place = (uintptr_t)table_get(&tally->unreceived, key);

    add(&matrix->never_received, row.pair.traffic);
    if (!place)
        return vec_push(&matrix->unreceived, row) &&
               table_put(&tally->unreceived, key, (void *)matrix->unreceived.count);
    struct unreceived *total = &matrix->unreceived.items[place - 1];
    add(&row.pair.traffic, total->pair.traffic);
    *total = compare_sendings(&row, total) < 0 ? row : *total;
    total->pair = row.pair;
    return true;
}

static void on_post(void *context, struct message_side *side, bool is_receive,
                    const struct traced_call *call)
{
    const struct tally *tally = context;

    (void)is_receive;
    (void)call;
    side->marks.flags = filter_wants_thread(tally->filter, side->posted.thread) ? SIDE_WANTED : 0;
}

/* The peer may be null. */
static bool is_wanted(const struct tally *tally, const struct message_side *side,
                      const struct mpi_rank *peer)
{
    return side->marks.flags & SIDE_WANTED || (peer && !tally->filter->threads.numbers.count &&
                                               !tally->filter->threads.patterns.count &&
                                               filter_wants_process(tally->filter, peer->process));
}

/* A message counts by its send; by its receive only if the trace lacks the sender. */
static void take_message(void *context, const struct message *message)
{
    struct tally *tally = context;
    const struct message_side *side = message->send ? message->send : message->receive;

    if (message->is_send_elsewhere || message->status >= MESSAGE_CANCELLED ||
        side->posted.time < tally->from || side->posted.time >= tally->until)
        return;
    const struct mpi_rank *other =
        message->send && message->receive
            ? message->receive->rank
            : ranks_peer(&tally->rounds.messages.ranks, side->rank, side->peer);
    if ((!message->send && (!side->completed.thread || other)) ||
        !(is_wanted(tally, side, other) ||
          (message->send && message->receive && is_wanted(tally, message->receive, side->rank))))
        return;
    int32_t own = (int32_t)side->rank->number,
            peer = side->peer < 0 || side->peer > INT32_MAX ? -1 : (int32_t)side->peer;
    uint64_t bytes = (uint64_t)MAX(side->bytes, 0);
    struct rank_pair pair = {message->send ? own : peer, message->send ? peer : own, {1, bytes}};

    add(&tally->matrix->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0], pair.traffic);
    tally->unknown += message->send &&
                      (message->status == MESSAGE_UNKNOWN || message->status == MESSAGE_UNCOUNTED);
    if (!count_pair(tally, pair) ||
        (message->send && message->status == MESSAGE_ALONE &&
         !(other && mpi_rank_may_lack_receipt(other, side->posted.time)) &&
         !count_unreceived(
             tally, (struct unreceived){pair, side->posted.thread, side->posted.definition->name,
                                        side->posted.stack, side->tag, side->posted.time})))
        tally->rounds.has_failed = true;
}

static void take_event(void *context, const litl_event_t *event)
{
    struct rounds *rounds = &((struct tally *)context)->rounds;

    if (messages_take(&rounds->messages, event))
        rounds->has_failed = true;
}

static void put_part(const struct tally *tally, struct packet *packet)
{
    const struct matrix *part = tally->matrix;
    struct part_head head = {.unknown = tally->unknown,
                             .pair_count = part->pairs.count,
                             .unreceived_count = part->unreceived.count};

    memcpy(head.sizes, part->sizes, sizeof head.sizes);
    packet_put(packet, &head, sizeof head);
    packet_put(packet, part->pairs.items, part->pairs.count * sizeof *part->pairs.items);
    VEC_FOR_EACH (row, &part->unreceived) {
        packet_put(packet, &row, sizeof row);
        packed_put_call(packet, row.thread, row.call);
    }
}

static bool take_part(struct tally *tally, struct packet *packet)
{
    struct part_head head;
    struct rank_pair pair;
    struct unreceived row;
    bool is_fine = packet_take(packet, &head, sizeof head);

    for (size_t i = 0; is_fine && i < MATRIX_SIZE_CLASSES; i++)
        add(&tally->matrix->sizes[i], head.sizes[i]);
    tally->unknown += is_fine ? head.unknown : 0;
    while (is_fine && head.pair_count--)
        is_fine = packet_take(packet, &pair, sizeof pair) && count_pair(tally, pair);
    while (is_fine && head.unreceived_count--)
        is_fine = packet_take(packet, &row, sizeof row) &&
                  packed_take_call(packet, tally->rounds.set, &row.thread, &row.call) &&
                  count_unreceived(tally, row);
    return is_fine;
}

static bool count_all(struct tally *tally)
{
    struct rounds *rounds = &tally->rounds;
    struct workers *workers = rounds->workers;

    if (!rounds_open(rounds, take_message))
        return false;
    rounds->messages.channels.on_post = on_post;
    if (!rounds_read_all(rounds))
        return false;
    if (workers->index)
        put_part(tally, workers->to);
    if (!rounds_deliver(rounds))
        return false;
    for (unsigned i = 1; !workers->index && i < workers->count; i++)
        rounds->has_failed |= !take_part(tally, &workers->from[i]);
    return rounds_end(rounds);
}

static void free_tally(struct tally *tally)
{
    if (!tally)
        return;
    rounds_free(&tally->rounds);
    matrix_free(&tally->part);
    table_free(&tally->pairs, NULL);
    table_free(&tally->unreceived, NULL);
    free(tally);
}

static int work(struct workers *workers, void *context)
{
    struct job *job = context;
    const struct filter *filter = job->filter;
    struct tally *tally = calloc(1, sizeof *tally);

    if (!tally)
        return report_no_memory(workers->report);
    tally->rounds = (struct rounds){job->set, workers, take_event, .context = tally};
    tally->matrix = workers->index ? &tally->part : job->matrix;
    tally->filter = filter;
    tally->from = filter->from.is_set ? filter_resolve(&filter->from, job->set) : INT64_MIN;
    tally->until = filter->until.is_set ? filter_resolve(&filter->until, job->set) : INT64_MAX;
    bool is_fine = count_all(tally);
    if (workers->index)
        free_tally(tally);
    else
        job->kept = tally;
    return is_fine ? 0 : -ENOMEM;
}

/* Also for what starts with a pair. */
static int compare_pairs(const void *a, const void *b)
{
    const struct rank_pair *first = a, *second = b;
    int order = larger_first(first->traffic.bytes, second->traffic.bytes);

    order = order ? order : larger_first(first->traffic.messages, second->traffic.messages);
    return order ? order : COMPARE(pair_key(*first), pair_key(*second));
}

static int compare_unreceived(const void *a, const void *b)
{
    int order = compare_pairs(a, b);

    return order ? order : compare_sendings(a, b);
}

static void add_notes(const struct tally *tally)
{
    const struct ranks *ranks = &tally->rounds.messages.ranks;
    struct notes *notes = &tally->matrix->notes;

    if (tally->unknown)
        notes_add(notes, "it is unknown whether %s message%s received.", COUNT(tally->unknown),
                  tally->unknown == 1 ? " was" : "s were");
    for (size_t i = 0; i < ranks->list.count; i++) {
        if (ranks->list.items[i].job)
            notes_add(notes, "the trace has several jobs, whose ranks of one number are added up.");
        if (tally->matrix->unreceived.count &&
            ranks->list.items[i].process->info.ending != LITL_ENDING_FINISHED)
            notes_add(notes, "the job did not finish, so a message may have been on its way.");
    }
}

int matrix_find(struct matrix *matrix, struct trace_set *set, const struct filter *filter)
{
    struct job job = {set, filter, .matrix = matrix};
    int result = rounds_run(set, work, &job);

    if (!result && job.kept) {
        const struct rounds *rounds = &job.kept->rounds;

        matrix->gaps =
            missing_calls_note(set, &rounds->messages.ranks, rounds->was_paused, &matrix->notes);
        matrix->rank_count = rounds->messages.ranks.list.count;
        add_notes(job.kept);
        vec_sort(&matrix->pairs, compare_pairs);
        vec_sort(&matrix->unreceived, compare_unreceived);
    }
    free_tally(job.kept);
    return result || matrix->notes.has_failed ? -ENOMEM : 0;
}

void matrix_free(struct matrix *matrix)
{
    free(matrix->pairs.items);
    free(matrix->unreceived.items);
    notes_free(&matrix->notes);
}
