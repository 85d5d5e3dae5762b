/* Turns a summary's totals into what a replay of its events would have left. */
#include "config.h"

#include "analysis/heap/summary_replay.h"

#include "analysis/heap/accounting.h"
#include "format/record.h"
#include "read/totals_reader.h"

_Static_assert(CLASSES == TOTALS_CLASSES, "a row for each");

struct memory_point {
    int64_t time;
    uint64_t live, resident, mapped;
};

static const char *name_of(const struct process *process, uint64_t id, unsigned kind)
{
    const struct definition *definition = table_get(&process->definitions, id);

    return definition && definition->kind == kind ? definition->name : NULL;
}

static bool is_chosen(const struct process_heap *heap, const char *name)
{
    return name && role_names_equal(name, heap->name);
}

/* Within its stretch, the peak is reached only at its own time. */
static void place_peak(struct process_replay *replay, uint64_t peak, int64_t time)
{
    struct memory_point *points = replay->points;
    size_t place = 0;

    for (size_t i = 0; i < replay->point_count; i++) {
        place += points[i].time <= time;
        points[i].live = MIN(points[i].live, peak - (points[i].time <= time));
    }
    memmove(points + place + 1, points + place, (replay->point_count++ - place) * sizeof *points);
    points[place] = place ? points[place - 1] : (struct memory_point){0};
    points[place].time = time;
    points[place].live = peak;
}

static bool load_points(struct process_replay *replay)
{
    const struct process_heap *heap = replay->heap;
    struct process *process = heap->process;
    struct report unheard = {0}; /* the filling tells of damage */
    struct totals_reader reader = {process, &unheard,
                                   .wanted = TOTALS_BIT(PROCESS) | TOTALS_BIT(MEMORY) |
                                             TOTALS_BIT(HEAP) | TOTALS_BIT(LEVELS)};
    struct memory_point *points = replay->points = calloc(TOTALS_POINTS_MAX + 2, sizeof *points);
    struct memory_point last = {0};
    uint64_t start = 0, width = 0, peak = 0;
    int64_t peak_time = 0, first = totals_time(process, (uint64_t)process->earliest);
    size_t level_count = 0;
    bool is_in_heap = false;

    last.time = MAX(totals_time(process, (uint64_t)process->latest), first);
    for (const uint64_t *row; points && process->event_count && (row = totals_next(&reader));)
        if (reader.table == TOTALS_PROCESS) {
            start = row[RUN_FIRST_POINT];
            width = row[RUN_POINT_WIDTH];
            last.resident = row[RUN_RESIDENT];
            last.mapped = row[RUN_MAPPED];
        } else if (reader.table == TOTALS_MEMORY && replay->point_count < TOTALS_POINTS_MAX) {
            int64_t time = totals_time(process, start + replay->point_count * width);
            int64_t least = replay->point_count ? points[replay->point_count - 1].time : first;

            points[replay->point_count++] = (struct memory_point){
                MIN(MAX(time, least), last.time), 0, row[MEMORY_RESIDENT], row[MEMORY_MAPPED]};
        } else if (reader.table == TOTALS_HEAP &&
                   (is_in_heap = is_chosen(
                        heap, name_of(process, row[HEAP_ROW_DEFINITION], DEFINES_HEAP)))) {
            peak = row[HEAP_ROW_PEAK];
            peak_time = MIN(MAX(totals_time(process, row[HEAP_ROW_PEAK_TIME]), first), last.time);
            last.live = MIN(row[HEAP_ROW_LIVE], peak);
        } else if (reader.table == TOTALS_LEVELS && is_in_heap && peak &&
                   level_count < replay->point_count) {
            points[level_count++].live = *row;
        }
    if (points && peak)
        place_peak(replay, peak, peak_time);
    if (points && replay->point_count)
        points[replay->point_count++] = last;
    return totals_close(&reader) && points;
}

static void take_point(struct process_heap *heap, const struct memory_point *point)
{
    const litl_event_t event = {.time = point->time};
    uint64_t change = point->live - heap->live.bytes;

    heap->step++;
    heap->live.bytes = point->live;
    if (!heap->logs_blocks) {
        heap->job.bytes += change;
        heap->rank.bytes += change;
        account_note_peaks(heap, heap->step, point->time);
    } else if (change) {
        process_heap_log(heap, &event, (struct heap_change){.bytes = change});
    }
    if ((change = point->resident - heap->resident))
        process_heap_log(heap, &event,
                         (struct heap_change){.kind = LOGGED_RESIDENT, .bytes = change});
    if ((change = point->mapped - heap->mappings.bytes))
        process_heap_log(heap, &event,
                         (struct heap_change){.kind = LOGGED_MAPPED, .bytes = change});
    heap->resident = point->resident;
    heap->highest_resident = MAX(heap->highest_resident, point->resident);
    heap->mappings.bytes = point->mapped;
}

bool summary_replay_run(struct process_replay *replay, int64_t until, uint64_t until_step)
{
    struct process_heap *heap = replay->heap;

    if (!replay->points && (heap->has_failed |= !load_points(replay)))
        return false;
    while (heap->step < MIN(replay->point_count, until_step) &&
           replay->points[heap->step].time <= until)
        take_point(heap, &replay->points[heap->step]);
    if (heap->step < replay->point_count)
        replay->next = replay->points[heap->step].time;
    return heap->step < replay->point_count;
}

struct filling {
    struct live_heap *job;
    struct process_heap *heap;
    int64_t start;
    bool is_at_peak;  /* so it gets the figures of its own */
    const char *name; /* of the heap that the rows are of */
    size_t size_count;
};

static struct amount amount_in(const uint64_t *row, size_t column)
{
    return (struct amount){row[column], row[column + 1]};
}

static void fill_heap(struct filling *filling, const uint64_t *row)
{
    struct process_heap *heap = filling->heap;

    heap->counts.frees = row[HEAP_ROW_FREES];
    if (!process_lacks_blocks(heap->process)) {
        heap->counts.unmatched = row[HEAP_ROW_UNMATCHED];
        heap->counts.repeated = MIN(row[HEAP_ROW_REPEATED], row[HEAP_ROW_UNMATCHED]);
        heap->counts.inherited = row[HEAP_ROW_INHERITED];
    }
    heap->counts.missed = row[HEAP_ROW_MISSED];
    heap->first_repeated = row[HEAP_ROW_FIRST_REPEATED];
    heap->first_repeated_time = totals_time(heap->process, row[HEAP_ROW_FIRST_REPEATED_TIME]);
    heap->usable = row[filling->is_at_peak ? HEAP_ROW_USABLE_AT_PEAK : HEAP_ROW_USABLE];
    if (filling->is_at_peak) {
        heap->resident = row[HEAP_ROW_RESIDENT_AT_PEAK];
        heap->mappings.bytes = row[HEAP_ROW_MAPPED_AT_PEAK];
    }
}

static struct at_peak part_of_peak(const struct filling *filling, const struct level *level,
                                   const uint64_t *row)
{
    return (struct at_peak){level->peak, filling->start <= level->peak_time
                                             ? amount_in(row, STACKS_AT_PEAK)
                                             : (struct amount){0}};
}

static bool fill_stack(struct filling *filling, const uint64_t *row)
{
    struct process_heap *heap = filling->heap;
    struct process *process = heap->process;
    struct stack_place place = {(uint32_t)process->index, (uint32_t)heap->stack_totals.count,
                                filling->start};
    struct stack_total total = {
        .live = amount_in(row, filling->is_at_peak ? STACKS_AT_PEAK : STACKS_LIVE),
        .allocated = amount_in(row, STACKS_ALLOCATED),
        .at_peak = part_of_peak(filling, &filling->job->level, row),
        .at_own_peak = part_of_peak(filling, &heap->rank_total->level, row),
        .short_lived = amount_in(row, STACKS_SHORT_LIVED),
        .freed_elsewhere = amount_in(row, STACKS_FREED_ELSEWHERE),
        .grown = amount_in(row, STACKS_GROWN),
        .longest_growth = (uint32_t)row[STACKS_LONGEST_GROWTH],
        .process_heap = place.process,
        .origin = {process, name_of(process, row[STACKS_TYPE], DEFINES_TYPE),
                   (uint32_t)row[STACKS_STACK], (uint32_t)row[STACKS_FLAGS] & LITL_POINTER_FREE}};

    if (filling->is_at_peak)
        amount_add(&total.allocated,
                   (struct amount){-row[STACKS_SINCE_PEAK], -row[STACKS_SINCE_PEAK + 1]});
    if (!total.allocated.blocks)
        return true;
    amount_add(&heap->live, total.live);
    amount_add(&heap->counts.allocated, total.allocated);
    return filling->job->stack_order.count + 1 < UINT32_MAX &&
           vec_push(&heap->stack_totals, total) && vec_push(&filling->job->stack_order, place);
}

static bool fill_failure(struct filling *filling, const uint64_t *row)
{
    struct process *process = filling->heap->process;
    struct failure *mappings = &filling->job->failed_mappings;
    struct failure failure = {{process, name_of(process, row[FAILURES_TYPE], DEFINES_TYPE),
                               (uint32_t)row[FAILURES_STACK], 0},
                              row[FAILURES_COUNT],
                              row[FAILURES_LARGEST],
                              totals_time(process, row[FAILURES_FIRST_TIME])};

    if (is_chosen(filling->heap, filling->name)) {
        filling->heap->counts.failed += failure.count;
        return vec_push(&filling->job->failures, failure);
    }
    if (role_of(filling->name) == ROLE_MAPPING_HEAP && failure.largest) {
        if (!mappings->count || failure.first_time < mappings->first_time)
            mappings->first_time = failure.first_time;
        mappings->count += failure.count;
        mappings->largest = MAX(mappings->largest, failure.largest);
    }
    return true;
}

/* False when out of memory. */
static bool fill_row(struct filling *filling, enum totals_table table, const uint64_t *row)
{
    struct process_heap *heap = filling->heap;

    if (table == TOTALS_PROCESS)
        heap->was_paused = row[RUN_PAUSES];
    if (table == TOTALS_EVENTS && row[EVENTS_TYPE] >= RECORD_ALLOC &&
        is_chosen(heap, name_of(heap->process, row[EVENTS_CODE], DEFINES_HEAP)))
        heap->heap_events += row[EVENTS_COUNT];
    if (table == TOTALS_HEAP)
        filling->name = name_of(heap->process, row[HEAP_ROW_DEFINITION], DEFINES_HEAP);
    if (table == TOTALS_FAILURES)
        return fill_failure(filling, row);
    if (!is_chosen(heap, filling->name))
        return true;
    if (table == TOTALS_HEAP)
        fill_heap(filling, row);
    if (table == TOTALS_SIZES && filling->size_count < CLASSES) {
        heap->sizes[filling->size_count] = amount_in(row, SIZES_BLOCKS);
        heap->lifetimes[filling->size_count++] = row[SIZES_LIFETIMES];
    }
    return table != TOTALS_STACKS || fill_stack(filling, row);
}

static void fill_process(struct replay *replay, struct process_heap *heap)
{
    struct live_heap *job = &replay->live_heap;
    struct process *process = heap->process;
    struct report_log *log = &replay->round.logs[process->index];
    struct report report = {0};
    struct filling filling = {job, heap, totals_time(process, (uint64_t)process->earliest),
                              .is_at_peak = !replay->is_at_end && !heap->is_gone};
    struct totals_reader reader = {process, &report, .wanted = (TOTALS_BIT(EVENTS) << 1) - 1};

    if (!replay->is_at_end && !heap->step)
        return;
    heap->live = (struct amount){0};
    report_log_attach(log, &report, &job->input->report);
    for (const uint64_t *row; !job->has_failed && (row = totals_next(&reader));)
        job->has_failed = !fill_row(&filling, reader.table, row);
    report_log_end(log, &report, 0);
    job->has_failed |= !totals_close(&reader);
    heap->step = MAX(process->event_count, heap->heap_events);
}

static int compare_places(const void *a, const void *b)
{
    const struct stack_place *first = a, *second = b;
    int order = COMPARE(first->time, second->time);

    order = order ? order : COMPARE(first->process, second->process);
    return order ? order : COMPARE(first->stack, second->stack);
}

static int compare_failures(const void *a, const void *b)
{
    const struct failure *first = a, *second = b;
    int order = COMPARE(first->first_time, second->first_time);

    order = order ? order : COMPARE(first->origin.process->index, second->origin.process->index);
    return order ? order : COMPARE(first->origin.stack, second->origin.stack);
}

void summary_replay_fill(struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;

    if (!job->is_summary || job->has_failed)
        return;
    VEC_FOR_EACH (heap, &job->own)
        if (heap->process->kept.is_summary)
            fill_process(replay, heap);
    if (job->own.count > 1)
        vec_sort(&job->stack_order, compare_places);
    vec_sort(&job->failures, compare_failures);
}
