/* An event that waits in a quiet thread's buffer is folded, and much later read from there. The
 * scale that turns its ticks into a time may have been simplified meanwhile. So its carried form is
 * the like event that is nearest in time, and the older it is, the further off that may be. */
#include "config.h"

#include "read/cut/earlier.h"

#include "read/cut/reader.h"

#define MOST_SHIFT_NS 100000
#define AGE_PER_SHIFT 1000

struct earlier_event {
    uint64_t key;
    int64_t time;
    size_t number;
};

/* The same for an event and its carried form, in which a reallocation is an allocation. */
static uint64_t key_of(const struct cut_thread *thread, const struct carry_event *event)
{
    bool is_realloc = event->type == RECORD_REALLOC;
    const uint64_t facts[] = {thread->thread->number, event->code,
                              is_realloc ? RECORD_ALLOC : event->type, cut_word(event, is_realloc)};
    uint64_t key = 0;

    for (size_t i = 0; i < COUNT_OF(facts); i++)
        key = (key ^ key >> 32 ^ facts[i]) * 0x9e3779b97f4a7c15u;
    if (cut_is_heap_type(event->type))
        return key;
    key = hash_bytes(key, event->words, event->word_count * sizeof *event->words);
    return hash_bytes(key, event->tail, event->tail_size);
}

static int compare_events(const void *a, const void *b)
{
    const struct earlier_event *first = a, *second = b;

    if (first->key != second->key)
        return COMPARE(first->key, second->key);
    return first->time != second->time ? COMPARE(first->time, second->time)
                                       : COMPARE(first->number, second->number);
}

static void visit_events(struct earlier_events *earlier, struct cut *cut,
                         void (*visit)(struct earlier_events *, const struct cut_reader *, size_t))
{
    struct cut_reader reader = {cut, cut->report, .has_failed = false};
    size_t number = 0;

    VEC_FOR_EACH (stream, &cut->streams) {
        if (stream->position && stream->position->is_carried)
            continue;
        for (size_t i = 0; i < stream->chunks.count && stream->chunks.items[i].is_needed; i++) {
            cut_reader_open(&reader, stream, i);
            while (cut_reader_next(&reader) && reader.event.stored.time < cut->from)
                visit(earlier, &reader, number++);
        }
    }
    cut_reader_free(&reader);
}

static void add_event(struct earlier_events *earlier, const struct cut_reader *reader,
                      size_t number)
{
    const struct carry_event *stored = &reader->event.stored;
    struct earlier_event event = {key_of(reader->stream->thread, stored), stored->time, number};

    reader->cut->has_failed = reader->cut->has_failed || !vec_push(&earlier->is_carried, false) ||
                              !vec_push(&earlier->sorted, event);
}

void earlier_list(struct earlier_events *earlier, struct cut *cut)
{
    visit_events(earlier, cut, add_event);
    vec_sort(&earlier->sorted, compare_events);
}

/* Goes from `at` by `step`, to the first like event that is left and nearer than `*distance`. */
static size_t find_nearer(const struct earlier_events *earlier, const struct earlier_event *wanted,
                          size_t at, size_t step, uint64_t *distance)
{
    for (; at < earlier->sorted.count && earlier->sorted.items[at].key == wanted->key; at += step) {
        const struct earlier_event *event = &earlier->sorted.items[at];
        uint64_t own =
            (uint64_t)MAX(event->time, wanted->time) - (uint64_t)MIN(event->time, wanted->time);

        if (own >= *distance)
            break;
        if (!earlier->is_carried.items[event->number]) {
            *distance = own;
            return event->number;
        }
    }
    return SIZE_MAX;
}

void earlier_remove(struct earlier_events *earlier, const struct cut *cut,
                    const struct cut_thread *thread, const struct carry_event *carried)
{
    struct earlier_event wanted = {key_of(thread, carried), carried->time, 0};
    uint64_t age = (uint64_t)cut->from - (uint64_t)carried->time;
    uint64_t distance = MIN(age / AGE_PER_SHIFT, MOST_SHIFT_NS) + 1;
    size_t low = 0;

    for (size_t high = earlier->sorted.count, middle; low < high;)
        if (compare_events(&earlier->sorted.items[middle = low + (high - low) / 2], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    size_t after = find_nearer(earlier, &wanted, low, 1, &distance);
    size_t before = find_nearer(earlier, &wanted, low - 1, SIZE_MAX, &distance);
    if (before != SIZE_MAX || after != SIZE_MAX)
        earlier->is_carried.items[before != SIZE_MAX ? before : after] = true;
}

static void keep_event(struct earlier_events *earlier, const struct cut_reader *reader,
                       size_t number)
{
    if (number < earlier->is_carried.count && !earlier->is_carried.items[number])
        cut_put(reader->cut, &reader->stream->earlier, &reader->event);
}

void earlier_keep(struct earlier_events *earlier, struct cut *cut)
{
    if (earlier->sorted.count)
        visit_events(earlier, cut, keep_event);
    free(earlier->sorted.items);
    free(earlier->is_carried.items);
}
