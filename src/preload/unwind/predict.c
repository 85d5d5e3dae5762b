/* Stores cached stacks, and finds one when the order of stacks gives no clue. */
#include "config.h"

#include "preload/unwind/predict.h"

#include "preload/unwind/readable.h"

#define MAX_CHECKS 256
#define MAX_WASTE ((size_t)1024)
#define MAX_CONTENT_FAILURES ((size_t)64)
#define RETRY_EVERY 16
#define MAX_DISORDER 24
#define UNORDERED_STACKS 1024

/* No word of a cached stack has this offset, which lies where a head has its mark. */
#define MARK UINT16_MAX

#define FIRST_HINTS 128
#define MOST_HINTS 8192
#define GROWTH 4

static size_t size_for(size_t hints)
{
    return hints == FIRST_HINTS ? 4096 : hints * 68;
}

_Static_assert(MOST_HINTS * 68 / PREDICT_UNIT <= PREDICT_HINTS &&
                   sizeof(struct cached_stack) <= PREDICT_UNIT &&
                   sizeof(struct predictions) > (size_t)NOTE_LOST * PREDICT_UNIT,
               "hints fit, and none is taken for another note");

static size_t first_cached_stack(const struct predictions *predictions)
{
    return round_up(sizeof *predictions + (predictions->hint_mask + 1) * sizeof *predictions->hints,
                    PREDICT_UNIT);
}

static struct predictions *new_predictions(size_t hints)
{
    struct predictions *predictions = runtime_pages(size_for(hints));

    if (predictions) {
        predictions->hint_mask = hints - 1;
        predictions->size = size_for(hints);
        predictions->used = first_cached_stack(predictions);
        predict_skip(predictions);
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

/* Where most stacks are new, as in a compiler, a search by content only adds its cache misses to
 * those of the walk. It is then tried now and again, to notice a change. */
ALWAYS_INLINE bool wants_content(const struct predictions *predictions)
{
    return predictions->content_failures < MAX_CONTENT_FAILURES ||
           predictions->content_failures % RETRY_EVERY == 0;
}

ALWAYS_INLINE void lessen(size_t *count, size_t by)
{
    *count -= MIN(*count, by);
}

ALWAYS_INLINE void link_to(struct predictions *predictions, const struct caller *caller,
                           uint16_t hint)
{
    if (likely(predictions->previous->mark))
        predictions->previous->last_successor = *predict_successor(predictions, caller) = hint;
}

uint32_t predict_by_content(struct predictions *predictions, const struct caller *caller)
{
    uint16_t hint = wants_content(predictions) ? predict_find(predictions, caller) : 0;

    if (!hint)
        return 0;
    /* It grows if more than a third of the hits come here. */
    predictions->disorder += 3;
    lessen(&predictions->disorder, ++predictions->hits - predictions->hits_at_disorder);
    predictions->hits_at_disorder = predictions->hits;
    if (predictions->disorder >= MAX_DISORDER) {
        predictions->disorder = 0;
        predictions->unordered = UNORDERED_STACKS;
    }
    if (unlikely(predictions->content_failures))
        lessen(&predictions->content_failures,
               predictions->content_failures < MAX_CONTENT_FAILURES ? 2 : 2 * RETRY_EVERY);
    link_to(predictions, caller, hint);
    predict_move_to(predictions, predict_cached_stack(predictions, hint));
    return predictions->previous->id;
}

/* One whole hint at a time, since a handler may leave by longjmp. */
void predict_forget(struct predictions *predictions)
{
    size_t count =
        predictions->used > first_cached_stack(predictions) ? predictions->hint_mask + 1 : 0;

    predict_skip(predictions);
    for (size_t i = 0; i < count; i++)
        *(volatile uint16_t *)&predictions->hints[i] = 0;
    atomic_signal_fence(memory_order_seq_cst);
    predictions->used = first_cached_stack(predictions);
    atomic_signal_fence(memory_order_seq_cst);
}

/* A program whose stacks seldom come again pays for few copies. */
static bool is_worth_storing(struct predictions *predictions)
{
    lessen(&predictions->waste, predictions->hits - predictions->hits_at_waste);
    predictions->hits_at_waste = predictions->hits;
    if (++predictions->waste > MAX_WASTE && predictions->waste % RETRY_EVERY)
        return false;
    predictions->waste = MIN(predictions->waste, 2 * MAX_WASTE);
    return true;
}

/* These words are read before anything is known of them, and one outside our own frame's page may
 * not be there. */
static uint8_t count_telling(const struct cached_stack *cached_stack)
{
    size_t in_page = (-cached_stack->sp & ((1u << PAGE_BITS) - 1)) / sizeof(uintptr_t);
    uint8_t count = 0;

    while (count < MIN(cached_stack->count, CONTENT_CHECKS) &&
           (uint16_t)cached_stack->words[count] < in_page)
        count++;
    return count;
}

/* Returns its hint, or 0 if the stack is too deep or too wide. */
static uint16_t store(struct predictions *predictions, const struct cached_stack *head,
                      const struct check *checks)
{
    size_t count = round_up(head->count, CACHED_STACK_GROUP);
    size_t size = round_up(sizeof *head + count * sizeof *head->words, PREDICT_UNIT);

    if (count > MAX_CHECKS || !is_worth_storing(predictions))
        return 0;
    if (predictions->used + size > predictions->size)
        predict_forget(predictions);
    uint16_t hint = (uint16_t)(predictions->used / PREDICT_UNIT);
    struct cached_stack *cached_stack = predict_cached_stack(predictions, hint);
    uint64_t *word = cached_stack->words, misfits = 0;
    uintptr_t sp = head->sp;

    *cached_stack = *head;
    cached_stack->mark = MARK;
    cached_stack->count = (uint16_t)count;
    /* Until more is known, a stack follows itself. */
    for (size_t i = 0; i < COUNT_OF(head->successors); i++)
        cached_stack->successors[i] = hint;
    for (const struct check *check = checks + head->count; check-- > checks;) {
        uintptr_t offset = (uintptr_t)check->place - sp;
        uint64_t value = plain_return_address(check->value);

        misfits |= (offset >= MARK * sizeof sp) | offset % sizeof sp | value >> 48;
        *word++ = value << 16 | offset / sizeof sp;
    }
    if (misfits)
        return 0;
    for (; word < cached_stack->words + count; word++)
        *word = word[-1];
    cached_stack->telling = count_telling(cached_stack);
    /* The cached stack is whole before any hint leads to it. */
    atomic_signal_fence(memory_order_seq_cst);
    predictions->used += size;
    atomic_signal_fence(memory_order_seq_cst);
    return hint;
}

/* A note may be older than the cache's contents, and so lead anywhere. */
static bool is_cached_at(struct predictions *predictions, size_t note, const struct caller *caller)
{
    if (note * PREDICT_UNIT < first_cached_stack(predictions) ||
        note * PREDICT_UNIT >= predictions->used)
        return false;
    const struct cached_stack *cached_stack = predict_cached_stack(predictions, note);
    return cached_stack->mark == MARK && cached_stack_holds(cached_stack, caller);
}

bool predict_at(struct predictions *predictions, uint16_t hint, const struct caller *caller)
{
    if (!is_cached_at(predictions, hint, caller))
        return false;
    predictions->hits++;
    lessen(&predictions->unordered, UNORDERED_STACKS / 8);
    predictions->previous = predict_cached_stack(predictions, hint);
    return true;
}

uint16_t predict_add(struct predictions **place, const struct cached_stack *head,
                     const struct check *checks, uint16_t note)
{
    /* Many walks of known stacks mean too few hints or too little room. */
    if (note != NOTE_NEW && (*place)->hint_mask < MOST_HINTS - 1 &&
        ++(*place)->walks > (*place)->hint_mask / 2)
        grow(place);

    struct predictions *predictions = *place;
    const struct caller caller = {head->pc, head->sp, head->fp};
    bool was_sought = wants_content(predictions);

    lessen(&predictions->disorder, 4);
    lessen(&predictions->unordered, UNORDERED_STACKS / 8);
    if (++predictions->content_failures == 2 * MAX_CONTENT_FAILURES)
        predictions->content_failures -= RETRY_EVERY;
    /* Half of a compiler's stacks never come again, so a stack is cached when it does. */
    if (note == NOTE_NEW ||
        (!is_cached_at(predictions, note, &caller) && !(note = store(predictions, head, checks)))) {
        predict_skip(predictions);
        return NOTE_LOST;
    }
    struct cached_stack *cached_stack = predict_cached_stack(predictions, note);
    link_to(predictions, &caller, note);
    predict_move_to(predictions, cached_stack);
    if (was_sought) {
        *predict_hint(predictions, predict_caller_key(&caller)) = note;
        *predict_hint_by_content(predictions, cached_stack) = note;
    }
    return note;
}
