/* Keeps the longest calls of each thread, and sums all its time in bins. */
#include "config.h"

#include "analysis/timeline/timeline.h"

#include "analysis/common/arrays.h"
#include "analysis/common/process_ends.h"

#define BINS_PER_ROW_MAX 2048

struct name_time {
    const char *name;
    uint64_t time;
};

static bool check(struct timeline *timeline, bool has_memory)
{
    timeline->has_failed |= !has_memory;
    return has_memory;
}

static size_t count_rows(const struct region_profile *profile, size_t per_process)
{
    size_t rows = 0;

    VEC_FOR_EACH (process, &profile->input->processes) {
        size_t own = 0;

        VEC_FOR_EACH (thread, &process->threads)
            own += filter_wants_thread(profile->filter, thread);
        rows += MIN(own, per_process);
    }
    return rows;
}

/* The files of LiTL 0.1 do not say when they end. */
static int64_t find_end(struct timeline *timeline, const struct process *process, int64_t end)
{
    struct report unheard = {0};
    struct cursor cursor = {.report = &unheard};

    if (end != INT64_MIN)
        return end;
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
        end = MIN(end, filter_resolve(&filter->until, origin));
    timeline->start =
        filter->from.is_set ? MAX(origin, filter_resolve(&filter->from, origin)) : origin;
    timeline->end = MAX(end, timeline->start);
    timeline->bin_length =
        (uint64_t)time_between(timeline->start, timeline->end) / timeline->bin_count + 1;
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
}

static void end_bin(struct timeline *timeline)
{
    uint64_t most = 0;

    VEC_FOR_EACH (each, &timeline->names_in_bin) {
        if (each->time > most) {
            most = each->time;
            timeline->row.bins[timeline->bin].chief = each->name;
        }
        each->time = 0;
    }
    timeline->names_in_bin.count = 0;
}

static void end_row(struct timeline *timeline)
{
    struct timeline_row *row = &timeline->row;

    end_bin(timeline);
    timeline->thread_count += row->call_count > 0;
    if (row->call_count && timeline->has_room && check(timeline, vec_push(&timeline->rows, *row)))
        check(timeline, table_put(&timeline->row_numbers, (uintptr_t)row->thread,
                                  (void *)(uintptr_t)timeline->rows.count));
    else
        free(row->bins);
    *row = (struct timeline_row){.begin = INT64_MAX, .end = INT64_MIN};
}

static void see_thread(void *context, const struct thread *thread)
{
    struct timeline *timeline = context;

    end_row(timeline);
    size_t count = timeline->rows.count, limit = timeline->rows_per_process;
    timeline->row.thread = thread;
    timeline->has_room =
        count < TIMELINE_ROWS_MAX &&
        (count < limit || timeline->rows.items[count - limit].thread->process != thread->process);
    if (!timeline->has_room)
        return;
    timeline->row.bins = array_alloc(timeline->bin_count, sizeof *timeline->row.bins);
    timeline->has_room = check(timeline, timeline->row.bins);
}

static void see_span(void *context, const char *name, enum activity activity, int64_t begin,
                     int64_t end, bool is_unended)
{
    struct timeline *timeline = context;
    uint64_t number = timeline->row.call_count++;

    if (!timeline->has_room || timeline->has_failed)
        return;
    begin = MIN(MAX(begin, timeline->start), timeline->end);
    end = MIN(MAX(end, begin), timeline->end);
    size_t place = longest_offer(&timeline->call_choice, time_between(begin, end));
    if (place == LONGEST_NONE || !check(timeline, vec_reserve(&timeline->calls, place + 1)))
        return;
    timeline->calls.count = MAX(timeline->calls.count, place + 1);
    timeline->calls.items[place] = (struct timeline_call){
        name, activity, begin, end, number, (uint32_t)timeline->rows.count, is_unended};
}

static void add_name_time(struct timeline *timeline, const char *name, uint64_t time)
{
    struct name_time *own = table_get(&timeline->name_times, (uintptr_t)name);

    if (!own)
        own = table_add(&timeline->name_times, (uintptr_t)name, sizeof *own);
    if (!check(timeline, own))
        return;
    if (!own->time)
        check(timeline, vec_push(&timeline->names_in_bin, own));
    own->name = name;
    own->time += time;
}

static void see_time(void *context, const char *innermost, enum activity activity, int64_t from,
                     int64_t to)
{
    struct timeline *timeline = context;
    struct timeline_row *row = &timeline->row;
    int64_t start = timeline->start;
    uint64_t length = timeline->bin_length;

    from = MAX(from, start);
    to = MIN(to, timeline->end);
    if (!timeline->has_room || from >= to)
        return;
    row->begin = MIN(row->begin, from);
    row->end = MAX(row->end, to);
    uint64_t end = (uint64_t)time_between(start, to);
    for (uint64_t at = (uint64_t)time_between(start, from), time; at < end; at += time) {
        if (at - timeline->bin * length >= length) {
            end_bin(timeline);
            timeline->bin = (size_t)(at / length);
        }
        time = MIN(end - at, length - (at - timeline->bin * length));
        row->bins[timeline->bin].time[innermost ? activity : TIMELINE_OUTSIDE] += time;
        if (innermost)
            add_name_time(timeline, innermost, time);
    }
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
    timeline->watcher = (struct region_watcher){timeline, see_thread, see_span, see_time};
    profile->watcher = &timeline->watcher;
    share_rows(timeline);
    find_axis(timeline);
    check(timeline, regions_read(profile));
    end_row(timeline);
    if (timeline->has_failed || timeline->call_choice.has_failed)
        return false;
    vec_sort(&timeline->calls, compare_calls);
    VEC_FOR_EACH (call, &timeline->calls) {
        struct timeline_row *row = &timeline->rows.items[call.row];

        row->kept_count++;
        row->begin = MIN(row->begin, call.begin);
        row->end = MAX(row->end, call.end);
    }
    return true;
}

void timeline_free(struct timeline *timeline)
{
    VEC_FOR_EACH (row, &timeline->rows)
        free(row.bins);
    free(timeline->rows.items);
    free(timeline->calls.items);
    free(timeline->messages.items);
    free(timeline->call_choice.heap.items);
    free(timeline->message_choice.heap.items);
    free(timeline->names_in_bin.items);
    table_free(&timeline->name_times, free);
    table_free(&timeline->row_numbers, NULL);
}
