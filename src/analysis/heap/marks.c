/* Reads ahead for marks, so that a replay can stop at each. */
#include "config.h"

#include "analysis/heap/marks.h"

#define NEW_MARKS_MAX 125
#define RARE_MARKS_MAX 125
#define RARE_COUNT 50 /* a name is rare until it has come this often */
#define STRETCHES 250
#define RARE_MARKS_PER_STRETCH 8

/* In a packet, its name follows. */
struct candidate {
    int64_t time, process_end;
    uint64_t process, number, name_size;
    const char *name;
};
typedef VEC(struct candidate) candidates_t;

struct chooser {
    size_t new_marks, rare_marks, rare_marks_in_stretch;
    uint64_t stretch;
    bool has_other_mark;
    struct table name_counts;
};

/* Traced calls belong on the timeline. Here they would crowd out the program's phases. */
static bool is_mark(unsigned kind, const char *name, const struct definition *definition)
{
    return (kind == LITL_KIND_EVENT || kind == LITL_KIND_BEGIN) && role_of(name) != ROLE_NAMING &&
           (!definition || definition->tracer <= TRACER_MALLOC);
}

static bool may_have_marks(const struct process *process)
{
    for (size_t i = 0; i < process->definitions.capacity; i++) {
        const struct definition *definition = process->definitions.slots[i].value;

        if (definition && is_mark(definition->kind, definition->name, definition))
            return true;
    }
    return false;
}

/* New and rare names have room of their own, so that a loop's marks cannot crowd them out. The rest
 * are thinned out evenly over the run. `count` is how often the name has come. */
static bool admit_mark(struct chooser *chooser, uintptr_t count, uint64_t stretch)
{
    if (stretch > chooser->stretch) {
        chooser->stretch = stretch;
        chooser->rare_marks_in_stretch = 0;
        chooser->has_other_mark = false;
    }
    if (count == 1 && chooser->new_marks < NEW_MARKS_MAX)
        chooser->new_marks++;
    else if (count <= RARE_COUNT && chooser->rare_marks < RARE_MARKS_MAX &&
             chooser->rare_marks_in_stretch++ < RARE_MARKS_PER_STRETCH)
        chooser->rare_marks++;
    else if (!chooser->has_other_mark)
        chooser->has_other_mark = true;
    else
        return false;
    return true;
}

/* 0 when out of memory. */
static uintptr_t count_name(struct table *counts, const char *name)
{
    uint64_t key = hash_bytes(0, name, strlen(name));
    uintptr_t count = (uintptr_t)table_get(counts, key) + 1;

    return table_put(counts, key, (void *)count) ? count : 0;
}

static uint64_t stretch_of(const struct replay *replay, int64_t time)
{
    uint64_t length = (uint64_t)time_between(replay->first, replay->last) / STRETCHES + 1;

    return (uint64_t)time_between(replay->first, time) / length;
}

/* Lists those of this worker's marks that could be admitted, whatever the others have: once a name
 * is no longer rare, only the first such mark of a stretch. */
static bool list_candidates(struct heap_marks *marks, const struct replay *replay,
                            candidates_t *candidates)
{
    struct report unheard = {0}; /* the replay tells of any damage */
    struct cursor cursor = {.report = &unheard};
    struct table name_counts = {0};
    uint64_t next_stretch = 0;
    bool is_fine = true;

    VEC_FOR_EACH (heap, &replay->live_heap.by_end)
        if (live_heap_owns(&replay->live_heap, heap) && may_have_marks(heap->process))
            VEC_FOR_EACH (thread, &heap->process->threads)
                is_fine = is_fine && cursor_add(&cursor, thread, replay->first, false);
    for (const litl_event_t *event;
         is_fine && (event = cursor_next_mixed(&cursor)) && event->time <= replay->last;) {
        if (!is_mark(event->kind, event->name, event_definition(event)) ||
            event->time < replay->first)
            continue;
        size_t process = ((const struct thread *)event->thread)->process->index;
        uintptr_t count = count_name(&name_counts, event->name);

        marks->count++;
        if (count > RARE_COUNT) {
            if (stretch_of(replay, event->time) < next_stretch)
                continue;
            next_stretch = stretch_of(replay, event->time) + 1;
        }
        is_fine =
            count &&
            vec_push(candidates,
                     (struct candidate){event->time, replay->live_heap.process_heaps[process].end,
                                        process, marks->count, strlen(event->name), event->name});
    }
    cursor_free(&cursor);
    table_free(&name_counts, NULL);
    return is_fine && !unheard.lacked_memory;
}

/* As one cursor over all processes would give them. */
static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = COMPARE(first->time, second->time);

    order = order ? order : COMPARE(first->process_end, second->process_end);
    order = order ? order : COMPARE(first->process, second->process);
    return order ? order : COMPARE(first->number, second->number);
}

static void gather_candidates(struct heap_marks *marks, struct live_heap *job,
                              candidates_t *candidates)
{
    struct workers *workers = job->input->workers;
    struct candidate sent;
    uint64_t count;

    packet_put(workers->to, &marks->count, sizeof marks->count);
    VEC_FOR_EACH (own, candidates) {
        packet_put(workers->to, &own, sizeof own);
        packet_put(workers->to, own.name, (size_t)own.name_size);
    }
    marks->count = candidates->count = 0;
    if (!live_heap_exchange(job))
        return;
    for (struct packet *from = workers->from;
         from < workers->from + workers->count && packet_take(from, &count, sizeof count); from++)
        for (marks->count += count; !job->has_failed && packet_take(from, &sent, sizeof sent);) {
            size_t size = (size_t)sent.name_size;

            sent.name = trace_set_intern(job->input, packet_view(from, size), size);
            job->has_failed = !sent.name || !vec_push(candidates, sent);
        }
    vec_sort(candidates, compare_candidates);
}

static void share_times(struct heap_marks *marks, struct live_heap *job)
{
    struct workers *workers = job->input->workers;
    int64_t time;

    for (unsigned i = 1; i < workers->count; i++)
        VEC_FOR_EACH (mark, &marks->chosen)
            packet_put(&workers->to[i], &mark.time, sizeof mark.time);
    if (live_heap_exchange(job))
        while (packet_take(workers->from, &time, sizeof time))
            job->has_failed |= !vec_push(&marks->chosen, (struct heap_mark){.time = time});
}

void heap_marks_find(struct heap_marks *marks, struct replay *replay)
{
    struct live_heap *job = &replay->live_heap;
    struct chooser chooser = {0};
    candidates_t candidates = {0};

    job->has_failed = job->has_failed || !list_candidates(marks, replay, &candidates);
    if (job->input->workers)
        gather_candidates(marks, job, &candidates);
    for (size_t i = 0; i < candidates.count && !job->has_failed; i++) {
        const struct candidate *at = &candidates.items[i];
        struct heap_mark mark = {at->name, job->input->processes.items[at->process], at->time};
        uintptr_t count = count_name(&chooser.name_counts, at->name);

        job->has_failed = !count || (admit_mark(&chooser, count, stretch_of(replay, at->time)) &&
                                     !vec_push(&marks->chosen, mark));
    }
    if (job->input->workers)
        share_times(marks, job);
    table_free(&chooser.name_counts, NULL);
    free(candidates.items);
}
