/* Finds a process's pauses, and keeps a clock that leaves them out. */
#include "config.h"

#include "analysis/regions/counted_time.h"

bool time_edges_take(time_edges_t *edges, const litl_event_t *event)
{
    enum role role = role_of(event->name);

    if (role == ROLE_RESUMED && !edges->count &&
        !vec_push(edges, (struct time_edge){INT64_MIN, EDGE_PAUSE}))
        return false;
    return (role != ROLE_PAUSED && role != ROLE_RESUMED) ||
           vec_push(edges, (struct time_edge){event->time,
                                              role == ROLE_PAUSED ? EDGE_PAUSE : EDGE_RESUME});
}

/* One thread records a pause for all, so this takes a pass of its own. */
static bool find_pauses(time_edges_t *edges, const struct process *process)
{
    struct report unheard = {0}; /* the reading that follows tells of damage */
    struct cursor cursor = {.report = &unheard};
    bool has_memory = true;

    VEC_FOR_EACH (thread, &process->threads)
        has_memory = has_memory && cursor_add(&cursor, thread, INT64_MIN, false);
    for (const litl_event_t *event; has_memory && (event = cursor_next_mixed(&cursor));)
        has_memory = time_edges_take(edges, event);
    cursor_free(&cursor);
    return has_memory && !unheard.lacked_memory;
}

/* After the edges of the same time, since pauses and resumptions must keep their order. */
static bool insert(time_edges_t *edges, struct time_edge edge)
{
    size_t at = edges->count;

    if (!vec_push(edges, edge))
        return false;
    for (; at && edges->items[at - 1].time > edge.time; at--)
        edges->items[at] = edges->items[at - 1];
    edges->items[at] = edge;
    return true;
}

bool time_edges_find(time_edges_t *edges, const struct process *process,
                     const struct selection *range)
{
    edges->count = 0;
    return (!(process->roles & (1u << ROLE_PAUSED | 1u << ROLE_RESUMED)) ||
            find_pauses(edges, process)) &&
           insert(edges, (struct time_edge){range->from, EDGE_FROM}) &&
           (range->last == INT64_MAX ||
            insert(edges, (struct time_edge){range->last + 1, EDGE_UNTIL}));
}

bool time_edges_extend(time_edges_t *edges, const struct process *process)
{
    time_edges_t found = {0};
    bool has_paused = false;
    bool has_memory = !(process->roles & (1u << ROLE_PAUSED | 1u << ROLE_RESUMED)) ||
                      find_pauses(&found, process);

    for (size_t i = 0; found.count && !has_paused && i < edges->count; i++)
        has_paused = edges->items[i].kind == EDGE_PAUSE;
    VEC_FOR_EACH (edge, &found)
        has_memory = has_memory && ((has_paused && edge.time == INT64_MIN) || insert(edges, edge));
    free(found.items);
    return has_memory;
}

struct counted_clock counted_clock_start(const time_edges_t *edges)
{
    return (struct counted_clock){edges->items->time, .edge = edges->items,
                                  .end = edges->items + edges->count};
}

const struct time_edge *counted_clock_pass(struct counted_clock *clock, int64_t time)
{
    if (clock->edge == clock->end || clock->edge->time > time)
        return NULL;
    const struct time_edge *edge = clock->edge++;
    uint64_t reading = counted_clock_read(clock, edge->time);

    clock->has_started |= edge->kind == EDGE_FROM;
    clock->is_over |= edge->kind == EDGE_UNTIL;
    if (edge->kind == EDGE_PAUSE || edge->kind == EDGE_RESUME)
        clock->is_paused = edge->kind == EDGE_PAUSE;
    clock->mask = clock->has_started && !clock->is_paused && !clock->is_over ? UINT64_MAX : 0;
    clock->offset = reading - ((uint64_t)edge->time & clock->mask);
    clock->next_edge = clock->edge < clock->end ? clock->edge->time : INT64_MAX;
    return edge;
}

uint64_t time_edges_paused(const time_edges_t *edges, int64_t start, int64_t end)
{
    struct counted_clock clock = counted_clock_start(edges);

    if (start >= end)
        return 0;
    while (counted_clock_pass(&clock, start))
        continue;
    uint64_t first = counted_clock_read(&clock, start);
    while (counted_clock_pass(&clock, end))
        continue;
    return (uint64_t)end - (uint64_t)start - (counted_clock_read(&clock, end) - first);
}
