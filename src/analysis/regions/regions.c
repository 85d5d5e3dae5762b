/* Adds a trace set's processes up rank by rank, and says what the result lacks. */
#include "config.h"

#include "analysis/regions/regions.h"

#include "analysis/common/process_ends.h"
#include "analysis/filter/known_gaps.h"
#include "analysis/filter/summary_scope.h"
#include "analysis/regions/combine.h"
#include "analysis/regions/read_thread.h"
#include "analysis/regions/tally_wire.h"
#include "format/pthread_events.h"
#include "read/gaps.h"
#include "read/roles.h"

struct profile_reading {
    struct region_profile *profile;
    struct process_end *ends;
    const char *heap;
    bool has_ranks;
    /* A place keeps the offset at which it was first met, so worker 0's share must not be named in
     * the profile's own calls before its turn. */
    struct calls calls_of_share;
    struct region_combiner combiners[REGION_SOURCES];
    const struct process *open_rank; /* the first process of the one that the combiners have */
};

static void add_counts(struct profile_counts *sum, const struct profile_counts *part)
{
    sum->events += part->events;
    sum->threads += part->threads;
    sum->coded += part->coded;
    sum->flush_time += part->flush_time;
    sum->shortest_gap = shorter_gap(sum->shortest_gap, part->shortest_gap);
    sum->unended += part->unended;
    sum->unbegun += part->unbegun;
    sum->interrupted += part->interrupted;
    sum->paused_time += part->paused_time;
    sum->mpi_pauses += part->mpi_pauses;
    sum->cut_paths += part->cut_paths;
}

/* A pause is found by reading all threads, and a join says how long another thread lasts. */
static bool may_split(void *context, const struct process *process)
{
    const struct region_watcher *watcher = ((struct profile_reading *)context)->profile->watcher;

    for (size_t i = 0; i < process->definitions.capacity; i++) {
        const struct definition *definition = process->definitions.slots[i].value;

        if (definition && definition->tracer == TRACER_PTHREAD &&
            definition->operation == PTHREAD_OP_JOIN)
            return false;
    }
    return !process->kept.is_summary &&
           !(process->roles & (1u << ROLE_PAUSED | 1u << ROLE_RESUMED)) &&
           (!watcher || process->threads.count <= watcher->most_threads);
}

static bool read_tally(void *context, void *part, const struct process_task *task,
                       struct selection *range)
{
    const struct profile_reading *reading = context;
    struct tally *tally = part;

    tally->detail = reading->profile->detail;
    tally->watcher = reading->profile->watcher;
    if (tally->watcher && !(tally->listener = tally->watcher->open(tally->watcher->context)))
        return false;
    if (task->process->kept.is_summary)
        tally_read_summary(tally, task->process, range);
    else
        tally_read(tally, task, reading->ends[task->process->index].time, range, reading->heap);
    return !tally->has_failed;
}

static bool name_tally(void *context, void *part)
{
    struct profile_reading *reading = context;
    const struct region_profile *profile = reading->profile;
    struct tally *tally = part;

    return tally_name(tally, profile->input->workers ? &reading->calls_of_share : profile->calls) &&
           (!tally->watcher || tally->watcher->collect(tally->listener));
}

static void pack_tally(void *context, const void *part, struct wire *wire)
{
    (void)context;
    tally_pack(part, wire);
}

static bool unpack_tally(void *context, void *part, struct wire *wire)
{
    return tally_unpack(part, wire, ((struct profile_reading *)context)->profile->calls);
}

static void free_tally(void *context, void *part)
{
    (void)context;
    tally_free(part);
}

static void close_rank(struct profile_reading *reading)
{
    struct region_profile *profile = reading->profile;

    if (!reading->open_rank)
        return;
    const struct rank_profile *rank = &profile->ranks.items[profile->ranks.count - 1];
    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        regions_combine_end_rank(&reading->combiners[source]);
    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        profile->time[activity] += rank->time[activity];
    profile->compared_count += rank->is_compared;
    reading->open_rank = NULL;
}

static bool combine_tally(void *context, void *part, struct process *process)
{
    struct profile_reading *reading = context;
    struct region_profile *profile = reading->profile;
    const struct process *open = reading->open_rank;
    struct tally *tally = part;
    int64_t rank = process->info.rank;

    add_counts(&profile->counts, &tally->counts);
    profile->start = MIN(profile->start, tally->first_time);
    profile->end = MAX(profile->end, tally->last_time);
    /* A process with nothing to show, such as a shell, is no peer of the others. */
    if (rank < 0 && !tally->counts.threads && !tally->cpu.totals.count)
        return true;
    if (open != process && (!open || rank < 0 || open->info.rank != rank)) {
        close_rank(reading);
        if (!vec_push(
                &profile->ranks,
                (struct rank_profile){process, .is_compared = rank >= 0 || !reading->has_ranks}))
            return false;
        reading->open_rank = process;
    }
    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        regions_combine(&reading->combiners[source], tally);
    return !profile->calls->has_failed;
}

static void count_endings(struct profile_reading *reading)
{
    struct profile_counts *counts = &reading->profile->counts;

    VEC_FOR_EACH (process, &reading->profile->input->processes) {
        if (!filter_wants_process(reading->profile->filter, process))
            continue;
        counts->killed += process->info.signal && !gaps_is_routine_death(process);
        counts->unfinished += reading->ends[process->index].is_missing && !process->info.signal;
        counts->gone_on += process->kept.has_until;
        counts->running += process->info.ending == LITL_ENDING_RUNNING && !process->kept.has_until;
        reading->has_ranks |= process->info.rank >= 0;
    }
}

static void finish_profile(struct profile_reading *reading)
{
    struct region_profile *profile = reading->profile;
    struct selection range;

    close_rank(reading);
    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        regions_combine_finish(&reading->combiners[source]);
    VEC_FOR_EACH (region, &profile->tables[FROM_SPANS].list)
        profile->tracers |= 1u << region->tracer;
    selection_init(&range, profile->filter, profile->input, false);
    profile->start = MAX(profile->start, range.from);
    profile->end = MAX(MIN(profile->end, range.last + (range.last < INT64_MAX)), profile->start);
}

bool regions_read(struct region_profile *profile)
{
    struct workers *workers = profile->input->workers;
    struct profile_reading reading = {
        profile, process_ends_find(profile->input), roles_find_heap(profile->input, NULL),
        .combiners = {{profile, .source = FROM_SPANS}, {profile, .source = FROM_SAMPLES}}};

    reading.calls_of_share =
        (struct calls){profile->calls->skips, profile->calls->keeps_usual_wrappers,
                       .by_function = profile->calls->by_function};
    profile->start = INT64_MAX;
    profile->end = INT64_MIN;
    if (reading.ends)
        count_endings(&reading);
    bool has_memory = per_process_run(
        &(struct per_process){profile->input, profile->filter, &reading, sizeof(struct tally),
                              .is_by_rank = true, .may_split = may_split, .read = read_tally,
                              .prepare = name_tally, .pack = pack_tally, .unpack = unpack_tally,
                              .combine = combine_tally, .free_part = free_tally},
        reading.ends);
    finish_profile(&reading);
    free(reading.ends);
    reading.calls_of_share.skips.items = NULL;
    calls_free(&reading.calls_of_share);
    if (has_memory && workers)
        has_memory = wire_broadcast(workers, profile->time, sizeof profile->time, true) &&
                     wire_broadcast(workers, &profile->tracers, sizeof profile->tracers, true);
    return calls_check(profile->calls, has_memory) && !profile->calls->has_failed;
}

bool regions_add_up(struct region_profile *profile, struct tally *const *tallies)
{
    struct profile_reading reading = {
        profile, .combiners = {{profile, .source = FROM_SPANS}, {profile, .source = FROM_SAMPLES}}};
    size_t count = 0;
    struct process **processes = per_process_list(profile->input, profile->filter, true, &count);
    bool has_memory = processes;

    profile->start = INT64_MAX;
    profile->end = INT64_MIN;
    reading.has_ranks = processes && count && processes[0]->info.rank >= 0;
    for (size_t i = 0; has_memory && i < count; i++) {
        struct tally *tally = tallies[processes[i]->index];

        has_memory =
            !tally || (name_tally(&reading, tally) && combine_tally(&reading, tally, processes[i]));
    }
    finish_profile(&reading);
    free(processes);
    return has_memory && !profile->calls->has_failed;
}

void regions_free(struct region_profile *profile)
{
    for (enum region_source source = 0; source < REGION_SOURCES; source++) {
        struct region_table *table = &profile->tables[source];

        VEC_FOR_EACH (region, &table->list)
            durations_free(&region->durations);
        VEC_FOR_EACH (rank, &profile->ranks)
            free(rank.regions[source].items);
        VEC_FOR_EACH (path, &table->paths)
            durations_free(&path.durations);
        free(table->list.items);
        free(table->paths.items);
        table_free(&table->by_name, free);
        table_free(&table->children, NULL);
    }
    free(profile->ranks.items);
}

static void note_unended(const struct region_profile *profile, struct notes *notes)
{
    const struct profile_counts *counts = &profile->counts;
    uint64_t open = counts->unended - counts->interrupted;
    const struct region *most = NULL;

    VEC_FOR_EACH (region, &profile->tables[FROM_SPANS].list)
        if (region->unended > (most ? most->unended : 0))
            most = region;
    if (most && open)
        notes_add(notes, "%s span%s never ended, and count%s up to the end of the trace%s%.200s%s.",
                  COUNT(open), PLURAL(open), open == 1 ? "s" : "",
                  counts->interrupted ? ""
                  : open == 1         ? " ("
                                      : " (such as ",
                  counts->interrupted ? "" : most->name, counts->interrupted ? "" : ")");
    if (counts->interrupted)
        notes_add(notes, "%s span%s lost the end to a pause or a loss, and count%s up to that.",
                  COUNT(counts->interrupted), PLURAL(counts->interrupted),
                  counts->interrupted == 1 ? "s" : "");
    if (counts->unbegun)
        notes_add(notes,
                  "%s end%s had no begin: the time of such a span counts for what is around it.",
                  COUNT(counts->unbegun), PLURAL(counts->unbegun));
}

static void note_endings(const struct region_profile *profile, struct notes *notes)
{
    uint64_t running = profile->counts.running;
    uint64_t stopped = profile->counts.killed + profile->counts.unfinished;

    VEC_FOR_EACH (process, &profile->input->processes)
        if (filter_wants_process(profile->filter, process) &&
            gaps_clock_order(process) == CLOCK_CANNOT_ORDER)
            notes_add(notes, "the program chose a clock that does not measure time that passes, so "
                             "waiting is left out.");
    if (running)
        notes_add(notes, "%s process%s still running.", COUNT(running),
                  running == 1 ? " is" : "es are");
    if (stopped)
        notes_add(notes, "%s process%s killed or did not finish.", COUNT(stopped),
                  stopped == 1 ? " was" : "es were");
}

unsigned regions_note_gaps(const struct region_profile *profile, struct notes *notes)
{
    const struct profile_counts *counts = &profile->counts;
    unsigned gaps =
        known_gaps(profile->input, profile->filter, GAPS_OF_CALLS,
                   "some calls are missing, and their time counts for what is around them", notes);

    note_endings(profile, notes);
    summary_note_end(profile->input, profile->filter, notes);
    note_unended(profile, notes);
    if (counts->paused_time)
        notes_add(notes, "recording was paused for %s%s, which is left out of every time.",
                  TIME(counts->paused_time), profile->ranks.count > 1 ? " over all processes" : "");
    if (counts->mpi_pauses)
        notes_add(notes, "MPI_Pcontrol paused the tracing of MPI: its calls in that time count for "
                         "what is around them.");
    if (counts->cut_paths)
        notes_add(notes,
                  "some paths lack callers: they have over %d levels, or there are too many.",
                  PATH_DEPTH_MAX);
    return gaps | (counts->paused_time || counts->mpi_pauses ? 1u << GAP_PAUSE : 0) |
           (counts->unended || counts->unbegun ? 1u << GAP_SPANS : 0);
}
