/* Records an event made of whole words: inline if it can, through the slow path if not. */
#ifndef RECORD_PUT_H
#define RECORD_PUT_H

#include "format/record.h"

/* Added to a type for litl_put_slow_: the payload has its stack, if it is to have one. */
#define PUT_AS_IT_IS 0x100

ALWAYS_INLINE void put_words(struct litl_gate_ *gate, uint32_t code, unsigned type,
                             const uint64_t *words, size_t count)
{
    struct litl_lane_ *lane = NULL;
    uintptr_t key = litl_key_(gate);

    if (key == LITL_KEY_OFF_)
        return;
    uint8_t *record = litl_open_(key, code, type, 8 * count, &lane);
    if (unlikely(!record)) {
        uint64_t copy[RECORD_MAX_WORDS]; /* so that `words` can stay in registers */

        for (size_t i = 0; i < count; i++)
            copy[i] = words[i];
        litl_put_slow_(gate, code, type | PUT_AS_IT_IS, count ? copy : NULL, 8 * count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];

        /* Word by word: a vector load would stall on the stores that have just made these. */
        __asm__("" : "+r"(word));
        memcpy(record + RECORD_HEAD + 8 * i, &word, 8);
    }
    litl_commit_(lane, record + RECORD_HEAD + 8 * count);
}

#endif
