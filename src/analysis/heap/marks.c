/* Reads ahead for marks, so that a replay can stop at each. */
#include "config.h"

#include "analysis/heap/marks.h"

#include <errno.h>

#define NEW_MARKS_MAX 125
#define RARE_MARKS_MAX 125
#define RARE_COUNT 50 /* a name is rare until it has come this often */
#define STRETCHES 250
#define RARE_MARKS_PER_STRETCH 8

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

static bool see_mark(struct heap_marks *marks, struct chooser *chooser, struct heap_mark mark,
                     uint64_t stretch)
{
    uint64_t key = hash_bytes(0, mark.name, strlen(mark.name));
    uintptr_t count = (uintptr_t)table_get(&chooser->name_counts, key) + 1;

    marks->count++;
    return table_put(&chooser->name_counts, key, (void *)count) &&
           (!admit_mark(chooser, count, stretch) || vec_push(&marks->chosen, mark));
}

bool heap_marks_find(struct heap_marks *marks, const struct replay *replay)
{
    struct report unheard = {0}; /* the replay tells of any damage */
    struct cursor cursor = {.report = &unheard};
    struct chooser chooser = {0};
    uint64_t length = (uint64_t)time_between(replay->first, replay->last) / STRETCHES + 1;
    bool is_fine = true;

    VEC_FOR_EACH (heap, &replay->live_heap.by_end)
        if (may_have_marks(heap->process))
            VEC_FOR_EACH (thread, &heap->process->threads)
                is_fine = is_fine && cursor_add(&cursor, thread, replay->first, false);
    for (const litl_event_t *event;
         is_fine && (event = cursor_next_mixed(&cursor)) && event->time <= replay->last;)
        if (is_mark(event->kind, event->name, event_definition(event)) &&
            event->time >= replay->first)
            is_fine = see_mark(marks, &chooser,
                               (struct heap_mark){event->name,
                                                  ((const struct thread *)event->thread)->process,
                                                  event->time},
                               (uint64_t)time_between(replay->first, event->time) / length);
    cursor_free(&cursor);
    table_free(&chooser.name_counts, NULL);
    return is_fine && !unheard.lacked_memory;
}
