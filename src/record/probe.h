/* Recording one event, on every path that the inline probe does not cover. Safe in handlers. */
#ifndef RECORD_PROBE_H
#define RECORD_PROBE_H

#include "format/record.h"
#include "record/clock.h"
#include "record/thread.h"

/* Set once, at the start, if the events of litl.h are to have stacks. */
extern stack_fn *probe_event_stack;

struct claim {
    struct lane *lane;
    unsigned level;
    uint8_t *record, *payload, *end;
};

/* Gives the place for a record, if the open segment has it. */
static inline uint8_t *lane_room(const struct side_region *shared, size_t size)
{
    /* The cursor first: finalize may swap the lane for zeros, and the limit must then be 0 too. */
    uint8_t *cursor = __atomic_load_n(&shared->lane.cursor, __ATOMIC_ACQUIRE);
    uint8_t *limit = __atomic_load_n(&shared->lane.limit, __ATOMIC_RELAXED);

    return (uintptr_t)cursor + size <= (uintptr_t)limit ? cursor : NULL;
}

/* Finds the event a lane with room, at a level that no other probe is using, and marks that level
 * busy. False, with any loss counted, if there is to be no event. */
bool probe_find_room(struct claim *claim, struct gate *gate, size_t size, uintptr_t frame);

/* Counts an event that cannot be recorded at all. */
void probe_lose(struct gate *gate, const char *reason);

/* The usual case of probe_find_room: the thread's newest lane is this trace's, and has room. */
ALWAYS_INLINE bool probe_has_room(struct claim *claim, uintptr_t key, size_t size, uintptr_t frame)
{
    if (unlikely(*self_busy(0)))
        return false;
    *self_busy(0) = frame;
    atomic_signal_fence(memory_order_seq_cst);
    struct lane *lane = self.lanes[0];
    if (likely(lane && lane->key == key)) {
        struct side_region *shared = lane->shared;

        if (likely((!shared->pending || record_fill_of(shared->pending) == RECORD_FILLED) &&
                   (claim->record = lane_room(shared, size)))) {
            __atomic_store_n(&shared->pending, NULL, __ATOMIC_RELEASE);
            claim->lane = lane;
            claim->level = 0;
            return true;
        }
    }
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(0) = 0;
    return false;
}

/* Stamps a record. The caller fills in the payload, and then commits. */
ALWAYS_INLINE bool probe_claim(struct claim *claim, struct gate *gate, uint32_t code, unsigned type,
                               size_t payload_size, uintptr_t frame)
{
    uintptr_t key = gate ? litl_key_(&gate->public) : LITL_KEY_OFF_;
    size_t size = record_head_size(type) + payload_size;

    if (key == LITL_KEY_OFF_)
        return false;
    if (unlikely(payload_size > MAX_EVENT_BYTES)) {
        probe_lose(gate, "an event is larger than 64 MiB");
        return false;
    }
    if (unlikely(!probe_has_room(claim, key, size, frame))) {
        struct claim found; /* so that `claim` can stay in registers */

        if (!probe_find_room(&found, gate, size, frame))
            return false;
        *claim = found;
    }
    uint64_t time = claim->lane->in_ticks ? clock_ticks() : clock_stamp(claim->lane->needs_order);
    claim->payload = record_put_head(claim->record, time, code, type, payload_size);
    claim->end = claim->payload + payload_size;
    return true;
}

ALWAYS_INLINE litl_t *probe_commit(const struct claim *claim)
{
    /* Release: whoever sees the new cursor, another process too, sees the record. */
    __atomic_store_n(&claim->lane->shared->lane.cursor, claim->end, __ATOMIC_RELEASE);
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(claim->level) = 0;
    return (litl_t *)(claim->record + RECORD_LITL_T);
}

/* Commits a record whose payload the program has yet to fill. */
ALWAYS_INLINE litl_t *probe_commit_unfilled(const struct claim *claim, uintptr_t frame)
{
    size_t size = (size_t)(claim->end - claim->payload);

    if (size >= RECORD_CANARY_SIZE)
        memcpy(claim->end - RECORD_CANARY_SIZE, RECORD_CANARY, RECORD_CANARY_SIZE);
    else
        memcpy(claim->payload, &RECORD_CANARY[RECORD_CANARY_SIZE - size], size);
    if (size) {
        claim->lane->pending_frame = frame;
        __atomic_store_n(&claim->lane->shared->pending, claim->record, __ATOMIC_RELEASE);
    }
    return probe_commit(claim);
}

/* As preload.h describes them. */
void probe_mark_time(struct time_mark *mark);
void probe_put_earlier(litl_id_t event, uint64_t time, const struct time_mark *since);
bool probe_await_resumption(void (*function)(void));
void *probe_put_at_resumption(litl_id_t event);

/* Calls the function that the thread has given to probe_await_resumption, if its time has come. */
void probe_notice_resumption(void);
struct litl_lane_ *probe_claim_last(const uint8_t *first, const uint8_t *record, uint64_t time,
                                    const struct duration *age);

/* Whether code at `frame` runs on top of the call that was made at `mark`. If not, that call has
 * returned, or was left by longjmp. */
bool probe_is_nested(uintptr_t frame, uintptr_t mark);

/* The stack lanes, as preload.h describes them. */
void **probe_stack_lane_slot(unsigned number);
bool probe_put_stack_record(unsigned number, unsigned type, uint32_t id, uint64_t first,
                            uint64_t second);

#endif
