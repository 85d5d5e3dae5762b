/* Shares processes out among threads and workers.
 *
 * Each worker reads all its share first. The parts then go to worker 0 in batches, so that it never
 * holds those of a whole job, each with the messages that reading it gave. */
#include "config.h"

#include "analysis/parts/per_process.h"

#include "base/parallel.h"
#include "base/report_log.h"

#define BATCH_PROCESSES 2048
/* How a process is split depends on nothing but the process, since limits apply to each part. */
#define PART_EVENTS_MIN 250000
#define PARTS_MAX 64

struct task {
    struct process_task public;
    size_t batch;
};

struct reading {
    const struct per_process *analysis;
    struct process **processes;
    size_t process_count;
    VEC(struct task) tasks;
    struct selection *ranges; /* by thread */
    char *parts;              /* these two have a place for each task of the window */
    struct filter *filters;
    size_t window;
    int trouble; /* that opening has met */
    uint64_t done, total;

    /* With workers. */
    struct packet *batches;
    struct wire wire;
    struct report_log log;
    struct table notes; /* that have been given */
};

int per_process_compare(const struct process *a, const struct process *b)
{
    return a->info.rank != b->info.rank ? COMPARE((uint64_t)a->info.rank, (uint64_t)b->info.rank)
                                        : COMPARE(a->index, b->index);
}

static int compare_processes(const void *a, const void *b)
{
    return per_process_compare(*(struct process *const *)a, *(struct process *const *)b);
}

struct process **per_process_list(const struct trace_set *set, const struct filter *filter,
                                  bool is_by_rank, size_t *count)
{
    struct process **processes = array_alloc(set->processes.count, sizeof(void *));

    *count = 0;
    VEC_FOR_EACH (process, &set->processes)
        if (processes && filter_wants_process(filter, process))
            processes[(*count)++] = process;
    if (processes && is_by_rank)
        qsort(processes, *count, sizeof(void *), compare_processes);
    return processes;
}

bool per_process_load_all(struct trace_set *set)
{
    for (size_t i = 0; i < set->processes.count; i++)
        if (trace_set_load(set->processes.items[i]))
            return false;
    return true;
}

static unsigned owner_of(const struct process *process)
{
    const struct trace_set *set = process->input;

    return workers_owner(set->workers, process->index, set->processes.count);
}

static bool list_tasks(struct reading *reading)
{
    const struct per_process *analysis = reading->analysis;
    const struct workers *workers = analysis->set->workers;

    for (size_t i = 0; i < reading->process_count; i++) {
        struct process *process = reading->processes[i];
        size_t threads = process->threads.count;
        size_t parts = (size_t)MIN(process->event_count / PART_EVENTS_MIN, MIN(threads, PARTS_MAX));

        if (workers && owner_of(process) != workers->index)
            continue;
        if (parts < 2 || !analysis->may_split || !analysis->may_split(analysis->context, process))
            parts = 1;
        reading->total += process->event_count;
        for (size_t n = 0; n < parts; n++)
            if (!vec_push(&reading->tasks,
                          (struct task){{process, n * threads / parts, (n + 1) * threads / parts},
                                        i / BATCH_PROCESSES}))
                return false;
    }
    return true;
}

static void *part_of(const struct reading *reading, size_t task)
{
    return reading->parts + task % reading->window * reading->analysis->part_size;
}

static void clear_part(const struct per_process *analysis, void *part)
{
    analysis->free_part(analysis->context, part);
    memset(part, 0, analysis->part_size);
}

/* A cursor takes earlier trouble as a sign that chunks are missing, so a task must not see that of
 * other tasks. */
static int read_task(void *context, size_t number, unsigned thread, struct report *report)
{
    struct reading *reading = context;
    const struct per_process *analysis = reading->analysis;
    const struct process_task *task = &reading->tasks.items[number].public;
    struct selection *range = &reading->ranges[thread];
    int earlier = report->trouble;

    report->trouble = task->process->is_intact ? 0 : reading->trouble;
    range->cursor.report = report;
    range->filter = &reading->filters[number % reading->window];
    bool has_memory = filter_borrow(range->filter, analysis->filter) &&
                      analysis->read(analysis->context, part_of(reading, number), task, range);
    cursor_clear(&range->cursor);
    report->trouble = earlier ? earlier : report->trouble;
    return has_memory ? 0 : report_no_memory(report);
}

static bool pack_part(struct reading *reading, const struct task *task, const void *part,
                      struct report *report)
{
    struct wire *wire = &reading->wire;

    wire->packet = &reading->batches[task->batch];
    report_log_end(&reading->log, report, 0);
    wire_put(wire, task->public.end_thread == task->public.process->threads.count);
    wire_put(wire, reading->log.bytes.count);
    packet_put(wire->packet, reading->log.bytes.items, reading->log.bytes.count);
    reading->log.bytes.count = 0;
    reading->analysis->pack(reading->analysis->context, part, wire);
    return wire_is_whole(wire) && !reading->log.has_failed;
}

static int finish_task(void *context, size_t number, struct report *report)
{
    struct reading *reading = context;
    const struct per_process *analysis = reading->analysis;
    const struct task *task = &reading->tasks.items[number];
    void *part = part_of(reading, number);

    filter_give_back(&reading->filters[number % reading->window], report);
    bool has_memory =
        (!analysis->prepare || analysis->prepare(analysis->context, part)) &&
        (reading->batches ? pack_part(reading, task, part, report)
                          : analysis->combine(analysis->context, part, task->public.process));

    clear_part(analysis, part);
    reading->done += task->public.first_thread ? 0 : task->public.process->event_count;
    report_progress(report, "reading", reading->done, reading->total);
    return has_memory ? 0 : report_no_memory(report);
}

static bool read_share(struct reading *reading)
{
    const struct per_process *analysis = reading->analysis;
    struct report *report = &analysis->set->report;
    size_t jobs = MIN(analysis->set->jobs, reading->tasks.count);
    unsigned count = (unsigned)MAX(jobs, 1);

    reading->window = count > 1 ? 4 * (size_t)count : 1;
    if (!(reading->ranges = array_alloc(count, sizeof *reading->ranges)) ||
        !(reading->filters = array_alloc(reading->window, sizeof *reading->filters)) ||
        !(reading->parts = array_alloc(reading->window, analysis->part_size)))
        return false;
    selection_init(reading->ranges, analysis->filter, analysis->set, false);
    for (unsigned i = 1; i < count; i++)
        reading->ranges[i] = *reading->ranges;
    report_progress(report, "reading", 0, reading->total);
    int result = parallel_run(&(struct parallel){count, reading->tasks.count, reading, read_task,
                                                 finish_task, .window = reading->window},
                              report);
    report_progress(report, NULL, 0, 0);
    for (size_t i = 0; result && i < reading->window; i++) {
        clear_part(analysis, part_of(reading, i));
        filter_give_back(&reading->filters[i], NULL);
    }
    for (unsigned i = 0; i < count; i++)
        cursor_free(&reading->ranges[i].cursor);
    return !result;
}

/* Naming stacks speaks to the set's report, so the log takes that one's place. */
static bool read_share_to_batches(struct reading *reading)
{
    struct report *report = &reading->analysis->set->report, own = *report;

    report_log_attach(&reading->log, report, &own);
    bool has_memory = read_share(reading);
    own.trouble = own.trouble ? own.trouble : report->trouble;
    *report = own;
    return has_memory;
}

/* Every worker has noted for itself what a single reader notes once, such as a missing library. */
static void pass_on(void *context, litl_severity_t severity, const char *message)
{
    struct reading *reading = context;
    struct report *report = &reading->analysis->set->report;
    uint64_t key = hash_string(1, message);

    if (severity != LITL_NOTE) {
        report_damage(report, "%s", message);
    } else if (!table_get(&reading->notes, key)) {
        table_put(&reading->notes, key, reading); /* or else it is repeated */
        report_note(report, "%s", message);
    }
}

static bool take_messages(struct reading *reading, struct wire *wire)
{
    size_t size = (size_t)wire_take(wire);

    if (!size)
        return true;
    struct report_log log = {{(char *)packet_view(wire->packet, size), size, size}, false};
    struct report relay = {.function = pass_on, .context = reading};
    if (log.bytes.items)
        report_log_replay(&log, &relay, 0);
    reading->analysis->set->report.lacked_memory |= relay.lacked_memory;
    return log.bytes.items;
}

static bool combine_batch(struct reading *reading, struct wire *wires, size_t first)
{
    const struct per_process *analysis = reading->analysis;
    bool has_memory = true;

    for (size_t i = first; has_memory && i < MIN(first + BATCH_PROCESSES, reading->process_count);
         i++) {
        struct process *process = reading->processes[i];
        struct wire *wire = &wires[owner_of(process)];

        wire->packet = &analysis->set->workers->from[owner_of(process)];
        wire->set = analysis->set;
        for (bool is_last = false; has_memory && !is_last;) {
            is_last = wire_take(wire);
            has_memory = take_messages(reading, wire) &&
                         analysis->unpack(analysis->context, reading->parts, wire) &&
                         wire_is_whole(wire) &&
                         analysis->combine(analysis->context, reading->parts, process);
            clear_part(analysis, reading->parts);
        }
    }
    return has_memory;
}

static bool run_on_workers(struct reading *reading, bool has_memory)
{
    struct workers *workers = reading->analysis->set->workers;
    size_t count = reading->process_count / BATCH_PROCESSES + 1;
    struct wire *wires = array_alloc(workers->count, sizeof *wires);
    bool is_going = true;

    reading->batches = array_alloc(count, sizeof *reading->batches);
    has_memory = has_memory && wires && reading->batches && read_share_to_batches(reading);
    for (size_t i = 0; is_going && i < count; i++) {
        if (has_memory) {
            struct packet unused = *workers->to;

            *workers->to = reading->batches[i];
            reading->batches[i] = unused;
        }
        is_going = wire_exchange(workers, has_memory) && has_memory;
        has_memory =
            is_going && (workers->index || combine_batch(reading, wires, i * BATCH_PROCESSES));
    }
    has_memory = is_going && wire_exchange(workers, has_memory);
    for (size_t i = 0; reading->batches && i < count; i++)
        free(reading->batches[i].bytes.items);
    for (size_t i = 0; wires && i < workers->count; i++)
        wire_free(&wires[i]);
    free(wires);
    free(reading->batches);
    free(reading->log.bytes.items);
    wire_free(&reading->wire);
    table_free(&reading->notes, NULL);
    return has_memory;
}

bool per_process_run(const struct per_process *analysis, bool has_memory)
{
    struct reading reading = {analysis, .trouble = analysis->set->report.trouble};

    reading.processes = per_process_list(analysis->set, analysis->filter, analysis->is_by_rank,
                                         &reading.process_count);
    has_memory = has_memory && reading.processes && list_tasks(&reading);
    has_memory = analysis->set->workers ? run_on_workers(&reading, has_memory)
                                        : has_memory && read_share(&reading);
    free(reading.processes);
    free(reading.tasks.items);
    free(reading.ranges);
    free(reading.filters);
    free(reading.parts);
    return has_memory;
}
