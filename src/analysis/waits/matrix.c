/* Adds up messages by pair of ranks and by size. */
#include "config.h"

#include "analysis/waits/matrix.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/pass.h"

struct tally {
    struct matrix *matrix;
    const struct filter *filter;
    int64_t from, until;
    struct messages messages;
    struct table pairs, unreceived; /* the place of each in its list, plus 1 */
    uint64_t unknown;
    bool has_failed;
};

static void add(struct traffic *traffic, uint64_t bytes)
{
    traffic->messages++;
    traffic->bytes += MIN(bytes, UINT64_MAX - traffic->bytes);
}

static uint64_t pair_key(struct rank_pair pair)
{
    return (uint64_t)(uint32_t)pair.from << 32 | (uint32_t)pair.to;
}

static bool count_pair(struct tally *tally, struct rank_pair pair, uint64_t bytes)
{
    struct matrix *matrix = tally->matrix;
    uintptr_t place = (uintptr_t)table_get(&tally->pairs, pair_key(pair));

    if (!place &&
        (!vec_push(&matrix->pairs, pair) ||
         !table_put(&tally->pairs, pair_key(pair), (void *)(place = matrix->pairs.count))))
        return false;
    add(&matrix->pairs.items[place - 1].traffic, bytes);
    add(&matrix->total, bytes);
    add(&matrix->sizes[bytes ? 64 - __builtin_clzll(bytes) : 0], bytes);
    return true;
}

static bool count_unreceived(struct tally *tally, struct rank_pair pair,
                             const struct message_side *send, uint64_t bytes)
{
    struct matrix *matrix = tally->matrix;
    const struct unreceived row = {pair, send->posted.thread, send->posted.definition->name,
                                   send->posted.stack, send->tag};
    uint64_t key = key_with(key_with(key_with(0, pair_key(pair)), row.stack), (uintptr_t)row.call);
    uintptr_t place = (uintptr_t)table_get(&tally->unreceived, key);

    if (!place && (!vec_push(&matrix->unreceived, row) ||
                   !table_put(&tally->unreceived, key, (void *)(place = matrix->unreceived.count))))
        return false;
    add(&matrix->unreceived.items[place - 1].pair.traffic, bytes);
    add(&matrix->never_received, bytes);
    return true;
}

static bool is_wanted(const struct tally *tally, const struct message_side *side)
{
    const struct mpi_rank *peer = ranks_peer(&tally->messages.ranks, side->rank, side->peer);

    return filter_wants_thread(tally->filter, side->posted.thread) ||
           (peer && !tally->filter->threads.numbers.count &&
            !tally->filter->threads.patterns.count &&
            filter_wants_process(tally->filter, peer->process));
}

/* A message counts by its send; by its receive only if the trace lacks the sender. */
static void take_message(void *context, const struct message *message)
{
    struct tally *tally = context;
    const struct message_side *side = message->send ? message->send : message->receive;

    if (message->status > MESSAGE_UNKNOWN || side->posted.time < tally->from ||
        side->posted.time >= tally->until ||
        (!message->send &&
         (!side->completed.thread || ranks_peer(&tally->messages.ranks, side->rank, side->peer))) ||
        !(is_wanted(tally, side) || (message->receive && is_wanted(tally, message->receive))))
        return;
    int32_t own = (int32_t)side->rank->number,
            peer = side->peer < 0 || side->peer > INT32_MAX ? -1 : (int32_t)side->peer;
    struct rank_pair pair = {.from = message->send ? own : peer, .to = message->send ? peer : own};
    uint64_t bytes = (uint64_t)MAX(side->bytes, 0);

    tally->unknown += message->send && message->status == MESSAGE_UNKNOWN;
    tally->has_failed |=
        !count_pair(tally, pair, bytes) || (message->send && message->status == MESSAGE_ALONE &&
                                            !count_unreceived(tally, pair, side, bytes));
}

/* Also for what starts with a pair. */
static int compare_pairs(const void *a, const void *b)
{
    const struct rank_pair *first = a, *second = b;
    int order = larger_first(first->traffic.bytes, second->traffic.bytes);

    order = order ? order : larger_first(first->traffic.messages, second->traffic.messages);
    return order ? order : COMPARE(pair_key(*first), pair_key(*second));
}

static void add_notes(const struct tally *tally)
{
    const struct ranks *ranks = &tally->messages.ranks;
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
    int64_t origin = trace_set_origin(set);
    struct tally tally = {
        matrix, filter, filter->from.is_set ? filter_resolve(&filter->from, origin) : INT64_MIN,
        .until = filter->until.is_set ? filter_resolve(&filter->until, origin) : INT64_MAX};
    struct pass pass = {set, &tally.messages, .until = INT64_MAX};

    tally.has_failed =
        messages_open(&tally.messages, set, NULL, take_message, &tally) || !pass_start(&pass);
    for (const litl_event_t *event; !tally.has_failed && (event = pass_next(&pass));)
        if (messages_take(&tally.messages, event))
            tally.has_failed = true;
    if (!tally.has_failed)
        messages_finish(&tally.messages);
    matrix->gaps = pass_finish(&pass, &matrix->notes);
    matrix->rank_count = tally.messages.ranks.list.count;
    add_notes(&tally);
    vec_sort(&matrix->pairs, compare_pairs);
    vec_sort(&matrix->unreceived, compare_pairs);
    messages_free(&tally.messages);
    table_free(&tally.pairs, NULL);
    table_free(&tally.unreceived, NULL);
    return tally.has_failed || matrix->notes.has_failed ? -ENOMEM : 0;
}

void matrix_free(struct matrix *matrix)
{
    free(matrix->pairs.items);
    free(matrix->unreceived.items);
    notes_free(&matrix->notes);
}
