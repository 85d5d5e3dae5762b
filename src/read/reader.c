/* The calls of litl_reader.h. */
#include <stdlib.h>

#include "read/align.h"
#include "read/jobs.h"
#include "read/merge.h"
#include "read/stacks.h"

struct litl_reader {
    struct merge merge;
    bool is_positioned;
    struct input input;
};

litl_reader_t *litl_reader_new(unsigned flags)
{
    litl_reader_t *reader = flags & ~LITL_READER_RECORDER_EVENTS ? NULL : calloc(1, sizeof *reader);

    if (reader)
        reader->merge.wants_recorder_events = flags & LITL_READER_RECORDER_EVENTS;
    return reader;
}

void litl_reader_free(litl_reader_t *reader)
{
    if (!reader)
        return;
    merge_free(&reader->merge);
    input_free(&reader->input);
    free(reader);
}

void litl_reader_on_message(litl_reader_t *reader, litl_message_fn *function, void *context)
{
    reader->input.report.function = function;
    reader->input.report.context = context;
}

int litl_reader_add(litl_reader_t *reader, const char *path)
{
    merge_clear(&reader->merge);
    reader->is_positioned = false;
    return input_add(&reader->input, path);
}

/* A program adds each file by name, so it only hears that they are of two jobs. */
static void align(struct input *input)
{
    if (input->aligned_count == input->processes.count)
        return;
    align_input(input);
    jobs_check(input, true);
    for (size_t i = 0; i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        if (process->outcome.end_time && process->has_start)
            process->info.end_time = input_end_time(process);
    }
}

int litl_reader_seek(litl_reader_t *reader, int64_t time)
{
    merge_clear(&reader->merge);
    reader->is_positioned = false;
    align(&reader->input);
    for (size_t i = 0; i < reader->input.threads.count; i++)
        if (!merge_add(&reader->merge, reader->input.threads.items[i], time, false)) {
            merge_clear(&reader->merge);
            return report_no_memory(&reader->input.report);
        }
    reader->is_positioned = true;
    return 0;
}

static __attribute__((noinline)) int step(litl_reader_t *reader, const litl_event_t **event)
{
    int result = likely(reader->is_positioned) ? 0 : litl_reader_seek(reader, INT64_MIN);

    *event = result ? NULL : merge_step(&reader->merge);
    return *event ? 1 : result ? result : reader->input.report.trouble;
}

int litl_reader_next(litl_reader_t *reader, const litl_event_t **event)
{
    struct run *run = &reader->merge.run;

    if (run->time == run->end)
        return step(reader, event);
    *event = run_take(run);
    return 1;
}

const litl_frame_t *litl_reader_stack(litl_reader_t *reader, const litl_event_t *event)
{
    const struct frame *frame = stacks_of(event);

    (void)reader;
    return frame ? &frame->public : NULL;
}

const char *litl_reader_error(const litl_reader_t *reader)
{
    return reader->input.report.message;
}

/* Aligning waits until here, so that adding many files does not take quadratic time. */
const litl_process_info_t *litl_reader_process(const litl_reader_t *reader, size_t index)
{
    align((struct input *)&reader->input);
    return index < reader->input.processes.count ? &reader->input.processes.items[index]->info
                                                 : NULL;
}

const litl_thread_info_t *litl_reader_thread(const litl_reader_t *reader, size_t index)
{
    align((struct input *)&reader->input);
    return index < reader->input.threads.count ? &reader->input.threads.items[index]->info : NULL;
}
