/* Adds the threads of a summary to a tally, as if their events had been read. */
#include "config.h"

#include "analysis/filter/summary_scope.h"
#include "analysis/regions/tally.h"

#define PATH_TABLES \
    (TOTALS_BIT(REGIONS) | TOTALS_BIT(PATHS) | TOTALS_BIT(DURATIONS) | TOTALS_BIT(OPEN_SPANS))

struct stored_path {
    struct region_tally *region; /* null in the root */
    uint32_t parent, depth;
    size_t stored_region;
    uint32_t number; /* in the tally, if that has paths */
    uint64_t time, allocated, shortest, longest;
};

/* The lists are those of the thread that the rows are of. */
struct summary_reading {
    struct totals_reader reader;
    struct tally *tally;
    bool wants_thread;
    VEC(struct region_tally *) regions;
    VEC(struct stored_path) paths;
};

static bool is_inside_namesake(const struct stored_path *paths, const struct stored_path *path)
{
    bool is_inside = false;

    for (const struct stored_path *at = &paths[path->parent]; at->region; at = &paths[at->parent]) {
        if (at->stored_region == path->stored_region)
            return false;
        is_inside |= at->region == path->region;
    }
    return is_inside;
}

/* Functions get their names only now, and two of one name, such as a C++ class's destructors, are
 * one region. Its inclusive figures must not count one inside the other again. */
static void end_thread(struct summary_reading *reading)
{
    struct stored_path *paths = reading->paths.items;

    for (size_t i = reading->paths.count; i-- > 1;) {
        paths[paths[i].parent].time += paths[i].time;
        paths[paths[i].parent].allocated += paths[i].allocated;
        if (paths[i].region->tracer == TRACER_FUNCTIONS && is_inside_namesake(paths, &paths[i])) {
            paths[i].region->totals.inclusive -= paths[i].time;
            paths[i].region->totals.allocated -= paths[i].allocated;
        }
    }
    reading->paths.count = reading->regions.count = 0;
}

static void begin_thread(struct summary_reading *reading, const struct filter *filter,
                         const uint64_t *row)
{
    struct tally *tally = reading->tally;
    struct profile_counts *counts = &tally->counts;
    const struct process *process = reading->reader.process;
    const struct thread *joiner = table_get(&process->thread_numbers, row[THREAD_ROW_JOINER]);
    const uint64_t *ending =
        row +
        (joiner && !filter_wants_thread(filter, joiner) ? THREAD_ROW_ALONE : THREAD_ROW_JOINED);

    tally->has_failed |=
        !vec_push(&reading->paths, (struct stored_path){0}) ||
        (tally->detail && !tally->paths.count && !vec_push(&tally->paths, (struct path_tally){0}));
    tally->first_time = MIN(tally->first_time, totals_time(process, row[THREAD_ROW_START]));
    tally->last_time = MAX(tally->last_time, totals_time(process, ending[ENDING_TIME]));
    tally->outside += ending[ENDING_OUTSIDE];
    tally->idle += ending[ENDING_IDLE];
    counts->threads += ending[ENDING_WITH_SPANS];
    counts->shortest_gap = shorter_gap(counts->shortest_gap, row[THREAD_ROW_SHORTEST_GAP]);
    counts->unbegun += process->kept.is_attached ? 0 : row[THREAD_ROW_UNBEGUN];
    counts->interrupted += row[THREAD_ROW_INTERRUPTED];
    counts->mpi_pauses += row[THREAD_ROW_MPI_PAUSES];
    counts->cut_paths += tally->detail ? row[THREAD_ROW_CUT_PATHS] : 0;
}

/* These four give false for a row that makes no sense. */
static bool add_region(struct summary_reading *reading, const uint64_t *row)
{
    struct tally *tally = reading->tally;
    const struct definition *definition =
        table_get(&reading->reader.process->definitions, row[REGIONS_DEFINITION]);
    struct region_tally *region = definition ? tally_region_of(tally, definition) : NULL;

    if (!definition || (tally->has_failed |= !region || !vec_push(&reading->regions, region)))
        return definition;
    region->totals.inclusive += row[REGIONS_INCLUSIVE];
    region->totals.allocated += row[REGIONS_ALLOCATED];
    region->unended += row[REGIONS_UNENDED];
    tally->counts.unended += row[REGIONS_UNENDED];
    return true;
}

static bool add_path(struct summary_reading *reading, const uint64_t *row)
{
    struct tally *tally = reading->tally;

    if (row[PATHS_PARENT] >= reading->paths.count || row[PATHS_REGION] >= reading->regions.count ||
        reading->paths.items[row[PATHS_PARENT]].depth == PATH_DEPTH_MAX ||
        row[PATHS_SHORTEST] > row[PATHS_LONGEST] || row[PATHS_LONGEST] > INT64_MAX)
        return false;
    const struct stored_path parent = reading->paths.items[row[PATHS_PARENT]];
    struct stored_path path = {reading->regions.items[row[PATHS_REGION]],
                               (uint32_t)row[PATHS_PARENT],
                               parent.depth + 1,
                               (size_t)row[PATHS_REGION],
                               0,
                               row[PATHS_EXCLUSIVE],
                               row[PATHS_ALLOCATED],
                               row[PATHS_SHORTEST],
                               row[PATHS_LONGEST]};
    const struct region_call *call =
        tally->detail
            ? tally_call(tally, path.region, reading->reader.process, (uint32_t)row[PATHS_STACK])
            : NULL;

    path.region->totals.calls += row[PATHS_CALLS];
    path.region->totals.exclusive += path.time;
    if (call && (path.number = tally_path(tally, parent.number, call))) {
        struct path_tally *sum = &tally->paths.items[path.number];

        sum->calls += row[PATHS_CALLS];
        sum->exclusive += path.time;
        sum->allocated += path.allocated;
        sum->lead_in += row[PATHS_LEAD_IN];
    }
    tally->has_failed |= !vec_push(&reading->paths, path);
    return true;
}

static const struct stored_path *find_path(const struct summary_reading *reading, uint64_t number)
{
    return number && number < reading->paths.count ? &reading->paths.items[number] : NULL;
}

static void fill_bucket(struct tally *tally, struct durations *durations,
                        const struct stored_path *path, const uint64_t *row)
{
    if (!(tally->has_failed |= !durations_widen(durations, path->shortest, path->longest)))
        durations->buckets[row[DURATIONS_BUCKET] - durations->first] += row[DURATIONS_COUNT];
}

static bool add_durations(struct summary_reading *reading, const uint64_t *row)
{
    struct tally *tally = reading->tally;
    const struct stored_path *path = find_path(reading, row[DURATIONS_PATH]);

    if (!path || row[DURATIONS_BUCKET] < durations_bucket(path->shortest) ||
        row[DURATIONS_BUCKET] > durations_bucket(path->longest))
        return false;
    fill_bucket(tally, &path->region->durations, path, row);
    if (tally->detail == DETAIL_PATH_DURATIONS)
        fill_bucket(tally, &tally->paths.items[path->number].durations, path, row);
    return true;
}

static bool add_open_span(struct summary_reading *reading, const uint64_t *row)
{
    struct tally *tally = reading->tally;
    const struct stored_path *path = find_path(reading, row[OPEN_SPANS_PATH]);
    uint64_t calls = row[OPEN_SPANS_CALLS], time = row[OPEN_SPANS_TIME];

    if (!path || time > INT64_MAX)
        return false;
    path->region->totals.calls += calls;
    bool is_unended = !reading->reader.process->kept.has_until;
    path->region->unended += is_unended;
    tally->counts.unended += is_unended;
    tally->has_failed |= calls && !durations_add(&path->region->durations, time, 1);
    if (tally->detail)
        tally_count_path(tally, path->number, calls, !!calls, time);
    return true;
}

static bool add_row(struct summary_reading *reading, const struct filter *filter,
                    const uint64_t *row)
{
    struct profile_counts *counts = &reading->tally->counts;
    enum totals_table table = reading->reader.table;

    if (table == TOTALS_PROCESS) {
        counts->paused_time += row[RUN_PAUSED_TIME];
        counts->flush_time += row[RUN_FLUSH_TIME];
    } else if (table == TOTALS_THREAD) {
        end_thread(reading);
        if ((reading->wants_thread = summary_thread(filter, reading->reader.process, row)))
            begin_thread(reading, filter, row);
    } else if (reading->wants_thread && table == TOTALS_EVENTS) {
        const struct definition *definition =
            table_get(&reading->reader.process->definitions, row[EVENTS_CODE]);

        /* Such an event is within its own pause. */
        counts->events += definition && definition->role == ROLE_PAUSED ? 0 : row[EVENTS_COUNT];
    } else if (reading->wants_thread) {
        return (table == TOTALS_REGIONS     ? add_region
                : table == TOTALS_PATHS     ? add_path
                : table == TOTALS_DURATIONS ? add_durations
                                            : add_open_span)(reading, row);
    }
    return true;
}

void tally_read_summary(struct tally *tally, struct process *process, struct selection *range)
{
    struct summary_reading reading = {
        {process, range->cursor.report,
         .wanted = TOTALS_BIT(PROCESS) | TOTALS_BIT(THREAD) | TOTALS_BIT(EVENTS) | PATH_TABLES},
        .tally = tally};

    tally->first_time = INT64_MAX;
    tally->last_time = INT64_MIN;
    for (const uint64_t *row; !tally->has_failed && (row = totals_next(&reading.reader));)
        if (!add_row(&reading, range->filter, row))
            totals_reject(&reading.reader);
    end_thread(&reading);
    tally->has_failed |=
        !totals_close(&reading.reader) || !cpu_profile_read_summary(&tally->cpu, process, range);
    free(reading.regions.items);
    free(reading.paths.items);
}
