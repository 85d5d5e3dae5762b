/* Chooses the chunks before the window that the carry needs, and finds the begins of open spans.
 *
 * A stream is gone through backwards. An end takes the latest open span of its name, so a begin is
 * open unless an end of that name is waiting for it. Threads sum up the chunks, and only a chunk
 * that leaves more spans open than ends are waiting is decoded. */
#include "config.h"

#include <errno.h>

#include "base/parallel.h"
#include "read/cut/reader.h"
#include "read/cut/span_order.h"

#define TASK_CHUNKS 64

/* A counter has neither ends nor begins. */
struct name_sum {
    size_t chunk;
    uint32_t name;
    struct unpaired unpaired;
};

typedef VEC(struct name_sum) name_sums_t;

struct task {
    struct cut_stream *stream;
    size_t first, end;
};

struct summer {
    struct cut_reader reader;
    struct span_order order;
    VEC(uint32_t) marks; /* by shape */
    VEC(uint32_t) names; /* those of the chunk's spans */
    uint32_t *places;    /* by name: its place among those, if it is there */
};

struct waiting {
    const struct cut_stream *stream; /* unless it is this one, nothing has been seen */
    uint64_t ends;
};

struct search {
    struct cut *cut;
    VEC(struct task) tasks;
    size_t window;
    struct summer *summers; /* by thread */
    name_sums_t *sums;      /* by task, within the window */

    struct waiting *waiting; /* by name */
    const struct cut_stream *last_with_spans;
    struct cut_reader reader;
    VEC(const struct cut_kind *) events;
};

/* Gives the shapes their marks, and returns how many names of spans there are. */
static uint32_t mark_shapes(struct summer *summer, name_sums_t *sums)
{
    struct cut_reader *reader = &summer->reader;
    struct cut_kind *const *kinds = reader->kinds.items;
    uint32_t *marks = summer->marks.items, *names = summer->names.items, *places = summer->places;
    uint32_t count = 0;
    bool is_wanted = reader->stream->thread->is_wanted;

    for (size_t i = 0, end = reader->open.unpacker.shapes.count; i < end; i++) {
        const struct cut_kind *kind = kinds[i];
        uint32_t name = kind->name, place = places[name];

        if (likely(kind->care == CARE_SPAN && is_wanted)) {
            /* Without a branch, since begins and ends come in any order. */
            names[count] = name;
            place = names[MIN(place, count)] == name ? MIN(place, count) : count;
            count += place == count;
            marks[i] = 2 * (places[name] = place) + kind->is_end;
            continue;
        }
        marks[i] = SPAN_ORDER_NONE;
        if (!is_wanted && kind->definition->kind != DEFINES_HEAP && !cut_is_shared(kind))
            continue;
        reader->chunk->is_needed |= kind->care == CARE_ALL;
        if (kind->care == CARE_COUNTER)
            sums->items[sums->count++] = (struct name_sum){cut_reader_chunk(reader), .name = name};
    }
    return count;
}

/* False when out of memory. */
static bool sum_chunk(struct summer *summer, name_sums_t *sums)
{
    struct cut_reader *reader = &summer->reader;
    size_t shape_count = reader->open.unpacker.shapes.count, number = cut_reader_chunk(reader);

    if (!vec_reserve(&summer->marks, shape_count) || !vec_reserve(&summer->names, shape_count) ||
        !vec_reserve(sums, sums->count + shape_count))
        return false;
    summer->names.count = mark_shapes(summer, sums);
    if (!(reader->chunk->has_spans = summer->names.count))
        return true;
    int result = span_order_read(&summer->order, &reader->open.unpacker, summer->marks.items,
                                 summer->names.count);
    if (result == -EBADMSG)
        cut_reader_give_up(reader);
    for (size_t i = 0; !result && i < summer->names.count; i++) {
        struct unpaired unpaired = summer->order.names.items[i];

        if (unpaired.ends || unpaired.begins)
            sums->items[sums->count++] =
                (struct name_sum){number, summer->names.items[i], unpaired};
    }
    return result != -ENOMEM;
}

static int sum_chunks(void *context, size_t number, unsigned thread, struct report *report)
{
    struct search *search = context;
    const struct task *task = &search->tasks.items[number];
    struct summer *summer = &search->summers[thread];
    name_sums_t *sums = &search->sums[number % search->window];
    bool has_memory = summer->places || (summer->places = calloc(search->cut->name_count + 1,
                                                                 sizeof *summer->places));

    summer->reader.cut = search->cut;
    summer->reader.report = report;
    sums->count = 0;
    for (size_t i = task->first; has_memory && i < task->end; i++)
        if (cut_reader_open(&summer->reader, task->stream, i))
            has_memory = sum_chunk(summer, sums);
    return has_memory && !summer->reader.has_failed ? 0 : report_no_memory(report);
}

static uint64_t *waiting_ends(struct search *search, const struct cut_stream *stream, uint32_t name)
{
    struct waiting *waiting = &search->waiting[name];

    if (waiting->stream != stream)
        *waiting = (struct waiting){stream, 0};
    return &waiting->ends;
}

static bool list_open_begins(struct search *search, struct cut_stream *stream, size_t chunk)
{
    struct cut_reader *reader = &search->reader;

    search->events.count = 0;
    stream->chunks.items[chunk].is_needed = true;
    cut_reader_open(reader, stream, chunk);
    while (cut_reader_next(reader) && reader->event.stored.time < search->cut->from)
        if (!vec_push(&search->events, reader->event.kind))
            return false;
    for (size_t i = search->events.count; stream->thread->is_wanted && i-- > 0;) {
        const struct cut_kind *kind = search->events.items[i];
        uint64_t *ends = kind->care == CARE_SPAN ? waiting_ends(search, stream, kind->name) : NULL;

        if (ends && kind->is_end)
            ++*ends;
        else if (ends && *ends)
            --*ends;
        else if (ends && !vec_push(&stream->open_begins, ((struct cut_place){chunk, (uint32_t)i})))
            return false;
    }
    return !reader->has_failed;
}

/* `sums` to `end` are those of one chunk. */
static bool pass_chunk(struct search *search, struct cut_stream *stream, size_t number,
                       const struct name_sum *sums, const struct name_sum *end)
{
    struct cut_chunk *chunk = &stream->chunks.items[number];
    bool has_open = false;

    if (chunk->has_spans && search->last_with_spans != stream) {
        search->last_with_spans = stream;
        stream->thread->span_streams++;
    }
    if (chunk->entry.latest >= search->cut->from)
        return list_open_begins(search, stream, number);
    for (const struct name_sum *sum = sums; sum < end; sum++) {
        bool is_counter = !sum->unpaired.ends && !sum->unpaired.begins;

        chunk->is_needed |= is_counter && search->waiting[sum->name].stream != stream;
        has_open |= sum->unpaired.begins > *waiting_ends(search, stream, sum->name);
    }
    stream->thread->tracers |= chunk->tracers;
    if (has_open)
        return list_open_begins(search, stream, number);
    for (const struct name_sum *sum = sums; sum < end; sum++)
        search->waiting[sum->name].ends += (uint64_t)sum->unpaired.ends - sum->unpaired.begins;
    return true;
}

static int pass_chunks(void *context, size_t number, struct report *report)
{
    struct search *search = context;
    const struct task *task = &search->tasks.items[number];
    const name_sums_t *sums = &search->sums[number % search->window];

    search->reader.report = report;
    for (size_t i = task->end, end = sums->count, first = end; i-- > task->first; end = first) {
        while (first && sums->items[first - 1].chunk == i)
            first--;
        if (!pass_chunk(search, task->stream, i, first < end ? &sums->items[first] : NULL,
                        first < end ? &sums->items[end] : NULL))
            return report_no_memory(report);
    }
    return 0;
}

static size_t count_before(const struct cut *cut, const struct cut_stream *stream)
{
    size_t count = 0;

    while (!stream->output.is_earlier && count < stream->chunks.count &&
           stream->chunks.items[count].entry.earliest < cut->from)
        count++;
    return count;
}

static int search_streams(struct cut *cut)
{
    unsigned threads = MAX(cut->request.jobs, 1);
    struct search search = {cut, .window = (size_t)4 * threads, .reader.cut = cut};
    bool has_memory = (search.summers = calloc(threads, sizeof *search.summers)) &&
                      (search.sums = calloc(search.window, sizeof *search.sums)) &&
                      (search.waiting = calloc(cut->name_count + 1, sizeof *search.waiting));

    VEC_FOR_EACH (stream, &cut->streams)
        for (size_t end = count_before(cut, stream), first; has_memory && end; end = first) {
            first = end - MIN(end, TASK_CHUNKS);
            has_memory = vec_push(&search.tasks, ((struct task){stream, first, end}));
        }
    struct parallel parallel = {threads,    search.tasks.count, &search,
                                sum_chunks, pass_chunks,        .window = search.window};
    int result = has_memory ? parallel_run(&parallel, cut->report) : report_no_memory(cut->report);

    for (struct summer *at = search.summers; at && at < search.summers + threads; at++) {
        at->reader.cut = cut;
        cut_reader_free(&at->reader);
        free(at->order.marks.items);
        free(at->order.names.items);
        free(at->marks.items);
        free(at->names.items);
        free(at->places);
    }
    for (size_t i = 0; search.sums && i < search.window; i++)
        free(search.sums[i].items);
    cut_reader_free(&search.reader);
    free(search.events.items);
    free(search.tasks.items);
    free(search.summers);
    free(search.sums);
    free(search.waiting);
    return result;
}

int cut_open_spans(struct cut *cut)
{
    bool is_searched = !cut->request.positions && cut->cares >> CARE_SPAN & 1;
    int result = is_searched ? search_streams(cut) : 0;
    bool needs_any = cut->request.positions || cut->cares > 1u << CARE_NONE || cut->lost;

    VEC_FOR_EACH (stream, &cut->streams) {
        struct cut_thread *thread = stream->thread;

        /* A handler's spans may pair with those of the code that it interrupted. */
        thread->gives_all_spans = !is_searched || thread->span_streams > 1;
        for (size_t i = count_before(cut, stream); thread->gives_all_spans && i-- > 0;)
            stream->chunks.items[i].is_needed = needs_any;
    }
    return result;
}
