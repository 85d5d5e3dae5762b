/* Groups the threads that are at the same place in the code. */
#include "config.h"

#include "analysis/waits/last_state.h"

static uint64_t hash_span(uint64_t hash, struct entered_span span)
{
    return span.name
               ? key_with(hash_bytes(hash, span.name, strlen(span.name)), (uintptr_t)span.site)
               : hash;
}

struct place_group {
    size_t first, size;
};

static int compare_places(const void *a, const void *b)
{
    const struct thread_place *first = a, *second = b;
    const struct process *one = first->thread->process, *other = second->thread->process;

    if (first->group != second->group)
        return COMPARE(first->group, second->group);
    if (one != other)
        return one->info.rank != other->info.rank ? COMPARE(one->info.rank, other->info.rank)
                                                  : COMPARE(one->index, other->index);
    return COMPARE(first->thread->info.tid, second->thread->info.tid);
}

static int compare_groups(const void *a, const void *b)
{
    const struct place_group *first = *(struct place_group *const *)a,
                             *second = *(struct place_group *const *)b;

    return first->size != second->size ? COMPARE(first->size, second->size)
                                       : COMPARE(first->first, second->first);
}

/* Until the groups are sorted, a place has the address of its own. */
void group_places(struct last_state *state, struct where *where)
{
    struct thread_place *places = where->threads.items;
    VEC(struct place_group *) groups = {0};
    struct table by_hash = {0};

    vec_sort(&where->threads, compare_places);
    for (size_t i = 0; i < where->threads.count && !state->has_failed; i++) {
        struct thread_place *place = &places[i];
        uint64_t hash = 2u * place->is_deadlocked + place->is_polling;

        VEC_FOR_EACH (span, &place->inside)
            hash = hash_span(hash, span);
        if (!place->inside.count || place->is_polling)
            hash = hash_span(~hash, place->previous);
        struct place_group *group = last_state_entry(state, &by_hash, hash, sizeof *group);
        if (group && !group->size++) {
            group->first = i;
            state->has_failed |= !vec_push(&groups, group);
        }
        place->group = (uintptr_t)group;
    }
    vec_sort(&groups, compare_groups);
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i]->first = i;
    for (size_t i = 0; i < where->threads.count && !state->has_failed; i++)
        places[i].group = ((struct place_group *)places[i].group)->first;
    vec_sort(&where->threads, compare_places);
    table_free(&by_hash, free);
    free(groups.items);
}
