/* Reads a trace set rank by rank, and says what the result lacks. */
#include "config.h"

#include "analysis/regions/regions.h"

#include "analysis/common/process_ends.h"
#include "analysis/filter/known_gaps.h"
#include "analysis/regions/combine.h"
#include "read/gaps.h"
#include "read/roles.h"

/* By rank, and those with none last. */
static int compare_processes(const void *a, const void *b)
{
    const struct process *first = *(struct process *const *)a,
                         *second = *(struct process *const *)b;

    return first->info.rank != second->info.rank
               ? COMPARE((uint64_t)first->info.rank, (uint64_t)second->info.rank)
               : COMPARE(first->index, second->index);
}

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

static void add_rank(struct region_combiner *combiner, struct tally *tally,
                     const struct process *process, bool has_ranks)
{
    struct region_profile *profile = combiner->profile;
    const struct rank_profile rank = {process,
                                      .is_compared = process->info.rank >= 0 || !has_ranks};

    add_counts(&profile->counts, &tally->counts);
    profile->start = MIN(profile->start, tally->first_time);
    profile->end = MAX(profile->end, tally->last_time);
    /* A process with nothing to show, such as a shell, is no peer of the others. */
    if (calls_check(profile->calls, !tally->has_failed) &&
        (process->info.rank >= 0 || tally->counts.threads || tally->cpu.totals.count) &&
        calls_check(profile->calls, vec_push(&profile->ranks, rank)))
        regions_combine_rank(combiner, tally);
}

static void count_ending(struct profile_counts *counts, const struct process *process,
                         struct process_end end)
{
    counts->killed += process->info.signal && !gaps_is_routine_death(process);
    counts->unfinished += end.is_missing && !process->info.signal;
    counts->running += process->info.ending == LITL_ENDING_RUNNING;
}

static void read_ranks(struct region_profile *profile, struct process **processes, size_t count,
                       const struct process_end *ends)
{
    struct region_combiner combiner = {.profile = profile};
    const char *heap = roles_find_heap(profile->input, NULL);
    struct tally *tally = malloc(sizeof *tally);
    struct selection range;
    uint64_t done = 0, total = 0;

    for (size_t i = 0; i < count; i++)
        total += processes[i]->event_count;
    selection_init(&range, profile->filter, profile->input, false);
    range.cursor.wants_recorder_events = range.cursor.has_few_streams = true;
    range.cursor.takes_damage_as_loss = true;
    for (size_t i = 0;
         i < count && calls_check(profile->calls, tally) && !profile->calls->has_failed;) {
        const struct process *first = processes[i];

        *tally = (struct tally){profile->detail, profile->watcher, .first_time = INT64_MAX,
                                .last_time = INT64_MIN};
        do {
            report_progress(&profile->input->report, "reading", done, total);
            struct process *process = processes[i++];

            done += process->event_count;
            count_ending(&profile->counts, process, ends[process->index]);
            tally_process(tally, process, ends[process->index].time, &range, heap);
        } while (i < count && first->info.rank >= 0 && processes[i]->info.rank == first->info.rank);
        add_rank(&combiner, tally, first, processes[0]->info.rank >= 0);
        tally_free(tally);
    }
    report_progress(&profile->input->report, NULL, 0, 0);
    regions_combine_finish(&combiner);
    cursor_free(&range.cursor);
    free(tally);
    profile->start = MAX(profile->start, range.from);
    profile->end = MAX(MIN(profile->end, range.last + (range.last < INT64_MAX)), profile->start);
}

bool regions_read(struct region_profile *profile)
{
    struct process **processes = array_alloc(profile->input->processes.count, sizeof(void *));
    struct process_end *ends = processes ? process_ends_find(profile->input) : NULL;
    size_t count = 0;

    if (!ends) {
        free(processes);
        return false;
    }
    VEC_FOR_EACH (process, &profile->input->processes)
        if (filter_wants_process(profile->filter, process))
            processes[count++] = process;
    qsort(processes, count, sizeof(void *), compare_processes);
    profile->start = INT64_MAX;
    profile->end = INT64_MIN;
    read_ranks(profile, processes, count, ends);
    free(ends);
    free(processes);
    return !profile->calls->has_failed;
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
