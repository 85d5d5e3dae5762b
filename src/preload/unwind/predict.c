/* Stores cached stacks, and finds one when the order of stacks gives no clue. */
#include "config.h"

#include "preload/unwind/predict.h"

#include "preload/unwind/readable.h"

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

_Static_assert(MOST_HINTS == 1 << (64 - 50) && MOST_HINTS * 34 / PREDICT_UNIT <= UINT16_MAX + 1 &&
                   sizeof(struct cached_stack) <= PREDICT_UNIT,
               "hints fit");

static size_t first_cached_stack(const struct predictions *predictions)
{
    return round_up(sizeof *predictions + (predictions->hint_mask + 1) * sizeof *predictions->hints,
                    64);
}

static struct predictions *new_predictions(size_t hints)
{
    struct predictions *predictions = runtime_pages(size_for(hints));

    if (predictions) {
        predictions->hint_mask = hints - 1;
        predictions->size = size_for(hints);
        predictions->used = first_cached_stack(predictions);
    }
    return predictions;
}

struct predictions *predict_new(void)
{
    return new_predictions(FIRST_HINTS);
}

/* Cached stacks are quickly learned again, so none is moved. Without the memory, the old ones serve
 * on. */
static void grow(struct predictions **predictions)
{
    struct predictions *old = *predictions,
                       *larger = new_predictions(GROWTH * (old->hint_mask + 1));

    old->walks = 0;
    if (!larger)
        return;
    atomic_signal_fence(memory_order_seq_cst);
    *predictions = larger;
    atomic_signal_fence(memory_order_seq_cst);
    runtime_free_pages(old, old->size);
}

/* Stacks that end at the same place mostly have frames of the same sizes, so one's cached stack
 * says where to look for what tells them apart. A word outside our own frame's page may not be
 * there. */
ALWAYS_INLINE uint16_t *hint_by_content(struct predictions *predictions,
                                        const struct cached_stack *like)
{
    const uintptr_t *stack = (const uintptr_t *)like->sp;
    size_t in_page = (-like->sp & ((1u << PAGE_BITS) - 1)) / sizeof *stack;
    uint64_t key = like->pc ^ (uint64_t)like->sp << 7;

    for (size_t group = 0; group < CONTENT_CHECKS && group < like->count;
         group += CACHED_STACK_GROUP)
        for (size_t i = group; i < group + CACHED_STACK_GROUP; i++) {
            if (unlikely((uint16_t)like->words[i] >= in_page))
                return predict_hint(predictions, key);
            key = (key << 7 | key >> 57) + stack[(uint16_t)like->words[i]];
        }
    return predict_hint(predictions, key);
}

uint32_t predict_by_content(struct predictions *predictions, const struct caller *caller)
{
    uint16_t *in_turn = predict_hint_in_turn(predictions, caller);
    const struct cached_stack *cached_stack = predict_cached_stack(predictions, *in_turn);

    if (!cached_stack_starts_at(cached_stack, caller))
        return 0;
    uint16_t hint = *hint_by_content(predictions, cached_stack);
    if (!cached_stack_holds(cached_stack = predict_cached_stack(predictions, hint), caller))
        return 0;
    *in_turn = hint;
    predictions->waste -= predictions->waste > 0;
    return predictions->previous = cached_stack->node;
}

/* One whole hint at a time, since a handler may leave by longjmp. */
void predict_forget(struct predictions *predictions)
{
    size_t count =
        predictions->used > first_cached_stack(predictions) ? predictions->hint_mask + 1 : 0;

    for (size_t i = 0; i < count; i++)
        *(volatile uint16_t *)&predictions->hints[i] = 0;
    atomic_signal_fence(memory_order_seq_cst);
    predictions->used = first_cached_stack(predictions);
}

/* Returns its hint, or 0 if the stack is too deep or too wide. A program whose stacks seldom come
 * again pays for few copies. */
static uint16_t store(struct predictions *predictions, const struct cached_stack *head,
                      const struct check *checks)
{
    size_t count = round_up(head->count, CACHED_STACK_GROUP);
    size_t size = round_up(sizeof *head + count * sizeof *head->words, PREDICT_UNIT);

    if (count > MAX_CHECKS || (++predictions->waste > MAX_WASTE && predictions->waste % 16))
        return 0;
    predictions->waste = MIN(predictions->waste, 2 * MAX_WASTE);
    if (predictions->used + size > predictions->size)
        predict_forget(predictions);
    size_t at = predictions->used;
    struct cached_stack *cached_stack = predict_cached_stack(predictions, at / PREDICT_UNIT);
    uint64_t *word = cached_stack->words, offsets = 0, values = 0;
    uintptr_t sp = head->sp;

    *cached_stack = *head;
    cached_stack->count = (uint16_t)count;
    for (const struct check *check = checks + head->count; check-- > checks;) {
        uintptr_t offset = (uintptr_t)check->place - sp;
        uint64_t value = plain_return_address(check->value);

        offsets |= offset;
        values |= value;
        *word++ = value << 16 | offset / sizeof sp;
    }
    if (offsets & ~(UINT16_MAX * sizeof sp) || values >> 48)
        return 0;
    for (; word < cached_stack->words + count; word++)
        *word = word[-1];
    predictions->used = at + size;
    /* The cached stack is whole before any hint leads to it. */
    atomic_signal_fence(memory_order_seq_cst);
    return (uint16_t)(at / PREDICT_UNIT);
}

void predict_add(struct predictions **place, const struct cached_stack *head,
                 const struct check *checks)
{
    /* Many walks mean too few hints or too little room. */
    if ((*place)->hint_mask < MOST_HINTS - 1 && ++(*place)->walks > (*place)->hint_mask / 4)
        grow(place);

    struct predictions *predictions = *place;
    const struct caller caller = {head->pc, head->sp, head->fp};
    uint16_t *by_stack = predict_hint(predictions, (uint64_t)head->node << 28 ^ head->sp);
    uint16_t hint = *by_stack;
    const struct cached_stack *known = predict_cached_stack(predictions, hint);

    if ((known->node != head->node || !cached_stack_holds(known, &caller)) &&
        !(hint = store(predictions, head, checks)))
        return;
    *by_stack = *predict_hint_in_turn(predictions, &caller) = hint;
    *hint_by_content(predictions, predict_cached_stack(predictions, hint)) = hint;
}
