/* The calls of litl_reader.h. A reader is a cursor on a trace set that it may share. */
#include <errno.h>
#include <stdlib.h>

#include "read/align.h"
#include "read/batch.h"
#include "read/jobs.h"
#include "read/namer.h"
#include "read/stacks.h"
#include "read/totals_reader.h"

struct shared_set {
    struct trace_set input;
    atomic_size_t reader_count;
    pthread_mutex_t lock; /* of the rest, and while stacks are loaded or named */
    bool has_sought_namer;
    const struct namer_module *namer;
};

struct litl_reader {
    struct cursor cursor;
    bool is_positioned;
    int64_t from;
    bool *chosen; /* by the index of a process; null for all */
    size_t chosen_size;
    struct shared_set *set;
    struct batch batch;
    litl_symbol_t symbol;
    struct report report;
};

static void forward(void *context, litl_severity_t severity, const char *message)
{
    litl_reader_t *reader = context;

    if (severity == LITL_DAMAGE)
        report_damage(&reader->report, "%s", message);
    else
        report_note(&reader->report, "%s", message);
}

/* The set's messages go to the reader for which it is at work. */
static struct trace_set *route_messages(litl_reader_t *reader)
{
    reader->set->input.report.function = forward;
    reader->set->input.report.context = reader;
    return &reader->set->input;
}

/* A program adds each file by name, so it only hears that they are of two jobs. Aligning waits
 * until it is needed, so that adding many files does not take quadratic time. */
static const struct trace_set *align(const litl_reader_t *reader)
{
    struct trace_set *input = &reader->set->input;

    if (input->aligned_count == input->processes.count)
        return input;
    align_input(route_messages((litl_reader_t *)reader));
    jobs_check(input, true);
    VEC_FOR_EACH (process, &input->processes)
        if (process->outcome.end_time && process->has_start)
            process->info.end_time = trace_set_exit_time(process);
    return input;
}

/* Damage in the set is every reader's, though another may have met it. */
static int find_trouble(litl_reader_t *reader)
{
    const struct report *shared = &reader->set->input.report;

    pthread_mutex_lock(&reader->set->lock);
    if (!reader->report.trouble && shared->trouble) {
        reader->report.trouble = shared->trouble;
        memcpy(reader->report.message, shared->message, sizeof shared->message);
    }
    pthread_mutex_unlock(&reader->set->lock);
    return reader->report.trouble;
}

static litl_reader_t *new_reader(struct shared_set *set, unsigned flags)
{
    litl_reader_t *reader = flags & ~LITL_READER_RECORDER_EVENTS ? NULL : calloc(1, sizeof *reader);

    if (!reader)
        return NULL;
    reader->cursor.wants_recorder_events = flags & LITL_READER_RECORDER_EVENTS;
    reader->cursor.wants_earlier = true;
    reader->cursor.report = &reader->report;
    reader->from = INT64_MIN;
    reader->set = set;
    set->reader_count++;
    find_trouble(reader);
    return reader;
}

litl_reader_t *litl_reader_new(unsigned flags)
{
    struct shared_set *set = calloc(1, sizeof *set);
    litl_reader_t *reader = set ? new_reader(set, flags) : NULL;

    if (!reader)
        free(set);
    return reader;
}

litl_reader_t *litl_reader_share(litl_reader_t *reader, unsigned flags)
{
    align(reader);
    return new_reader(reader->set, flags);
}

void litl_reader_free(litl_reader_t *reader)
{
    if (!reader)
        return;
    struct shared_set *set = reader->set;
    cursor_free(&reader->cursor);
    batch_free(&reader->batch);
    free(reader->chosen);
    free(reader);
    if (--set->reader_count)
        return;
    if (set->namer)
        set->namer->detach(&set->input);
    trace_set_free(&set->input);
    free(set);
}

void litl_reader_on_message(litl_reader_t *reader, litl_message_fn *function, void *context)
{
    reader->report.function = function;
    reader->report.context = context;
}

static void rewind_reader(litl_reader_t *reader)
{
    cursor_clear(&reader->cursor);
    reader->is_positioned = false;
}

static bool seek_namer(struct shared_set *set)
{
    if (!set->has_sought_namer)
        set->namer = namer_load(&set->input, NULL);
    set->has_sought_namer = true;
    return set->namer;
}

int litl_reader_add(litl_reader_t *reader, const char *path)
{
    if (reader->set->reader_count > 1)
        return report_failure(&reader->report, EBUSY,
                              "%s: cannot be added while readers share their files", path);
    rewind_reader(reader);
    struct trace_set *input = route_messages(reader);
    size_t first = input->processes.count, thread_count = input->threads.count;
    int result = trace_set_add(input, path);
    if (!result && (result = totals_refuse(input, first, "reading events"))) {
        while (input->processes.count > first)
            trace_set_drop_last_process(input);
        input->threads.count = thread_count;
    }
    if (!result && functions_lack_names(input, first) && seek_namer(reader->set))
        result =
            functions_name(input, first, false, reader->set->namer->name_function, input->namer);
    return result ? report_failure(&reader->report, -result, "%s", input->report.message) : 0;
}

int litl_reader_select_processes(litl_reader_t *reader, const size_t *indexes, size_t count)
{
    size_t size = reader->set->input.processes.count;

    for (size_t i = 0; indexes && i < count; i++)
        if (indexes[i] >= size)
            return report_failure(&reader->report, EINVAL,
                                  "there is no process %zu: the files hold %zu, counted from 0",
                                  indexes[i], size);
    bool *chosen = indexes ? calloc(size + 1, sizeof *chosen) : NULL;
    if (indexes && !chosen)
        return report_no_memory(&reader->report);
    for (size_t i = 0; chosen && i < count; i++)
        chosen[indexes[i]] = true;
    free(reader->chosen);
    reader->chosen = chosen;
    reader->chosen_size = size;
    rewind_reader(reader);
    return 0;
}

int litl_reader_select_times(litl_reader_t *reader, int64_t first, int64_t last)
{
    if (first > last)
        return report_failure(&reader->report, EINVAL, "the first time is after the last");
    reader->from = first;
    reader->cursor.has_last = true;
    reader->cursor.last = last;
    rewind_reader(reader);
    return 0;
}

int litl_reader_seek(litl_reader_t *reader, int64_t time)
{
    rewind_reader(reader);
    const struct trace_set *input = align(reader);
    VEC_FOR_EACH (thread, &input->threads) {
        size_t index = thread->process->index;

        if (reader->chosen && (index >= reader->chosen_size || !reader->chosen[index]))
            continue;
        if (!cursor_add(&reader->cursor, thread, MAX(time, reader->from), false)) {
            cursor_clear(&reader->cursor);
            return report_no_memory(&reader->report);
        }
    }
    reader->is_positioned = true;
    return 0;
}

static int start(litl_reader_t *reader)
{
    return likely(reader->is_positioned) ? 0 : litl_reader_seek(reader, INT64_MIN);
}

static __attribute__((noinline)) int step(litl_reader_t *reader, const litl_event_t **event)
{
    int result = start(reader);

    *event = result ? NULL : cursor_step(&reader->cursor);
    return *event ? 1 : result ? result : find_trouble(reader);
}

int litl_reader_next(litl_reader_t *reader, const litl_event_t **event)
{
    struct run *run = &reader->cursor.run;

    if (run->time == run->end)
        return step(reader, event);
    *event = run_take(run);
    return 1;
}

int litl_reader_next_batch(litl_reader_t *reader, size_t most, const litl_batch_t **batch)
{
    int result = most ? start(reader)
                      : report_failure(&reader->report, EINVAL, "a batch needs room for an event");

    *batch = NULL;
    if (result)
        return result;
    if (!batch_fill(&reader->batch, &reader->cursor, most))
        return report_no_memory(&reader->report);
    if (!reader->batch.public.count)
        return find_trouble(reader);
    *batch = &reader->batch.public;
    return 1;
}

const litl_frame_t *litl_reader_stack(litl_reader_t *reader, const litl_event_t *event)
{
    struct process *process = ((const struct thread *)event->thread)->process;

    if (event->stack && unlikely(!stacks_are_loaded(process))) {
        pthread_mutex_lock(&reader->set->lock);
        route_messages(reader);
        stacks_load(process);
        pthread_mutex_unlock(&reader->set->lock);
    }
    const struct frame *frame = stacks_of(event);
    return frame ? &frame->public : NULL;
}

static const struct place *find_place(litl_reader_t *reader, struct site *site)
{
    struct shared_set *set = reader->set;

    pthread_mutex_lock(&set->lock);
    struct trace_set *input = route_messages(reader);
    if (!site->place)
        seek_namer(set);
    const struct place *place = set->namer ? input->name_site(input->namer, site) : site->place;
    pthread_mutex_unlock(&set->lock);
    return place;
}

const litl_symbol_t *litl_reader_symbol(litl_reader_t *reader, const litl_frame_t *frame,
                                        size_t index)
{
    struct site *site = frame ? ((const struct frame *)frame)->site : NULL;
    const struct place *place = site ? find_place(reader, site) : NULL;

    if (!place || index >= place->count)
        return NULL;
    const struct place_item *item = &place->items[index];
    reader->symbol = (litl_symbol_t){item->function, item->file, item->line};
    return &reader->symbol;
}

const char *litl_reader_error(const litl_reader_t *reader)
{
    return reader->report.message;
}

const litl_process_info_t *litl_reader_process(const litl_reader_t *reader, size_t index)
{
    const struct trace_set *input = align(reader);

    return index < input->processes.count ? &input->processes.items[index]->info : NULL;
}

const litl_thread_info_t *litl_reader_thread(const litl_reader_t *reader, size_t index)
{
    const struct trace_set *input = align(reader);

    return index < input->threads.count ? &input->threads.items[index]->info : NULL;
}
