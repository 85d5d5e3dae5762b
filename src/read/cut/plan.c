/* Lists a process's threads, streams and chunks, and takes a cut through the steps of its plan. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "read/cut/state.h"

/* No correction of a rate moves a time by more than this. */
#define MOST_GAIN ((int64_t)1 << 52)

int64_t cut_own_time(const struct process *process, int64_t time)
{
    const struct sync_line *line = &process->line;
    int64_t guess;

    if (time == INT64_MIN || time == INT64_MAX)
        return time;
    if (__builtin_sub_overflow(time, line->offset, &guess))
        return time < 0 ? INT64_MIN + 1 : INT64_MAX;
    if (line->drift == 0 || guess < INT64_MIN / 2 || guess > INT64_MAX / 2)
        return guess;
    int64_t low = guess - MOST_GAIN, high = guess + MOST_GAIN;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;

        if (sync_time(line, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A part that was cut before cannot grow. */
static void set_window(struct cut *cut)
{
    const struct cut_filter *filter = cut->request.filter;
    const struct kept_part *kept = &cut->process->kept;
    int64_t until = cut_own_time(cut->process, filter->last + (filter->last < INT64_MAX));

    cut->earlier_from = cut->from = cut_own_time(cut->process, filter->from);
    cut->last = until - (until < INT64_MAX && until > INT64_MIN);
    if (kept->has_until && kept->until > INT64_MIN)
        cut->last = MIN(cut->last, kept->until - 1);
    if (kept->has_from)
        cut->from = MAX(cut->from, kept->from);
}

static struct cut_stream *add_stream(struct cut *cut, struct cut_thread *thread,
                                     const struct stream *input)
{
    struct cut_stream *stream = calloc(1, sizeof *stream);

    if (!stream || !vec_push(&cut->streams, stream)) {
        free(stream);
        cut->has_failed = true;
        return NULL;
    }
    stream->stream = input;
    stream->thread = stream->output.thread = stream->earlier.thread = thread;
    stream->earlier.is_earlier = true;
    stream->output.is_earlier = input->is_earlier;
    return stream;
}

/* Times are moved forward where the clock stepped back, as a cursor moves them. */
static int list_chunks(struct cut *cut, struct cut_stream *stream)
{
    struct cut_chunk chunk = {.entry = {stream->stream->first, .latest = INT64_MIN}};

    for (int64_t floor = INT64_MIN; chunk.entry.next; floor = chunk.entry.latest) {
        if (!spill_read(&cut->process->input->spill, chunk.entry.next, &chunk.entry,
                        sizeof chunk.entry))
            return report_failure(cut->report, EIO, "cannot read back a temporary file in TMPDIR");
        chunk.entry.earliest = MAX(chunk.entry.earliest, floor);
        chunk.entry.latest = MAX(chunk.entry.latest, chunk.entry.earliest);
        if (!vec_push(&stream->chunks, chunk))
            return report_no_memory(cut->report);
    }
    if (stream->chunks.count) {
        stream->thread->began_earlier |= stream->chunks.items->entry.earliest < cut->from;
        stream->thread->goes_on |= chunk.entry.latest > cut->last;
    }
    return 0;
}

static int compare_streams(const void *a, const void *b)
{
    const struct cut_stream *first = *(struct cut_stream *const *)a;
    const struct cut_stream *second = *(struct cut_stream *const *)b;

    if (first->thread != second->thread)
        return COMPARE(first->thread->thread->number, second->thread->thread->number);
    return COMPARE(first->stream->first, second->stream->first);
}

static struct cut_thread *add_thread(struct cut *cut, const struct thread *input)
{
    const struct cut_filter *filter = cut->request.filter;
    struct cut_thread *thread = table_add(&cut->threads, input->number, sizeof *thread);

    cut->has_failed |= !thread;
    if (!thread)
        return NULL;
    thread->thread = input;
    thread->forked.thread = thread->released.thread = thread;
    thread->is_wanted = !filter->wants_thread || filter->wants_thread(filter->context, input);
    thread->began_earlier = input->kept.began_earlier;
    thread->tracers = input->kept.tracers;
    thread->goes_on = input->kept.goes_on;
    cut->lacks_threads |= !thread->is_wanted;
    return thread;
}

static int list_streams(struct cut *cut)
{
    const struct process *process = cut->process;
    const struct table *numbers = &process->stream_numbers, *positions = cut->request.positions;
    int result = 0;

    VEC_FOR_EACH (input, &process->threads) {
        struct cut_thread *thread = add_thread(cut, input);

        if (thread && process->legacy && input->streams)
            add_stream(cut, thread, input->streams);
    }
    for (size_t i = 0; !result && !cut->has_failed && i < numbers->capacity; i++) {
        const struct stream *input = numbers->slots[i].value;
        uint32_t number = (uint32_t)numbers->slots[i].key;
        struct cut_stream *stream =
            input && input->thread
                ? add_stream(cut, table_get(&cut->threads, input->thread->number), input)
                : NULL;

        if (!stream)
            continue;
        stream->position = positions ? table_get(positions, number) : NULL;
        stream->output.has_number = true;
        stream->output.number = number;
        result = list_chunks(cut, stream);
    }
    vec_sort(&cut->streams, compare_streams);
    VEC_FOR_EACH (stream, &cut->streams)
        if (!stream->thread->first || stream->thread->first->output.is_earlier)
            stream->thread->first = stream;
    return result;
}

static int finish_output(void *context, struct cut_output *output)
{
    cut_finish_output(context, output);
    return 0;
}

static void sum_up(struct cut *cut)
{
    const struct process *process = cut->process;
    int64_t end = MAX(process->outcome.end_time, process->outcome.alive_time);

    cut_visit_outputs(cut, finish_output, cut);
    VEC_FOR_EACH (stream, &cut->streams) {
        cut->goes_on |= stream->thread->goes_on;
        VEC_FOR_EACH (chunk, &stream->chunks) {
            cut->is_damaged |= chunk.is_damaged;
            cut->drops_mpi |= chunk.drops_mpi && chunk.entry.earliest <= cut->last;
        }
    }
    cut->goes_on |=
        process->kept.has_until || (process->has_start && end &&
                                    sync_time(&process->raw_line, end) > cut->request.filter->last);
    cut->goes_on &= cut->last < INT64_MAX;
    if (cut->unpackable)
        report_damage(cut->report,
                      "%s: %" PRIu64 " events have a layout that this build cannot write; "
                      "skipped them",
                      process->source->path, cut->unpackable);
    cut->is_damaged |= cut->unpackable != 0;
}

static bool may_lack_events(const struct process *process)
{
    return process->roles >> ROLE_PAUSED & 1 || process->header.lost ||
           process->header.flags & HEADER_INCOMPLETE ||
           (process->header.flags & HEADER_CLOSED && !process->is_intact);
}

int cut_plan(struct cut **planned, const struct cut_request *request, struct report *report)
{
    struct cut *cut = *planned = calloc(1, sizeof *cut);
    struct process *process = request->process;

    if (!cut)
        return report_no_memory(report);
    cut->request = *request;
    cut->process = process;
    cut->report = report;
    cut->lost = process->header.lost;
    set_window(cut);
    cut_list_kinds(cut);
    int result = list_streams(cut);
    cut->keeps_snapshots = !request->filter->wants_thread && !request->filter->wants_name;
    cut->follows_spans = cut->last < INT64_MAX && may_lack_events(process);
    if (!result && !cut->has_failed && process->legacy) {
        cut_legacy(cut);
    } else if (!result && !cut->has_failed) {
        if (cut->from > INT64_MIN && !(result = cut_open_spans(cut)))
            cut_carried(cut);
        if (!result)
            cut_window(cut);
    }
    if (!result)
        sum_up(cut);
    cut->report = &process->input->report;
    return result ? result : cut->has_failed ? report_no_memory(report) : 0;
}

bool cut_has_events(const struct cut *cut)
{
    if (cut->process->roles >> ROLE_PAUSED & 1 && !cut->has_wanted_name &&
        !cut->wanted_code.is_used)
        return false;
    VEC_FOR_EACH (stream, &cut->streams)
        if (stream->thread->has_output)
            return true;
    return false;
}

static int free_output(void *context, struct cut_output *output)
{
    (void)context;
    free(output->records.items);
    free(output->pieces.items);
    return 0;
}

static void free_thread(void *own)
{
    struct cut_thread *thread = own;

    table_free(&thread->depths, NULL);
    free(thread);
}

void cut_free(struct cut *cut)
{
    if (!cut)
        return;
    cut_visit_outputs(cut, free_output, NULL);
    VEC_FOR_EACH (stream, &cut->streams) {
        free(stream->chunks.items);
        free(stream->open_begins.items);
        free(stream);
    }
    free(cut->streams.items);
    table_free(&cut->threads, free_thread);
    table_free(&cut->kinds, free);
    table_free(&cut->stacks, NULL);
    table_free(&cut->sites, NULL);
    table_free(&cut->modules, NULL);
    table_free(&cut->snapshots, NULL);
    cut_free_blocks(&cut->blocks);
    spill_free(&cut->spill);
    free(cut->packer);
    free(cut->compressor);
    free(cut->packed.items);
    free(cut);
}
