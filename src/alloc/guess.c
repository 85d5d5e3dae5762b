/* Stores proofs, and finds one when the order of stacks gives no clue. */
#include "config.h"

#include "alloc/guess.h"

#include "alloc/readable.h"

#define MAX_CHECKS 256
#define CONTENT_CHECKS 8
#define MAX_WASTE ((size_t)1024)

#define FIRST_HINTS 256
#define MOST_HINTS 16384
#define GROWTH 4

static size_t size_for(size_t hints)
{
    return hints == FIRST_HINTS ? 4096 : hints * 34;
}

_Static_assert(MOST_HINTS == 1 << (64 - 50) && MOST_HINTS * 34 / GUESS_UNIT <= UINT16_MAX + 1 &&
                   sizeof(struct proof) <= GUESS_UNIT,
               "hints fit");

static size_t first_proof(const struct guesses *guesses)
{
    return round_up(sizeof *guesses + (guesses->hint_mask + 1) * sizeof *guesses->hints, 64);
}

static struct guesses *new_guesses(size_t hints)
{
    struct guesses *guesses = alloc_pages(size_for(hints));

    if (guesses) {
        guesses->hint_mask = hints - 1;
        guesses->size = size_for(hints);
        guesses->used = first_proof(guesses);
    }
    return guesses;
}

struct guesses *guess_new(void)
{
    return new_guesses(FIRST_HINTS);
}

/* Proofs are quickly learned again, so none is moved. Without the memory, the old ones serve on. */
static void grow(struct guesses **guesses)
{
    struct guesses *old = *guesses, *larger = new_guesses(GROWTH * (old->hint_mask + 1));

    old->walks = 0;
    if (!larger)
        return;
    atomic_signal_fence(memory_order_seq_cst);
    *guesses = larger;
    atomic_signal_fence(memory_order_seq_cst);
    alloc_free_pages(old, old->size);
}

/* Stacks that end at the same place mostly have frames of the same sizes, so one's proof says where
 * to look for what tells them apart. A word outside our own frame's page may not be there. */
ALWAYS_INLINE uint16_t *hint_by_content(struct guesses *guesses, const struct proof *like)
{
    const uintptr_t *stack = (const uintptr_t *)like->sp;
    size_t in_page = (-like->sp & ((1u << PAGE_BITS) - 1)) / sizeof *stack;
    uint64_t key = like->pc ^ (uint64_t)like->sp << 7;

    for (size_t group = 0; group < CONTENT_CHECKS && group < like->count; group += PROOF_GROUP)
        for (size_t i = group; i < group + PROOF_GROUP; i++) {
            if (unlikely((uint16_t)like->words[i] >= in_page))
                return guess_hint(guesses, key);
            key = (key << 7 | key >> 57) + stack[(uint16_t)like->words[i]];
        }
    return guess_hint(guesses, key);
}

uint32_t guess_by_content(struct guesses *guesses, const struct caller *caller)
{
    uint16_t *in_turn = guess_hint_in_turn(guesses, caller);
    const struct proof *proof = guess_proof(guesses, *in_turn);

    if (!proof_starts_at(proof, caller))
        return 0;
    uint16_t hint = *hint_by_content(guesses, proof);
    if (!proof_holds(proof = guess_proof(guesses, hint), caller))
        return 0;
    *in_turn = hint;
    guesses->waste -= guesses->waste > 0;
    return guesses->previous = proof->node;
}

/* One whole hint at a time, since a handler may leave by longjmp. */
void guess_forget(struct guesses *guesses)
{
    size_t count = guesses->used > first_proof(guesses) ? guesses->hint_mask + 1 : 0;

    for (size_t i = 0; i < count; i++)
        *(volatile uint16_t *)&guesses->hints[i] = 0;
    atomic_signal_fence(memory_order_seq_cst);
    guesses->used = first_proof(guesses);
}

/* Returns its hint, or 0 if the stack is too deep or too wide. A program whose stacks seldom come
 * again pays for few copies. */
static uint16_t store(struct guesses *guesses, const struct proof *head, const struct check *checks)
{
    size_t count = round_up(head->count, PROOF_GROUP);
    size_t size = round_up(sizeof *head + count * sizeof *head->words, GUESS_UNIT);

    if (count > MAX_CHECKS || (++guesses->waste > MAX_WASTE && guesses->waste % 16))
        return 0;
    guesses->waste = MIN(guesses->waste, 2 * MAX_WASTE);
    if (guesses->used + size > guesses->size)
        guess_forget(guesses);
    size_t at = guesses->used;
    struct proof *proof = guess_proof(guesses, at / GUESS_UNIT);
    uint64_t *word = proof->words, offsets = 0, values = 0;
    uintptr_t sp = head->sp;

    *proof = *head;
    proof->count = (uint16_t)count;
    for (const struct check *check = checks + head->count; check-- > checks;) {
        uintptr_t offset = (uintptr_t)check->place - sp;
        uint64_t value = plain_return_address(check->value);

        offsets |= offset;
        values |= value;
        *word++ = value << 16 | offset / sizeof sp;
    }
    if (offsets & ~(UINT16_MAX * sizeof sp) || values >> 48)
        return 0;
    for (; word < proof->words + count; word++)
        *word = word[-1];
    guesses->used = at + size;
    /* The proof is whole before any hint leads to it. */
    atomic_signal_fence(memory_order_seq_cst);
    return (uint16_t)(at / GUESS_UNIT);
}

void guess_learn(struct guesses **place, const struct proof *head, const struct check *checks)
{
    /* Many walks mean too few hints or too little room. */
    if ((*place)->hint_mask < MOST_HINTS - 1 && ++(*place)->walks > (*place)->hint_mask / 4)
        grow(place);

    struct guesses *guesses = *place;
    const struct caller caller = {head->pc, head->sp, head->fp};
    uint16_t *by_stack = guess_hint(guesses, (uint64_t)head->node << 28 ^ head->sp);
    uint16_t hint = *by_stack;
    const struct proof *known = guess_proof(guesses, hint);

    if ((known->node != head->node || !proof_holds(known, &caller)) &&
        !(hint = store(guesses, head, checks)))
        return;
    *by_stack = *guess_hint_in_turn(guesses, &caller) = hint;
    *hint_by_content(guesses, guess_proof(guesses, hint)) = hint;
}
