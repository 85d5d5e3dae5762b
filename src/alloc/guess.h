/* Recognises a stack that a thread has had before, without walking it.
 *
 * A proof holds every word that the unwinding of one stack read. If the caller is the same and all
 * of those words are, so is the stack. Hints only choose which proof to try, so a wrong or stale
 * one costs time and nothing else. */
#ifndef ALLOC_GUESS_H
#define ALLOC_GUESS_H

#include "alloc/intern.h"

#pragma GCC visibility push(hidden)

#define GUESS_UNIT 32
#define PROOF_GROUP 4

/* A word that an unwinding read, and depended on. */
struct check {
    const uintptr_t *place;
    uintptr_t value;
};

struct proof {
    uintptr_t pc, sp, fp;
    uint32_t node;
    uint16_t count; /* a multiple of PROOF_GROUP, filled up with repeats */
    bool needs_fp;
    uint64_t words[]; /* from the innermost: the value << 16, and how many words it lies past sp */
};

/* The head of a mapping that has the proofs after the hints. */
struct guesses {
    char no_proof[GUESS_UNIT]; /* zeros, which match nothing */
    uint32_t previous;         /* the stack that came last */
    size_t waste;              /* grows with each new proof, and shrinks with each right guess */
    size_t hint_mask, size, used;
    size_t walks;
    uint16_t hints[]; /* where proofs lie from the head, in units */
};

ALWAYS_INLINE uint16_t *guess_hint(struct guesses *guesses, uint64_t key)
{
    return &guesses->hints[key * 0x9e3779b97f4a7c15u >> 50 & guesses->hint_mask];
}

/* Programs repeat sequences, so the first try is what followed the previous stack last time. */
ALWAYS_INLINE uint16_t *guess_hint_in_turn(struct guesses *guesses, const struct caller *caller)
{
    return guess_hint(guesses,
                      caller->pc ^ (uint64_t)caller->sp << 7 ^ (uint64_t)guesses->previous << 28);
}

ALWAYS_INLINE struct proof *guess_proof(struct guesses *guesses, size_t hint)
{
    return (struct proof *)((char *)guesses + hint * GUESS_UNIT);
}

ALWAYS_INLINE bool proof_starts_at(const struct proof *proof, const struct caller *caller)
{
    return proof->sp == caller->sp && proof->pc == caller->pc &&
           (!proof->needs_fp || proof->fp == caller->fp);
}

/* Goes from the inside out, so that each load is one that a full walk would make too. */
ALWAYS_INLINE bool proof_holds(const struct proof *proof, const struct caller *caller)
{
    const uintptr_t *stack = (const uintptr_t *)caller->sp;

    if (unlikely(!proof_starts_at(proof, caller)))
        return false;
    for (const uint64_t *word = proof->words, *end = word + proof->count; word < end;
         word += PROOF_GROUP)
        for (size_t i = 0; i < PROOF_GROUP; i++)
            if (unlikely(plain_return_address(stack[(uint16_t)word[i]]) != word[i] >> 16))
                return false;
    return true;
}

/* These two give the stack's id, or 0 for a wrong guess. */
ALWAYS_INLINE uint32_t guess_in_turn(struct guesses *guesses, const struct caller *caller)
{
    const struct proof *proof = guess_proof(guesses, *guess_hint_in_turn(guesses, caller));

    if (unlikely(!proof_holds(proof, caller)))
        return 0;
    guesses->waste -= guesses->waste > 0;
    return guesses->previous = proof->node;
}

uint32_t guess_by_content(struct guesses *guesses, const struct caller *caller);

/* Gives a small, empty one, or null when out of memory. */
struct guesses *guess_new(void);

/* Learns of a stack that had to be walked. `head` has all but the checks. This may put larger
 * guesses in the place of the old. */
void guess_learn(struct guesses **guesses, const struct proof *head, const struct check *checks);

void guess_forget(struct guesses *guesses);

#pragma GCC visibility pop

#endif
