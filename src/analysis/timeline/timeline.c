/* Keeps the longest calls of each thread, and sums all its time in bins. */
#include "config.h"

#include "analysis/timeline/timeline.h"

#include "analysis/common/arrays.h"
#include "analysis/common/process_ends.h"
#include "analysis/parts/per_process.h"

#define BINS_PER_ROW_MAX 2048

struct name_time {
    const char *name;
    uint64_t time;
};

/* Follows the threads of one tally. Its calls have the numbers of its own rows. */
struct listener {
    struct timeline *timeline;
    VEC(struct timeline_row) rows;
    struct call_choice calls;
    uint64_t thread_count;

    struct timeline_row row; /* it joins the others if it turns out to have calls */
    bool has_room, has_failed;
    size_t bin;
    VEC(struct name_time *) names_in_bin;
    struct table name_times; /* within that bin */
};

static bool check(struct timeline *timeline, bool has_memory)
{
    timeline->has_failed |= !has_memory;
    return has_memory;
}

static size_t count_threads(const struct region_profile *profile, const struct process *process)
{
    size_t count = 0;

    VEC_FOR_EACH (thread, &process->threads)
        count += filter_wants_thread(profile->filter, thread);
    return count;
}

static size_t count_rows(const struct region_profile *profile, size_t per_process)
{
    size_t rows = 0;

    VEC_FOR_EACH (process, &profile->input->processes) {
        size_t own = count_threads(profile, process);

        rows += MIN(own, per_process);
    }
    return rows;
}

/* The files of LiTL 0.1 do not say when they end. */
static int64_t find_end(struct timeline *timeline, struct process *process, int64_t end)
{
    struct report unheard = {0};
    struct cursor cursor = {.report = &unheard};

    if (end != INT64_MIN)
        return end;
    check(timeline, !trace_set_load(process));
    VEC_FOR_EACH (thread, &process->threads)
        check(timeline, cursor_add(&cursor, thread, INT64_MIN, false));
    for (const litl_event_t *event; !timeline->has_failed && (event = cursor_next(&cursor));)
        end = MAX(end, event->time);
    check(timeline, !unheard.lacked_memory);
    cursor_free(&cursor);
    return end;
}

static void find_axis(struct timeline *timeline)
{
    const struct filter *filter = timeline->profile->filter;
    int64_t origin = trace_set_origin(timeline->profile->input), end = INT64_MIN;
    struct process_end *ends = process_ends_find(timeline->profile->input);

    check(timeline, ends);
    VEC_FOR_EACH (process, &timeline->profile->input->processes)
        if (ends && filter_wants_process(filter, process)) {
            int64_t own = find_end(timeline, process, ends[process->index].time);

            end = MAX(end, own);
        }
    free(ends);
    if (filter->until.is_set)
        end = MIN(end, filter_resolve(&filter->until, timeline->profile->input));
    timeline->start = filter->from.is_set
                          ? MAX(origin, filter_resolve(&filter->from, timeline->profile->input))
                          : origin;
    timeline->end = MAX(end, timeline->start);
    timeline->bin_length =
        (uint64_t)time_between(timeline->start, timeline->end) / timeline->bin_count + 1;
}

static void find_last_with_row(struct timeline *timeline)
{
    const struct region_profile *profile = timeline->profile;
    size_t count, rows = 0;
    struct process **processes = per_process_list(profile->input, profile->filter, true, &count);

    check(timeline, processes);
    for (size_t i = 0; i < count && !timeline->last_with_row; i++)
        if (count_threads(profile, processes[i]) && ++rows == TIMELINE_ROWS_MAX)
            timeline->last_with_row = processes[i];
    free(processes);
}

/* Every process gets its first threads before any gets more. */
static void share_rows(struct timeline *timeline)
{
    timeline->rows_per_process = 1;
    for (size_t step = TIMELINE_ROWS_MAX / 2; step; step /= 2)
        if (count_rows(timeline->profile, timeline->rows_per_process + step) <= TIMELINE_ROWS_MAX)
            timeline->rows_per_process += step;
    size_t rows = MIN(count_rows(timeline->profile, timeline->rows_per_process), TIMELINE_ROWS_MAX);
    timeline->bin_count = MIN(MAX(timeline->bin_limit / MAX(rows, 1), 1), BINS_PER_ROW_MAX);
    find_last_with_row(timeline);
}

static void *open_listener(void *context)
{
    struct timeline *timeline = context;
    struct listener *own = malloc(sizeof *own);

    if (own)
        *own = (struct listener){timeline, .calls = {timeline->calls.limit,
                                                     .left_out = {timeline->left_out, INT64_MAX}}};
    return own;
}

static void close_listener(void *listener)
{
    struct listener *own = listener;

    VEC_FOR_EACH (row, &own->rows)
        free(row.bins);
    free(own->row.bins);
    free(own->rows.items);
    free(own->calls.list.items);
    free(own->names_in_bin.items);
    table_free(&own->name_times, free);
    free(own);
}

static void end_bin(struct listener *own)
{
    uint64_t most = 0;

    VEC_FOR_EACH (each, &own->names_in_bin) {
        if (each->time > most) {
            most = each->time;
            own->row.bins[own->bin].chief = each->name;
        }
        each->time = 0;
    }
    own->names_in_bin.count = 0;
}

static void end_row(struct listener *own)
{
    bool is_kept = own->row.call_count && own->has_room;

    end_bin(own);
    own->thread_count += own->row.call_count > 0;
    if (!is_kept || !vec_push(&own->rows, own->row)) {
        own->has_failed |= is_kept;
        free(own->row.bins);
    }
    own->row = (struct timeline_row){.begin = INT64_MAX, .end = INT64_MIN};
}

static void see_thread(void *listener, const struct thread *thread)
{
    struct listener *own = listener;
    const struct timeline *timeline = own->timeline;
    const struct process *last = timeline->last_with_row;

    end_row(own);
    own->row.thread = thread;
    own->has_room = own->rows.count < timeline->rows_per_process &&
                    (!last || per_process_compare(thread->process, last) <= 0);
    if (own->has_room &&
        !(own->row.bins = array_alloc(timeline->bin_count, sizeof *own->row.bins))) {
        own->has_failed = true;
        own->has_room = false;
    }
}

static void see_span(void *listener, const char *name, enum activity activity, int64_t begin,
                     int64_t end, bool is_unended)
{
    struct listener *own = listener;
    const struct timeline *timeline = own->timeline;
    uint64_t number = own->row.call_count++;

    if (!own->has_room)
        return;
    begin = MIN(MAX(begin, timeline->start), timeline->end);
    end = MIN(MAX(end, begin), timeline->end);
    own->calls.offered++;
    if (time_between(begin, end) >= own->calls.left_out.length)
        own->has_failed |= !call_choice_offer(
            &own->calls, &(struct timeline_call){name, activity, begin, end, number,
                                                 (uint32_t)own->rows.count, is_unended});
}

static void add_name_time(struct listener *own, const char *name, uint64_t time)
{
    struct name_time *sum = table_get(&own->name_times, (uintptr_t)name);

    if (!sum)
        sum = table_add(&own->name_times, (uintptr_t)name, sizeof *sum);
    if (!sum || (!sum->time && !vec_push(&own->names_in_bin, sum))) {
        own->has_failed = true;
        return;
    }
    sum->name = name;
    sum->time += time;
}

static void see_time(void *listener, const char *innermost, enum activity activity, int64_t from,
                     int64_t to)
{
    struct listener *own = listener;
    struct timeline_row *row = &own->row;
    int64_t start = own->timeline->start;
    uint64_t length = own->timeline->bin_length;

    from = MAX(from, start);
    to = MIN(to, own->timeline->end);
    if (!own->has_room || from >= to)
        return;
    row->begin = MIN(row->begin, from);
    row->end = MAX(row->end, to);
    uint64_t end = (uint64_t)time_between(start, to);
    for (uint64_t at = (uint64_t)time_between(start, from), time; at < end; at += time) {
        if (at - own->bin * length >= length) {
            end_bin(own);
            own->bin = (size_t)(at / length);
        }
        time = MIN(end - at, length - (at - own->bin * length));
        row->bins[own->bin].time[innermost ? activity : TIMELINE_OUTSIDE] += time;
        if (innermost)
            add_name_time(own, innermost, time);
    }
}

static bool collect(void *listener)
{
    struct listener *own = listener;
    struct timeline *timeline = own->timeline;
    uint32_t first = (uint32_t)timeline->rows.count;

    end_row(own);
    if (own->has_failed || !vec_reserve(&timeline->rows, first + own->rows.count))
        return false;
    VEC_FOR_EACH (row, &own->rows)
        timeline->rows.items[timeline->rows.count++] = row;
    own->rows.count = 0;
    timeline->thread_count += own->thread_count;
    timeline->calls.offered += own->calls.offered;
    call_choice_tighten(&timeline->calls, own->calls.left_out);
    VEC_FOR_EACH (call, &own->calls.list) {
        call.row += first;
        check(timeline, call_choice_offer(&timeline->calls, &call));
    }
    timeline->left_out = timeline->calls.left_out.length;
    return !timeline->has_failed;
}

static int compare_calls(const void *a, const void *b)
{
    const struct timeline_call *first = a, *second = b;

    if (first->row != second->row)
        return COMPARE(first->row, second->row);
    return first->begin != second->begin ? COMPARE(first->begin, second->begin)
           : first->end != second->end   ? COMPARE(second->end, first->end)
                                         : COMPARE(second->number, first->number);
}

bool timeline_read(struct timeline *timeline, struct region_profile *profile)
{
    timeline->profile = profile;
    timeline->left_out = timeline->calls.left_out.length = -1;
    share_rows(timeline);
    find_axis(timeline);
    timeline->watcher = (struct region_watcher){timeline,      timeline->rows_per_process,
                                                open_listener, see_thread,
                                                see_span,      see_time,
                                                collect,       close_listener};
    profile->watcher = &timeline->watcher;
    if (!regions_read(profile))
        return false;
    call_choice_settle(&timeline->calls);
    if (profile->input->workers && !timeline_gather(timeline, profile->input->workers))
        return false;
    for (size_t i = 0; i < timeline->rows.count; i++)
        check(timeline, table_put(&timeline->row_numbers, (uintptr_t)timeline->rows.items[i].thread,
                                  (void *)(uintptr_t)(i + 1)));
    vec_sort(&timeline->calls.list, compare_calls);
    VEC_FOR_EACH (call, &timeline->calls.list) {
        struct timeline_row *row = &timeline->rows.items[call.row];

        row->kept_count++;
        row->begin = MIN(row->begin, call.begin);
        row->end = MAX(row->end, call.end);
    }
    return !timeline->has_failed;
}

void timeline_free(struct timeline *timeline)
{
    VEC_FOR_EACH (row, &timeline->rows)
        free(row.bins);
    free(timeline->rows.items);
    free(timeline->calls.list.items);
    free(timeline->messages.list.items);
    table_free(&timeline->row_numbers, NULL);
}
