/* Shares out the processes, paces the rounds, and tells all workers of ranks that lack calls. */
#include "config.h"

#include "analysis/waits/rounds.h"

#include "analysis/common/arrays.h"
#include "analysis/messages/remote.h"
#include "analysis/waits/stretches.h"
#include "base/counter.h"

/* A round has a part of the set's budget in events, 32,768 as a rule, which stay in the cache; and
 * this many at least for each process. */
#define BUDGET_PER_EVENT 3072
#define PROCESS_EVENTS_LEAST 512

#define STREAMS_CACHED 16

struct rank_record {
    uint32_t type, rank, flags;
};

static size_t round_events(const struct trace_set *set)
{
    return MAX(trace_set_budget(set) / BUDGET_PER_EVENT,
               set->processes.count * (set->budget ? 1 : PROCESS_EVENTS_LEAST));
}

int rounds_run(struct trace_set *set, int (*work)(struct workers *workers, void *context),
               void *context)
{
    uint64_t events = 0;

    if (set->workers)
        return work(set->workers, context);
    VEC_FOR_EACH (process, &set->processes)
        events += process->event_count;
    /* A thread needs some of each round to pay for its exchanges. */
    uint64_t least = trace_set_budget(set) / BUDGET_PER_EVENT / 8 + 1;
    uint64_t useful = MIN(events / 4, round_events(set)) / least;
    return workers_run_threads((unsigned)MIN(MIN(set->jobs, set->processes.count), useful), work,
                               context, &set->report);
}

bool rounds_deliver(struct rounds *rounds)
{
    int64_t start = clock_now();

    rounds->has_failed |= rounds->messages.channels.has_failed;
    int result = workers_exchange(
        rounds->workers, rounds->has_failed ? report_no_memory(rounds->workers->report) : 0);
    rounds->exchange_ns += ns_between(start, clock_now());
    return !result;
}

uint64_t rounds_busy_ns(const struct rounds *rounds)
{
    return (uint64_t)clock_now() - rounds->exchange_ns;
}

static bool find_ranks(struct rounds *rounds)
{
    struct workers *workers = rounds->workers;
    struct ranks *ranks = &rounds->messages.ranks;
    rank_findings_t findings = {0};

    rounds->has_failed |= !ranks_scan(&findings, rounds->set, NULL, rounds->first, rounds->end);
    rounds_put_for_all(rounds, findings.items, findings.count * sizeof *findings.items);
    findings.count = 0;
    bool is_fine = rounds_deliver(rounds);
    for (unsigned i = 0; is_fine && i < workers->count; i++)
        for (struct rank_finding found; packet_take(&workers->from[i], &found, sizeof found);)
            rounds->has_failed |= !vec_push(&findings, found);
    rounds->has_failed |= !ranks_arrange(ranks, rounds->set, &findings) ||
                          !(rounds->rank_flags = array_alloc(ranks->list.count, 1)) ||
                          !(rounds->is_out = array_alloc(ranks->list.count, sizeof(bool)));
    for (size_t i = 0; i < ranks->list.count; i++)
        ranks->list.items[i].worker = workers_owner(workers, ranks->list.items[i].process->index,
                                                    rounds->set->processes.count);
    free(findings.items);
    return is_fine;
}

bool rounds_open(struct rounds *rounds, message_fn *function)
{
    struct workers *workers = rounds->workers;
    struct messages *messages = &rounds->messages;
    size_t count = rounds->set->processes.count;

    messages->channels =
        (struct channels){&messages->ranks, function, rounds->context, .workers = workers};
    messages->decoder = mpi_decoder();
    rounds->first = workers_first(workers, workers->index, count);
    rounds->end = workers_first(workers, workers->index + 1, count);
    rounds->events = round_events(rounds->set);
    rounds->reading.report = &rounds->report;
    rounds->reading.has_long_turns = rounds->set->stream_count <= 4 * count;
    /* Large windows cost less for each event, while all of them fit in the cache. */
    rounds->reading.has_few_streams = rounds->set->stream_count <= STREAMS_CACHED;
    rounds->now = INT64_MIN;
    if (!find_ranks(rounds))
        return false;
    rounds->has_failed |=
        !(rounds->readings = array_alloc(rounds->end - rounds->first, sizeof *rounds->readings));
    for (size_t i = rounds->first; !rounds->has_failed && i < rounds->end; i++) {
        const struct process *process = rounds->set->processes.items[i];
        struct process_reading *reading = &rounds->readings[i - rounds->first];

        reading->cursor.shared_context = &rounds->reading;
        reading->rank = ranks_of_process(&messages->ranks, process);
        reading->next_time = INT64_MIN;
        reading->left = 1;
        /* A cut also has the later ends of its open calls, but not the partners that they waited
         * for. */
        reading->cursor.has_last = process->kept.has_until;
        reading->cursor.last = process->info.kept_until - (process->info.kept_until > INT64_MIN);
        report_log_attach(&reading->log, &rounds->report, workers->report);
        VEC_FOR_EACH (thread, &process->threads)
            rounds->has_failed |= !cursor_add(&reading->cursor, thread, INT64_MIN, false);
    }
    return rounds_deliver(rounds);
}

static void take_rank(struct rounds *rounds, struct packet *packet)
{
    TAKE_RECORD(packet, struct rank_record, record);
    struct mpi_rank *rank = &rounds->messages.ranks.list.items[record.rank];

    rounds->rank_flags[record.rank] = (uint8_t)record.flags;
    rounds->rank_changes++;
    rounds->has_cut_ranks |= rank->is_cut = record.flags & RANK_CUT;
    rank->was_paused = record.flags & RANK_PAUSED;
}

static void take_progress(struct round_progress *all, struct packet *packet)
{
    TAKE_RECORD(packet, struct round_progress, one);

    all->has_events |= one.has_events;
    all->is_capped |= one.is_capped;
    all->was_paused |= one.was_paused;
    all->next_time = MIN(all->next_time, one.next_time);
    all->taken += one.taken;
}

bool rounds_exchange(struct rounds *rounds)
{
    if (!rounds_deliver(rounds))
        return false;
    for (unsigned i = 0; i < rounds->workers->count; i++) {
        struct packet *packet = &rounds->workers->from[i];

        for (uint32_t type; !rounds->has_failed && (type = record_type(packet));)
            if (type >= RECORD_OF_CALLER)
                rounds->take_record(rounds->context, packet, i);
            else if (type == RECORD_OF_SEND)
                remote_take_send(&rounds->messages.channels, packet);
            else if (type == RECORD_OF_ANSWER)
                remote_take_answer(&rounds->messages.channels, packet);
            else if (type == RECORD_OF_RANK)
                take_rank(rounds, packet);
            else
                take_progress(&rounds->progress, packet);
    }
    return !rounds->has_failed || rounds_deliver(rounds);
}

static void put_ranks(struct rounds *rounds)
{
    for (size_t i = 0; i < rounds->end - rounds->first; i++) {
        const struct mpi_rank *rank = rounds->readings[i].rank;

        if (!rank)
            continue;
        struct rank_record record = {RECORD_OF_RANK, rank->index,
                                     rank->is_cut * RANK_CUT | rank->was_paused * RANK_PAUSED |
                                         rounds->is_out[rank->index] * RANK_OUT |
                                         rounds->readings[i].is_over * RANK_OVER};
        if (record.flags != rounds->rank_flags[rank->index])
            rounds_put_for_all(rounds, &record, sizeof record);
    }
}

bool rounds_match(struct rounds *rounds, void (*between)(void *context))
{
    struct ranks *ranks = &rounds->messages.ranks;

    if (!rounds->has_failed)
        put_ranks(rounds);
    if (!rounds_exchange(rounds))
        return false;
    if (rounds->has_cut_ranks) {
        for (size_t i = 0; i < ranks->list.count; i++)
            ranks->list.items[i].is_known_cut = ranks->list.items[i].is_cut;
        remote_drain_all(&rounds->messages.channels);
    }
    if (rounds->is_last)
        channels_finish(&rounds->messages.channels);
    if (between)
        between(rounds->context);
    return rounds_exchange(rounds);
}

bool rounds_agree(struct rounds *rounds)
{
    struct round_progress own = {RECORD_OF_PROGRESS, .was_paused = rounds->was_paused,
                                 .next_time = INT64_MAX, .taken = rounds->taken};
    const struct round_progress *all = &rounds->progress;

    for (size_t i = 0; i < rounds->end - rounds->first; i++)
        if (!rounds->readings[i].is_over) {
            own.has_events = true;
            own.is_capped |= !rounds->readings[i].left;
            own.next_time = MIN(own.next_time, rounds->readings[i].next_time);
        }
    rounds_put_for_all(rounds, &own, sizeof own);
    rounds->progress = (struct round_progress){.next_time = INT64_MAX};
    if (!rounds_exchange(rounds))
        return false;
    double width = all->is_capped ? (double)ns_between(rounds->now, all->next_time)
                                  : (double)rounds->width * (double)rounds->events /
                                        (double)MAX(all->taken, rounds->events / 16 + 1);
    rounds->width = (uint64_t)MIN(width, 1e18) + 1;
    rounds->now = all->next_time;
    rounds->was_paused = all->was_paused;
    rounds->is_last = !all->has_events;
    return true;
}

bool rounds_read_all(struct rounds *rounds)
{
    while (!rounds->is_last) {
        if (!rounds_agree(rounds))
            return false;
        rounds_read(rounds);
        if (!rounds_match(rounds, NULL))
            return false;
    }
    return true;
}

bool rounds_end(struct rounds *rounds)
{
    for (size_t i = 0; i < rounds->end - rounds->first; i++)
        rounds->has_failed |=
            report_log_replay(&rounds->readings[i].log, rounds->workers->report, 0) != 0;
    return rounds_exchange(rounds);
}

void rounds_free(struct rounds *rounds)
{
    for (size_t i = 0; rounds->readings && i < rounds->end - rounds->first; i++) {
        cursor_free(&rounds->readings[i].cursor);
        free(rounds->readings[i].log.bytes.items);
    }
    read_context_free(&rounds->reading);
    messages_free(&rounds->messages);
    free(rounds->readings);
    free(rounds->rank_flags);
    free(rounds->is_out);
}
