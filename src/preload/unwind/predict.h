/* Recognises a stack that a thread has had before, without walking it.
 *
 * A cached stack holds every word that the unwinding of one stack read. If the caller is the same
 * and all of those words are, so is the stack. Hints only choose which cached stack to try, so a
 * wrong or stale one costs time and nothing else. */
#ifndef PRELOAD_UNWIND_PREDICT_H
#define PRELOAD_UNWIND_PREDICT_H

#include "preload/unwind/stack_table.h"

#pragma GCC visibility push(hidden)

#define PREDICT_UNIT 32
#define CACHED_STACK_GROUP 4

/* A word that an unwinding read, and depended on. */
struct check {
    const uintptr_t *place;
    uintptr_t value;
};

struct cached_stack {
    uintptr_t pc, sp, fp;
    uint32_t node;
    uint16_t count; /* a multiple of CACHED_STACK_GROUP, filled up with repeats */
    bool needs_fp;
    uint64_t words[]; /* from the innermost: the value << 16, and how many words it lies past sp */
};

/* The head of a mapping that has the cached stacks after the hints. */
struct predictions {
    char no_cached_stack[PREDICT_UNIT]; /* zeros, which match nothing */
    uint32_t previous;                  /* the stack that came last */
    size_t waste; /* grows with each new cached stack, and shrinks with each right guess */
    size_t hint_mask, size, used;
    size_t walks;
    uint16_t hints[]; /* where cached stacks lie from the head, in units */
};

ALWAYS_INLINE uint16_t *predict_hint(struct predictions *predictions, uint64_t key)
{
    return &predictions->hints[key * 0x9e3779b97f4a7c15u >> 50 & predictions->hint_mask];
}

/* Programs repeat sequences, so the first try is what followed the previous stack last time. */
ALWAYS_INLINE uint16_t *predict_hint_in_turn(struct predictions *predictions,
                                             const struct caller *caller)
{
    return predict_hint(predictions, caller->pc ^ (uint64_t)caller->sp << 7 ^
                                         (uint64_t)predictions->previous << 28);
}

ALWAYS_INLINE struct cached_stack *predict_cached_stack(struct predictions *predictions,
                                                        size_t hint)
{
    return (struct cached_stack *)((char *)predictions + hint * PREDICT_UNIT);
}

ALWAYS_INLINE bool cached_stack_starts_at(const struct cached_stack *cached_stack,
                                          const struct caller *caller)
{
    return cached_stack->sp == caller->sp && cached_stack->pc == caller->pc &&
           (!cached_stack->needs_fp || cached_stack->fp == caller->fp);
}

/* Goes from the inside out, so that each load is one that a full walk would make too. */
ALWAYS_INLINE bool cached_stack_holds(const struct cached_stack *cached_stack,
                                      const struct caller *caller)
{
    const uintptr_t *stack = (const uintptr_t *)caller->sp;

    if (unlikely(!cached_stack_starts_at(cached_stack, caller)))
        return false;
    for (const uint64_t *word = cached_stack->words, *end = word + cached_stack->count; word < end;
         word += CACHED_STACK_GROUP)
        for (size_t i = 0; i < CACHED_STACK_GROUP; i++)
            if (unlikely(plain_return_address(stack[(uint16_t)word[i]]) != word[i] >> 16))
                return false;
    return true;
}

/* These two give the stack's id, or 0 for a wrong guess. */
ALWAYS_INLINE uint32_t predict_in_turn(struct predictions *predictions, const struct caller *caller)
{
    const struct cached_stack *cached_stack =
        predict_cached_stack(predictions, *predict_hint_in_turn(predictions, caller));

    if (unlikely(!cached_stack_holds(cached_stack, caller)))
        return 0;
    predictions->waste -= predictions->waste > 0;
    return predictions->previous = cached_stack->node;
}

uint32_t predict_by_content(struct predictions *predictions, const struct caller *caller);

/* Gives a small, empty one, or null when out of memory. */
struct predictions *predict_new(void);

/* Caches a stack that had to be walked. `head` has all but the checks. This may put a larger
 * cache in the place of the old. */
void predict_add(struct predictions **predictions, const struct cached_stack *head,
                 const struct check *checks);

void predict_forget(struct predictions *predictions);

#pragma GCC visibility pop

#endif
