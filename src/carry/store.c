/* Keeps copies of events in a list. */
#include "carry/store.h"

struct stored_event *store_add(struct store *store, const struct carry_event *event)
{
    size_t size = sizeof(struct stored_event) + event_extra_size(event);
    struct stored_event *stored = size <= store->limit - MIN(store->pool.used, store->limit)
                                      ? pool_take(&store->pool, size)
                                      : NULL;

    if (!stored) {
        store->lost++;
        return NULL;
    }
    event_copy_to(&stored->event, stored + 1, event);
    stored->previous = stored->link = NULL;
    if ((stored->next = store->first))
        stored->next->previous = stored;
    return store->first = stored;
}

struct stored_event *store_add_span(struct store *store, const struct carry_event *begin,
                                    const struct carry_event *end)
{
    struct stored_event *stored = store_add(store, end);

    if (!stored || (stored->link = store_add(store, begin)))
        return stored;
    store_remove(store, stored);
    return NULL;
}

void store_remove(struct store *store, struct stored_event *stored)
{
    for (struct stored_event *link; stored; stored = link) {
        link = stored->link;
        *(stored->previous ? &stored->previous->next : &store->first) = stored->next;
        if (stored->next)
            stored->next->previous = stored->previous;
        pool_give(&store->pool, stored, sizeof *stored + event_extra_size(&stored->event));
    }
}

void store_put(struct store *store, struct map *map, uint64_t key, struct stored_event *stored)
{
    store_remove(store, stored ? map_get(map, key) : map_remove(map, key));
    if (stored && !map_put(map, &store->pool, key, stored)) {
        store_remove(store, stored);
        store->lost++;
    }
}
