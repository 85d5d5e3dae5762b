/* The waits of MPI_Win_post, MPI_Win_start, MPI_Win_complete and MPI_Win_wait. They match as
 * messages do: a post sends one to each origin, and a complete one to each target. */
#include "config.h"

#include "analysis/messages/postings.h"
#include "analysis/waits/windows.h"
#include "format/mpi_counts.h"

/* No communicator's id has this bit. */
#define WINDOW_CHANNELS ((uint64_t)1 << 56)

enum { TAG_OF_POST, TAG_OF_COMPLETE };

typedef VEC(int32_t) peers_t;

/* One rank's, on one window. */
struct epochs {
    peers_t origins, targets;
    VEC(struct posting *) awaited_posts;
    bool has_lost_count;
};

static void read_group(struct search *search, struct epochs *epochs, peers_t *peers,
                       const struct traced_call *call)
{
    const char *text = call_text(call, MPI_FIELD_MEMBERS);
    size_t most = search->rounds.messages.ranks.list.count;

    peers->count = 0;
    epochs->has_lost_count |= !call_has(call, MPI_FIELD_MEMBERS);
    for (struct rank_run run; (run = rank_run_take(&text)).count;)
        for (int32_t i = 0; i < run.count && peers->count < most; i++)
            if (ranks_peer(&search->rounds.messages.ranks, search->current->rank,
                           run.first + i * run.step))
                search_check(search, vec_push(peers, run.first + i * run.step));
}

/* Null when out of memory. */
static struct posting *post(struct search *search, const struct traced_call *call, bool is_receive,
                            int32_t peer, int64_t tag)
{
    struct channels *channels = &search->rounds.messages.channels;
    struct posting *posting = channels_new_posting(channels, search->current->rank);

    if (!posting)
        return NULL;
    posting->is_receive = is_receive;
    posting->side.comm = (int64_t)(call->values[MPI_FIELD_WINDOW].u | WINDOW_CHANNELS);
    posting->side.peer = peer;
    posting->side.tag = tag;
    posting->side.bytes = 0;
    posting->side.marks =
        (struct side_marks){SIDE_OF_WINDOW, .posted = mpi_waits_mark(search, call->start)};
    channels_place(channels, posting);
    return posting;
}

/* A pause does not count these calls. */
static void settle(struct search *search, const struct epochs *epochs, struct posting *posting)
{
    const struct mpi_rank *rank = search->current->rank;

    if (posting)
        channels_settle(&search->rounds.messages.channels, posting,
                        epochs->has_lost_count || rank->is_cut || rank->was_paused
                            ? POSTING_DOUBTFUL
                            : POSTING_DONE);
}

static void receive_in(struct search *search, const struct epochs *epochs, struct posting *posting,
                       const struct traced_call *call, int64_t end)
{
    struct sync_call *waiting = mpi_waits_call(search, call);

    if (posting && waiting)
        side_complete(&posting->side, true, waiting, end);
    settle(search, epochs, posting);
}

/* Libraries differ in whether the start or the complete waits for the posts. */
static void start(struct search *search, struct epochs *epochs, const struct traced_call *call)
{
    struct sync_call *waiting = mpi_waits_call(search, call);
    struct posting *posting;

    epochs->has_lost_count |= epochs->awaited_posts.count != 0;
    VEC_FOR_EACH (target, &epochs->targets)
        if (waiting && (posting = post(search, call, true, target, TAG_OF_POST))) {
            posting->side.extra = sync_call_expect(waiting);
            search_check(search, vec_push(&epochs->awaited_posts, posting));
        }
}

static void end_call(struct search *search, struct epochs *epochs, const struct traced_call *call,
                     int64_t time)
{
    unsigned operation = call->definition->operation;

    epochs->has_lost_count |= call_has(call, MPI_FIELD_ERROR);
    if (operation == MPI_OP_WIN_START) {
        start(search, epochs, call);
    } else if (operation == MPI_OP_WIN_COMPLETE) {
        VEC_FOR_EACH (posting, &epochs->awaited_posts)
            receive_in(search, epochs, posting, call, time);
        epochs->awaited_posts.count = 0;
    } else if (operation == MPI_OP_WIN_WAIT && !call_has(call, MPI_FIELD_COUNT)) {
        VEC_FOR_EACH (origin, &epochs->origins)
            receive_in(search, epochs, post(search, call, true, origin, TAG_OF_COMPLETE), call,
                       time);
        epochs->origins.count = 0;
    }
}

/* Null when out of memory. */
static struct epochs *find_epochs(struct search *search, const struct traced_call *call)
{
    uint64_t key =
        key_with(key_with(0, search->current->rank->index), call->values[MPI_FIELD_WINDOW].u);
    struct epochs *epochs = table_get(&search->windows->epochs, key);

    search_check(search,
                 epochs || (epochs = table_add(&search->windows->epochs, key, sizeof *epochs)));
    return epochs;
}

void window_epochs_take_count(struct search *search, const struct traced_call *call)
{
    struct epochs *epochs = find_epochs(search, call);
    bool is_origin = call->values[MPI_FIELD_OPERATION].i == MPI_OP_WIN_START;
    struct earlier_calls calls = {.comm =
                                      (int64_t)(call->values[MPI_FIELD_WINDOW].u | WINDOW_CHANNELS),
                                  .peer = call_number(call, MPI_FIELD_PEER, MPI_COUNT_ANY),
                                  .count = call_number(call, MPI_FIELD_COUNT, 0)};

    if (!epochs || (epochs->has_lost_count |= calls.count < 0) || calls.peer < 0)
        return;
    for (calls.tag = TAG_OF_POST; calls.tag <= TAG_OF_COMPLETE; calls.tag++) {
        calls.is_receive = is_origin == (calls.tag == TAG_OF_POST);
        counts_post(&search->rounds.messages.channels, search->current->rank, calls);
    }
}

void window_epochs_take(struct search *search, const litl_event_t *event,
                        const struct traced_call *call)
{
    unsigned operation = call->definition->operation;
    struct epochs *epochs = find_epochs(search, call);

    if (!epochs)
        return;
    if (event->kind == LITL_KIND_END) {
        end_call(search, epochs, call, event->time);
    } else if (operation == MPI_OP_WIN_START) {
        read_group(search, epochs, &epochs->targets, call);
    } else if (operation == MPI_OP_WIN_POST) {
        read_group(search, epochs, &epochs->origins, call);
        VEC_FOR_EACH (origin, &epochs->origins)
            settle(search, epochs, post(search, call, false, origin, TAG_OF_POST));
    } else if (operation == MPI_OP_WIN_COMPLETE) {
        VEC_FOR_EACH (target, &epochs->targets)
            settle(search, epochs, post(search, call, false, target, TAG_OF_COMPLETE));
        epochs->targets.count = 0;
    }
}

void window_epochs_take_message(struct search *search, const struct message *message)
{
    const struct message_side *receive = message->receive;

    if (message->status > MESSAGE_RACED || message->is_receive_elsewhere || !receive->own)
        return;
    const struct call_mark *sent = &message->send->marks.posted;
    struct sync_call *call = receive->own, *started = receive->extra;

    if (started && sent->start <= started->end)
        call = started;
    else if (started && sent->start > receive->marks.completed_time)
        return;
    sync_call_depend(search, call, sent);
    if (strcmp(call->definition->name, "MPI_Win_test") != 0)
        sync_call_wait(call, started ? WAIT_LATE_POST : WAIT_EARLY_WAIT, arrival_of(sent));
}

static void free_epochs(void *value)
{
    struct epochs *epochs = value;

    free(epochs->origins.items);
    free(epochs->targets.items);
    free(epochs->awaited_posts.items);
    free(epochs);
}

void window_epochs_free(struct windows *windows)
{
    table_free(&windows->epochs, free_epochs);
}
