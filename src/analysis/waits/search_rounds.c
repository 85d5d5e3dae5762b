/* What the workers do in each round: agree, replay and sweep, read, and match. */
#include "config.h"

#include "analysis/waits/collectives.h"
#include "analysis/waits/moved_sends.h"
#include "analysis/waits/root_causes.h"
#include "analysis/waits/windows.h"

/* The replay waits for a call's partners over the first number of later calls, and the second more
 * for each thread. Chains are followed back over the third number of waits. */
#define CALLS_AWAITED (1 << 18)
#define CALLS_AWAITED_PER_THREAD 64
#define WAITS_FOLLOWED (1 << 14)

static void take_totals(struct search *search, struct packet *packet, unsigned sender)
{
    TAKE_RECORD(packet, struct search_totals, one);
    struct search_totals *all = &search->agreed;

    all->has_unknown_clocks |= one.has_unknown_clocks;
    all->has_folded_rows |= one.has_folded_rows;
    all->has_gaps |= one.has_gaps;
    all->calls += one.calls;
    all->waits += one.waits;
    all->rows += one.rows;
    all->ns += one.ns;
    all->uncertain_ns += one.uncertain_ns;
    all->stretches += one.stretches;
    all->stretch_ns += one.stretch_ns;
    all->unfollowed_ns += one.unfollowed_ns;
    all->forced += one.forced;
    all->unpaired += one.unpaired;
    all->uncounted += one.uncounted;
    all->raced += one.raced;
    all->partial_collectives += one.partial_collectives;
    all->busy_ns += search->causes->busy_ns[sender] = one.busy_ns;
    all->sweep_ns += one.sweep_ns;
    all->unswept += one.unswept;
    all->unswept_from = MIN(all->unswept_from, one.unswept_from);
    all->unswept_until = MAX(all->unswept_until, one.unswept_until);
    all->unsettled_from = MIN(all->unsettled_from, one.unsettled_from);
}

void search_take_record(void *context, struct packet *packet, unsigned sender)
{
    struct search *search = context;
    uint32_t type = record_type(packet);

    if (type >= RECORD_OF_CALL)
        call_replay_take(search, packet);
    else if (type == RECORD_OF_WAIT)
        root_causes_take(search, packet);
    else if (type >= RECORD_OF_LOCK)
        window_locks_take_record(search, packet);
    else if (type >= RECORD_OF_GROUP)
        collectives_take_records(search, packet, sender);
    else if (type == RECORD_OF_SEND_NEED)
        moved_sends_take_needs(search, packet);
    else if (type == RECORD_OF_MOVED_SEND)
        moved_sends_take(search, packet, sender);
    else
        take_totals(search, packet, sender);
}

static bool agree(struct search *search)
{
    totals_end_batch(search);
    sync_calls_review(search);
    root_causes_review(search);
    rounds_put_for_all(&search->rounds, &search->totals, sizeof search->totals);
    search->agreed = (struct search_totals){
        .unswept_from = INT64_MAX, .unswept_until = INT64_MIN, .unsettled_from = INT64_MAX};
    if (!rounds_agree(&search->rounds))
        return false;
    cause_sample_thin(search);
    return true;
}

/* The latest time between rounds since which a count has grown by `more`. */
static int64_t time_before(const milestones_t *milestones, uint64_t count, uint64_t more)
{
    int64_t time = INT64_MIN;

    VEC_FOR_EACH (milestone, milestones)
        if (count - milestone.count >= more)
            time = milestone.time;
    return time;
}

/* It keeps what time_before needs for up to `most`, in a few dozen steps. */
static void add_milestone(struct search *search, milestones_t *milestones, uint64_t count,
                          uint64_t most)
{
    size_t old = 0;

    if (milestones->count && count - milestones->items[milestones->count - 1].count < most / 32)
        return;
    while (old + 1 < milestones->count && count - milestones->items[old + 1].count >= most)
        old++;
    if (old)
        memmove(milestones->items, milestones->items + old,
                (milestones->count -= old) * sizeof *milestones->items);
    search_check(search, vec_push(milestones, ((struct milestone){count, search->rounds.now})));
}

/* Sweeps and replays what has become known; in the end, everything. */
static bool catch_up(struct search *search, bool is_end)
{
    const struct search_totals *all = &search->agreed;
    struct workers *workers = search->rounds.workers;
    uint64_t awaited = CALLS_AWAITED + (uint64_t)CALLS_AWAITED_PER_THREAD * search->waiter_count;
    int64_t settled = MAX(MIN(all->unsettled_from, search->rounds.now),
                          time_before(&search->wait_milestones, all->waits, WAITS_FOLLOWED));
    int64_t forced = time_before(&search->call_milestones, all->calls, 2 * awaited);

    search->given_up = time_before(&search->call_milestones, all->calls, awaited);
    add_milestone(search, &search->call_milestones, all->calls, 2 * awaited);
    add_milestone(search, &search->wait_milestones, all->waits, WAITS_FOLLOWED);
    root_causes_hand_out(search, is_end ? INT64_MAX : settled);
    for (unsigned i = 0; i < workers->count; i++) {
        struct packet empty = workers->to[i];

        workers->to[i] = search->later[i];
        search->later[i] = empty;
    }
    search->busy_from = rounds_busy_ns(&search->rounds);
    if (!rounds_exchange(&search->rounds))
        return false;
    uint64_t start = rounds_busy_ns(&search->rounds);
    root_causes_sweep(search);
    search->sweep_ns = rounds_busy_ns(&search->rounds) - start;
    return call_replay_run(search, is_end ? INT64_MAX : forced);
}

static void answer(void *search)
{
    collectives_answer(search);
    window_locks_answer(search);
}

bool search_read_all(struct search *search)
{
    struct rounds *rounds = &search->rounds;

    while (!rounds->is_last) {
        if (!agree(search) || !catch_up(search, false))
            return false;
        search->round++;
        rounds_read(rounds);
        if (!rounds->has_failed)
            collectives_ask(search);
        sweep_shares_measure(search, rounds_busy_ns(rounds) - search->busy_from, search->sweep_ns);
        if (!rounds_match(rounds, answer))
            return false;
        collectives_tidy(search);
    }
    mpi_waits_finish(search);
    for (size_t i = 0; i < rounds->end - rounds->first; i++)
        search->totals.has_gaps |= rounds->readings[i].log.bytes.count != 0;
    return rounds_end(rounds);
}

bool search_finish(struct search *search)
{
    VEC_FOR_EACH (waiter, &search->own)
        sync_call_close(search, waiter, search_end_time(search, waiter));
    return agree(search) && catch_up(search, true) && agree(search);
}
