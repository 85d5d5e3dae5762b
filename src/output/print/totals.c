/* Reads each thread alone, as no merge is needed, and adds the parts up in order. */
#include "output/print/totals.h"

#include <stdlib.h>

#include "base/parallel.h"

/* Keeps threads that count each event off each other's cache lines, and the next ones. */
#define PART_GAP 128

struct task {
    struct thread *const *threads;
    size_t count;
};

struct counter {
    struct totals totals;
    struct selection model;
    VEC(struct task) tasks;
    size_t window, stride;
    char *parts;
    struct filter *filters; /* one for each part */
};

static void *part_of(const struct counter *counter, size_t task)
{
    return counter->parts + task % counter->window * counter->stride;
}

static int count_part(void *context, size_t number, unsigned thread, struct report *report)
{
    const struct counter *counter = context;
    const struct task *task = &counter->tasks.items[number];
    struct selection selection = counter->model;

    (void)thread;
    selection.filter = &counter->filters[number % counter->window];
    if (!filter_borrow(selection.filter, counter->model.filter))
        return report_no_memory(report);
    selection.cursor.report = report;
    selection.cursor.has_few_streams = task->count == 1;
    bool has_memory = selection_start(&selection, task->threads, task->count) &&
                      counter->totals.count(part_of(counter, number), &selection);
    cursor_free(&selection.cursor);
    return has_memory ? 0 : report_no_memory(report);
}

static int add_part(void *context, size_t task, struct report *report)
{
    const struct counter *counter = context;
    void *part = part_of(counter, task);
    bool has_memory = counter->totals.add(counter->totals.sum, part);

    filter_give_back(&counter->filters[task % counter->window], report);
    counter->totals.free_part(part);
    memset(part, 0, counter->totals.size);
    return has_memory ? 0 : report_no_memory(report);
}

/* A LiTL file's threads are read together, which shows if damage makes them share chunks. */
static bool list_tasks(struct counter *counter, const struct process *process)
{
    struct thread *const *threads = process->threads.items;

    if (process->legacy)
        return vec_push(&counter->tasks, (struct task){threads, process->threads.count});
    for (size_t i = 0; i < process->threads.count; i++)
        if (!vec_push(&counter->tasks, (struct task){threads + i, 1}))
            return false;
    return true;
}

bool totals_count(struct trace_set *input, struct filter *filter, const struct totals *totals)
{
    struct counter counter = {.totals = *totals};
    uint64_t events = 0;
    bool has_memory = true;

    selection_init(&counter.model, filter, input, false);
    VEC_FOR_EACH (process, &input->processes)
        if (filter_wants_process(filter, process)) {
            has_memory = has_memory && list_tasks(&counter, process);
            events += process->event_count;
        }
    /* A small trace is not worth starting threads for. */
    unsigned threads = events < 10000 ? 1 : MAX(input->jobs, 1);
    counter.window = (size_t)8 * threads;
    counter.stride = totals->size + PART_GAP;
    counter.parts = calloc(counter.window, counter.stride);
    counter.filters = calloc(counter.window, sizeof *counter.filters);
    has_memory = has_memory && counter.parts && counter.filters &&
                 !parallel_run(&(struct parallel){threads, counter.tasks.count, &counter,
                                                  count_part, add_part, .window = counter.window},
                               &input->report);
    for (size_t i = 0; counter.parts && counter.filters && i < counter.window; i++) {
        totals->free_part(part_of(&counter, i));
        filter_give_back(&counter.filters[i], NULL);
    }
    free(counter.filters);
    free(counter.parts);
    free(counter.tasks.items);
    return has_memory;
}
