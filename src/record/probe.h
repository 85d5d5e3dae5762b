/* Recording one event, on every path that the inline probe does not cover. Safe in handlers. */
#ifndef RECORD_PROBE_H
#define RECORD_PROBE_H

#include "format/record.h"
#include "record/clock.h"
#include "record/thread.h"

/* The caller's stack pointer. Use it in the function that the program calls. */
#define CALLER_FRAME() ((uintptr_t)__builtin_dwarf_cfa())

struct claim {
    struct lane *lane;
    unsigned level;
    uint8_t *record, *payload, *end;
};

/* Finds the event a lane with room, at a level that no other probe is using, and marks that level
 * busy. False, with any loss counted, if there is to be no event. */
bool probe_find_room(struct claim *claim, struct gate *gate, size_t size, uintptr_t frame);

/* Counts an event that cannot be recorded at all. */
void probe_lose(struct gate *gate, const char *reason);

/* Stamps a record. The caller fills in the payload, and then commits. */
ALWAYS_INLINE bool probe_claim(struct claim *claim, struct gate *gate, uint32_t code, unsigned type,
                               size_t payload_size, uintptr_t frame)
{
    if (!gate || litl_key_(&gate->public) == LITL_KEY_OFF_)
        return false;
    if (unlikely(payload_size > MAX_EVENT_BYTES)) {
        probe_lose(gate, "an event is larger than 64 MiB");
        return false;
    }
    if (!probe_find_room(claim, gate, record_head_size(type) + payload_size, frame))
        return false;
    uint64_t time = claim->lane->in_ticks ? clock_ticks() : clock_stamp();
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
litl_t *probe_commit_unfilled(const struct claim *claim, uintptr_t frame);

/* Whether code at `frame` runs on top of the call that was made at `mark`. If not, that call has
 * returned, or was left by longjmp. */
bool probe_is_nested(uintptr_t frame, uintptr_t mark);

/* Records whole words: inline if it can, through the slow path if not. */
ALWAYS_INLINE void *probe_put_words(struct litl_gate_ *gate, uint32_t code, unsigned type,
                                    const uint64_t *words, size_t count)
{
    struct litl_lane_ *lane = NULL;
    uintptr_t key = litl_key_(gate);

    if (key == LITL_KEY_OFF_)
        return NULL;
    uint8_t *record = litl_open_(key, code, type, 8 * count, &lane);
    if (unlikely(!record))
        return litl_put_slow_(gate, code, type, words, 8 * count);
    for (size_t i = 0; i < count; i++)
        memcpy(record + RECORD_HEAD + 8 * i, &words[i], 8);
    litl_commit_(lane, record + RECORD_HEAD + 8 * count);
    return record;
}

#endif
