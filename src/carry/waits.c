/* What a thread that still waits for a lock, a condition or a semaphore has missed: the one that
 * got the lock last, and the last wake. See format/pthread_events.h. */
#include "carry/state.h"

struct waited_object {
    uint64_t waiters;
    struct stored_event *last;
};

static void begin_wait(struct carry *carry, uint64_t address)
{
    struct waited_object *object = map_get(&carry->waited, address);
    struct store *store = &carry->store;

    if (!object && (store->pool.used > store->limit / 2 ||
                    !(object = pool_take_zeroed(&store->pool, sizeof *object)) ||
                    !map_put(&carry->waited, &store->pool, address, object))) {
        pool_give(&store->pool, object, sizeof *object);
        store->lost++;
        return;
    }
    object->waiters++;
}

void carry_take_wait(struct carry *carry, const struct carry_event *event,
                     const struct code_info *info, const struct carry_event *begin)
{
    const struct carry_event *first = info->kind == LITL_KIND_END ? begin : event;
    const struct code_info *first_info = first ? code_info(&carry->codes, first->code) : NULL;
    struct store *store = &carry->store;

    if (!first || first_info->purpose != info->purpose ||
        (info->purpose == PURPOSE_WAKE) != (info->kind == LITL_KIND_EVENT))
        return;
    uint64_t address = code_field(first_info, first);
    struct waited_object *object = map_get(&carry->waited, address);

    if (info->kind == LITL_KIND_BEGIN) {
        begin_wait(carry, address);
    } else if (!object) {
        return;
    } else if (info->purpose == PURPOSE_WAKE) {
        store_remove(store, object->last);
        object->last = store_add(store, event);
    } else if (!--object->waiters) {
        store_remove(store, object->last);
        pool_give(&store->pool, map_remove(&carry->waited, address), sizeof *object);
    } else if (info->purpose == PURPOSE_LOCK_WAIT && info->field == info->field_count) {
        store_remove(store, object->last);
        object->last = store_add_span(store, begin, event);
    }
}
