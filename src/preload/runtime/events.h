/* How a tracer records: a call is a begin and an end of one name. The begin is in the buffer before
 * the call runs, so a killed or hung process shows what it was inside. All of this is safe in
 * signal handlers, and leaves errno alone. */
#ifndef PRELOAD_RUNTIME_EVENTS_H
#define PRELOAD_RUNTIME_EVENTS_H

#include "preload/runtime/runtime.h"

/* The id of a caller's one frame, or with the setting `call_sites` of its whole stack. It goes in
 * the word after an event's fields. */
LITL_API stack_fn litl_private_call_site_;
#define event_site litl_private_call_site_

/* If not, a return address that this thread has just been given the site of always has that one,
 * which a tracer may keep. Under Python, a site goes on to the script's line. */
LITL_API bool litl_private_has_call_sites_(void);

/* Moves on to the caller's caller, for a frame that is a library's and not the program's. The frame
 * must be a plain one, on this stack. False if that fails. */
LITL_API bool litl_private_step_out_(struct caller *caller);

/* False during a pause, and for the recorder's own calls. A wrapper asks once, at its start. */
ALWAYS_INLINE bool events_are_wanted(void)
{
    return likely(runtime_is_recording() && litl_self_.busy != GUARD_BUSY);
}

/* 0, with the event counted as lost, if there is no room for its definition. */
ALWAYS_INLINE litl_id_t event_id(struct event_type *type)
{
    litl_id_t id = __atomic_load_n(&type->id, __ATOMIC_RELAXED);

    return likely(id) ? id : recorder.define_event(type);
}

/* A word for each field, none of them a string, and maybe a stack. `count` should be a constant. */
ALWAYS_INLINE void event_put(struct event_type *type, const uint64_t *words, size_t count)
{
    litl_id_t id = event_id(type);

    if (likely(id))
        put_words(litl_gate_now_(), id, RECORD_NAMED, words, count);
}

/* The same, for several events of one instant, which read the clock once. Start with a zeroed
 * stamp. */
ALWAYS_INLINE void event_put_at(struct stamp *stamp, struct event_type *type, const uint64_t *words,
                                size_t count)
{
    litl_id_t id = event_id(type);

    if (likely(id))
        put_words_at(stamp, litl_gate_now_(), id, RECORD_NAMED, words, count);
}

/* For a tracer that may change the record later: gives it, or null. `id` may be 0. */
ALWAYS_INLINE uint8_t *event_put_id(litl_id_t id, const uint64_t *words, size_t count)
{
    struct litl_gate_ *gate = litl_gate_now_();
    struct litl_lane_ *lane = NULL;

    if (!id)
        return NULL;
    uint8_t *record = litl_open_(litl_key_(gate), id, RECORD_NAMED, 8 * count, &lane);
    if (unlikely(!record)) {
        record = litl_put_slow_(gate, id, RECORD_NAMED | PUT_AS_IT_IS, words, 8 * count);
        return record ? record - RECORD_LITL_T : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];

        __asm__("" : "+r"(word)); /* as in put_words_at */
        memcpy(record + RECORD_HEAD + 8 * i, &word, 8);
    }
    litl_commit_(lane, record + RECORD_HEAD + 8 * count);
    return record;
}

/* For a type with strings. `stack` may be STACK_NONE. */
static inline void event_put_text(struct event_type *type, const litl_value_t *values,
                                  uint32_t stack)
{
    litl_id_t id = event_id(type);

    if (id)
        recorder.put_text(id, values, stack);
}

#endif
