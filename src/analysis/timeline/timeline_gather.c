/* Brings the rows and calls of all workers to worker 0. They first agree on a length under which no
 * call can be kept, so that hardly more calls travel than the timeline holds. */
#include "config.h"

#include "analysis/parts/per_process.h"
#include "analysis/timeline/timeline.h"

struct placed_row {
    struct timeline_row row;
    size_t arrival;
};

static bool agree_on_length(struct call_choice *calls, struct workers *workers)
{
    struct durations lengths = {0};
    bool has_memory = true;

    VEC_FOR_EACH (call, &calls->list)
        has_memory =
            has_memory && durations_add(&lengths, (uint64_t)time_between(call.begin, call.end), 1);
    durations_pack(&lengths, &(struct wire){.packet = workers->to});
    durations_free(&lengths);
    if (!wire_exchange(workers, has_memory))
        return false;
    for (unsigned i = 0; has_memory && !workers->index && i < workers->count; i++)
        has_memory = durations_unpack(&lengths, &(struct wire){.packet = &workers->from[i]});
    int64_t length = (int64_t)durations_exceeded_by(&lengths, calls->limit);
    durations_free(&lengths);
    if (!wire_broadcast(workers, &length, sizeof length, has_memory))
        return false;
    if (length)
        call_choice_tighten(calls, (struct call_bound){length, INT64_MAX});
    call_choice_settle(calls);
    return true;
}

static void pack_row(const struct timeline *timeline, const struct timeline_row *row,
                     struct wire *wire)
{
    const struct process *process = row->thread->process;
    size_t place = 0;

    while (process->threads.items[place] != row->thread)
        place++;
    wire_put(wire, process->index);
    wire_put(wire, place);
    wire_put(wire, (uint64_t)row->begin);
    wire_put(wire, (uint64_t)row->end);
    wire_put(wire, row->call_count);
    for (const struct timeline_bin *bin = row->bins; bin < row->bins + timeline->bin_count; bin++) {
        wire_put_numbers(wire, bin->time, sizeof bin->time);
        wire_put_text(wire, bin->chief);
    }
}

static bool unpack_row(struct timeline *timeline, struct wire *wire)
{
    const struct process *process = wire->set->processes.items[wire_take(wire)];
    struct timeline_row row = {.thread = process->threads.items[wire_take(wire)]};

    row.begin = (int64_t)wire_take(wire);
    row.end = (int64_t)wire_take(wire);
    row.call_count = wire_take(wire);
    if (!vec_reserve(&timeline->rows, timeline->rows.count + 1) ||
        !(row.bins = array_alloc(timeline->bin_count, sizeof *row.bins)))
        return false;
    for (struct timeline_bin *bin = row.bins; bin < row.bins + timeline->bin_count; bin++) {
        wire_take_numbers(wire, bin->time, sizeof bin->time);
        bin->chief = wire_take_text(wire);
    }
    timeline->rows.items[timeline->rows.count++] = row;
    return wire_is_whole(wire);
}

/* Leaves it empty. */
static void pack(struct timeline *timeline, struct wire *wire)
{
    wire_put(wire, timeline->thread_count);
    wire_put(wire, timeline->calls.offered);
    wire_put_numbers(wire, &timeline->calls.left_out, sizeof(struct call_bound));
    wire_put(wire, timeline->rows.count);
    VEC_FOR_EACH (row, &timeline->rows) {
        pack_row(timeline, &row, wire);
        free(row.bins);
    }
    wire_put(wire, timeline->calls.list.count);
    VEC_FOR_EACH (call, &timeline->calls.list) {
        wire_put_text(wire, call.name);
        wire_put_numbers(wire,
                         (uint64_t[]){call.activity, (uint64_t)call.begin, (uint64_t)call.end,
                                      call.number, call.row, call.is_unended},
                         sizeof(uint64_t[6]));
    }
    timeline->thread_count = timeline->calls.offered = 0;
    timeline->rows.count = timeline->calls.list.count = 0;
}

static bool unpack(struct timeline *timeline, struct wire *wire)
{
    size_t first = timeline->rows.count;
    struct call_bound left_out;
    bool has_memory = true;

    timeline->thread_count += wire_take(wire);
    timeline->calls.offered += wire_take(wire);
    wire_take_numbers(wire, &left_out, sizeof left_out);
    call_choice_tighten(&timeline->calls, left_out);
    for (uint64_t left = wire_take(wire); has_memory && left; left--)
        has_memory = unpack_row(timeline, wire);
    for (uint64_t left = wire_take(wire); has_memory && left; left--) {
        const char *name = wire_take_text(wire);
        uint64_t n[6];

        wire_take_numbers(wire, n, sizeof n);
        has_memory = call_choice_offer(&timeline->calls,
                                       &(struct timeline_call){name, (enum activity)n[0],
                                                               (int64_t)n[1], (int64_t)n[2], n[3],
                                                               (uint32_t)(first + n[4]), n[5]});
    }
    return has_memory && wire_is_whole(wire);
}

static int compare_rows(const void *a, const void *b)
{
    const struct placed_row *first = a, *second = b;
    int order = per_process_compare(first->row.thread->process, second->row.thread->process);

    return order ? order : COMPARE(first->arrival, second->arrival);
}

/* The shares go by the order of the files, which need not be that of the ranks. */
static bool sort_rows(struct timeline *timeline)
{
    size_t count = timeline->rows.count;
    struct placed_row *sorted = array_alloc(count, sizeof *sorted);
    uint32_t *numbers = sorted ? array_alloc(count, sizeof *numbers) : NULL;

    if (!numbers) {
        free(sorted);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct placed_row){timeline->rows.items[i], i};
    qsort(sorted, count, sizeof *sorted, compare_rows);
    for (size_t i = 0; i < count; i++) {
        timeline->rows.items[i] = sorted[i].row;
        numbers[sorted[i].arrival] = (uint32_t)i;
    }
    for (size_t i = 0; i < timeline->calls.list.count; i++)
        timeline->calls.list.items[i].row = numbers[timeline->calls.list.items[i].row];
    free(sorted);
    free(numbers);
    return true;
}

bool timeline_gather(struct timeline *timeline, struct workers *workers)
{
    struct wire out = {.packet = workers->to};

    if (!agree_on_length(&timeline->calls, workers))
        return false;
    pack(timeline, &out);
    wire_free(&out);
    bool has_memory = wire_exchange(workers, !timeline->has_failed);
    for (unsigned i = 0; has_memory && !workers->index && i < workers->count; i++) {
        struct wire in = {&workers->from[i], .set = timeline->profile->input};

        has_memory = unpack(timeline, &in);
        wire_free(&in);
    }
    call_choice_settle(&timeline->calls);
    return has_memory && sort_rows(timeline);
}
