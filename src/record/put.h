/* Records an event made of whole words: inline if it can, through the slow path if not. */
#ifndef RECORD_PUT_H
#define RECORD_PUT_H

#include "format/record.h"

/* Added to a type for litl_put_slow_: the payload has its stack, if it is to have one. */
#define PUT_AS_IT_IS 0x100

/* A record that the next may share its time with. */
struct stamp {
    const uint8_t *end;
    uint64_t time;
};

/* Claims the place right after the stamped record, if nothing has come since. */
ALWAYS_INLINE uint8_t *put_open_after(const struct stamp *stamp, uintptr_t key, uint32_t code,
                                      unsigned type, size_t size, struct litl_lane_ **claimed)
{
#if LITL_HAVE_COUNTER_
    if (litl_self_.busy)
        return NULL;
    LITL_STACK_POINTER_(litl_self_.busy);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct litl_lane_ *lane = *claimed = litl_self_.lane;
    uint8_t *record = lane->cursor;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (likely(lane->key == key && record == stamp->end &&
               (uintptr_t)record + RECORD_HEAD + size <= (uintptr_t)lane->limit)) {
        record_put_head(record, stamp->time, code, type, size);
        return record;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    litl_self_.busy = 0;
#else
    (void)stamp, (void)key, (void)code, (void)type, (void)size, (void)claimed;
#endif
    return NULL;
}

ALWAYS_INLINE void put_each_word(uint8_t *to, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];

        /* Word by word: a vector load would stall on the stores that have just made these. */
        __asm__("" : "+r"(word));
        memcpy(to + 8 * i, &word, 8);
    }
}

/* `stamp` may be null. False, with nothing recorded, if it needs the slow path. */
ALWAYS_INLINE bool put_words_inline(struct stamp *stamp, uintptr_t key, uint32_t code,
                                    unsigned type, const uint64_t *words, size_t count)
{
    struct litl_lane_ *lane = NULL;
    uint8_t *record =
        stamp && stamp->end ? put_open_after(stamp, key, code, type, 8 * count, &lane) : NULL;
    if (!record && unlikely(!(record = litl_open_(key, code, type, 8 * count, &lane)))) {
        if (stamp)
            stamp->end = NULL;
        return false;
    }
    if (stamp)
        *stamp = (struct stamp){record + RECORD_HEAD + 8 * count, record_time(record)};
    put_each_word(record + RECORD_HEAD, words, count);
    litl_commit_(lane, record + RECORD_HEAD + 8 * count);
    return true;
}

ALWAYS_INLINE void put_words_at(struct stamp *stamp, struct litl_gate_ *gate, uint32_t code,
                                unsigned type, const uint64_t *words, size_t count)
{
    uintptr_t key = litl_key_(gate);

    if (key == LITL_KEY_OFF_ || likely(put_words_inline(stamp, key, code, type, words, count)))
        return;
    uint64_t copy[RECORD_MAX_WORDS]; /* so that `words` can stay in registers */
    put_each_word((uint8_t *)copy, words, count);
    litl_put_slow_(gate, code, type | PUT_AS_IT_IS, count ? copy : NULL, 8 * count);
}

ALWAYS_INLINE void put_words(struct litl_gate_ *gate, uint32_t code, unsigned type,
                             const uint64_t *words, size_t count)
{
    put_words_at(NULL, gate, code, type, words, count);
}

#endif
