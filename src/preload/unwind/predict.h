/* Recognises a stack that a thread has had before, without walking it.
 *
 * A cached stack holds every word that the unwinding of one stack read. If the caller is the same
 * and all of those words are, so is the stack. Hints only choose which cached stack to try, so a
 * wrong one costs time and nothing else. */
#ifndef PRELOAD_UNWIND_PREDICT_H
#define PRELOAD_UNWIND_PREDICT_H

#include "preload/unwind/stack_table.h"

#pragma GCC visibility push(hidden)

#define PREDICT_UNIT 64
#define CACHED_STACK_GROUP 4
#define SUCCESSOR_BITS 3
#define CONTENT_CHECKS 8
#define PREDICT_HINTS 8704 /* every hint is lower */

/* A word that an unwinding read, and depended on. */
struct check {
    const uintptr_t *place;
    uintptr_t value;
};

/* A hint says where one of these lies from the head of its mapping, in units. */
struct cached_stack {
    uint16_t mark;  /* tells the start of a cached stack from the middle of one */
    uint16_t count; /* a multiple of CACHED_STACK_GROUP, filled up with repeats */
    uint32_t id;
    uintptr_t pc, sp, fp;
    bool needs_fp;
    uint8_t telling; /* how many of the first words make up the key of its content */
    uint16_t last_successor;
    uint16_t successors[1 << SUCCESSOR_BITS]; /* hints at what came next, by its caller */
    uint64_t words[]; /* from the innermost: the value << 16, and how many words it lies past sp */
};

/* The head of a mapping that has the cached stacks after the hints. */
struct predictions {
    char no_cached_stack[PREDICT_UNIT]; /* zeros, which match nothing */
    struct cached_stack *previous;      /* the stack that came last, or those zeros */
    size_t hits;
    size_t unordered;                  /* for so many more stacks, the order is not worth asking */
    size_t disorder, hits_at_disorder; /* grows while only their content finds the stacks */
    size_t hint_mask, size, used;
    size_t waste, hits_at_waste; /* grows with each new cached stack, and shrinks with each hit */
    size_t content_failures;     /* grows while their content does not find them either */
    size_t walks;
    uint16_t hints[]; /* by caller, and by content */
};

ALWAYS_INLINE struct cached_stack *predict_cached_stack(struct predictions *predictions,
                                                        size_t hint)
{
    return (struct cached_stack *)((char *)predictions + hint * PREDICT_UNIT);
}

ALWAYS_INLINE uint64_t predict_caller_key(const struct caller *caller)
{
    return (caller->pc ^ (uint64_t)caller->sp << 7) * 0x9e3779b97f4a7c15u;
}

/* Programs repeat sequences, so the first try is what followed the previous stack last time. That
 * stack has just been read, so asking it misses no cache. */
ALWAYS_INLINE uint16_t *predict_successor(struct predictions *predictions,
                                          const struct caller *caller)
{
    return &predictions->previous->successors[predict_caller_key(caller) >> (64 - SUCCESSOR_BITS)];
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
#pragma GCC unroll 4
        for (size_t i = 0; i < CACHED_STACK_GROUP; i++)
            if (unlikely(plain_return_address(stack[(uint16_t)word[i]]) != word[i] >> 16))
                return false;
    return true;
}

ALWAYS_INLINE uint16_t *predict_hint(struct predictions *predictions, uint64_t key)
{
    return &predictions->hints[key >> 48 & predictions->hint_mask];
}

/* Stacks that end at the same place mostly have frames of the same sizes, so one's cached stack
 * says where to look for what tells them apart. */
ALWAYS_INLINE uint16_t *predict_hint_by_content(struct predictions *predictions,
                                                const struct cached_stack *like)
{
    const uintptr_t *stack = (const uintptr_t *)like->sp;
    uint64_t even = like->pc, odd = like->sp;

    if (likely(like->telling == CONTENT_CHECKS)) {
#pragma GCC unroll 4
        for (size_t i = 0; i < CONTENT_CHECKS; i += 2) {
            even = (even << 10) + stack[(uint16_t)like->words[i]];
            odd = (odd << 10) + stack[(uint16_t)like->words[i + 1]];
        }
    } else {
        for (size_t i = 0; i < like->telling; i++)
            even = (even << 5) + stack[(uint16_t)like->words[i]];
    }
    return predict_hint(predictions, (even + (odd << 5)) * 0x9e3779b97f4a7c15u);
}

/* Gives the hint of the caller's stack, or 0. No branch here depends on which of a place's stacks
 * it is, so a random one costs no more than the others. */
ALWAYS_INLINE uint16_t predict_find(struct predictions *predictions, const struct caller *caller)
{
    const struct cached_stack *like = predictions->previous;

    if (like->sp != caller->sp || like->pc != caller->pc) {
        like = predict_cached_stack(predictions,
                                    *predict_hint(predictions, predict_caller_key(caller)));
        if (unlikely(like->sp != caller->sp))
            return 0;
    }
    uint16_t hint = *predict_hint_by_content(predictions, like);
    return likely(cached_stack_holds(predict_cached_stack(predictions, hint), caller)) ? hint : 0;
}

/* The program's own work then hides the wait for the next cached stack. */
ALWAYS_INLINE void predict_move_to(struct predictions *predictions,
                                   struct cached_stack *cached_stack)
{
    const char *next = (char *)predict_cached_stack(predictions, cached_stack->last_successor);

    predictions->previous = cached_stack;
    __builtin_prefetch(next);
    __builtin_prefetch(next + PREDICT_UNIT);
    __builtin_prefetch(next + (size_t)2 * PREDICT_UNIT);
}

/* These three give the stack's id, or 0 for a wrong guess. */
ALWAYS_INLINE uint32_t predict_in_turn(struct predictions *predictions, const struct caller *caller)
{
    struct cached_stack *cached_stack =
        predict_cached_stack(predictions, *predict_successor(predictions, caller));

    if (unlikely(!cached_stack_holds(cached_stack, caller)))
        return 0;
    predictions->hits++;
    predict_move_to(predictions, cached_stack);
    return cached_stack->id;
}

/* Takes the first one's place while `unordered` is not 0. */
ALWAYS_INLINE uint32_t predict_unordered(struct predictions *predictions,
                                         const struct caller *caller)
{
    uint16_t hint = predict_find(predictions, caller);

    predictions->unordered--;
    if (unlikely(!hint))
        return 0;
    predictions->hits++;
    return (predictions->previous = predict_cached_stack(predictions, hint))->id;
}

/* For when either has failed. It learns the order. */
uint32_t predict_by_content(struct predictions *predictions, const struct caller *caller);

/* The hint of the stack that came last, and a try of one that may be stale. */
ALWAYS_INLINE uint16_t predict_previous_hint(const struct predictions *predictions)
{
    return (uint16_t)(((const char *)predictions->previous - (const char *)predictions) /
                      PREDICT_UNIT);
}

bool predict_at(struct predictions *predictions, uint16_t hint, const struct caller *caller);

/* Gives a small, empty one, or null when out of memory. */
struct predictions *predict_new(void);

/* Learns of a stack that had to be walked. `head` has the count, the id, the caller and needs_fp.
 * `note` is what this gave for the same id last time, for any cache, or else NOTE_NEW or NOTE_LOST.
 * This may put a larger cache in the place of the old. */
uint16_t predict_add(struct predictions **predictions, const struct cached_stack *head,
                     const struct check *checks, uint16_t note);

/* For a stack that cannot be cached. */
ALWAYS_INLINE void predict_skip(struct predictions *predictions)
{
    predictions->previous = predict_cached_stack(predictions, 0);
}

void predict_forget(struct predictions *predictions);

#pragma GCC visibility pop

#endif
