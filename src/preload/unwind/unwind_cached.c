/* Unwinds stacks by cached rules, and only as far as they differ from the last one.
 *
 * When the walk meets a frame of the last stack, it reads again just the words that led on from
 * there. Those loads do not depend on each other, and if they agree, the rest is known. */
#include "config.h"

#include "preload/unwind/step.h"

/* Goes from the inside out, so that each load is one that a full walk would make too. Returns how
 * many checks lie outside the first that fails, plus 1; or 0 if none does. */
ALWAYS_INLINE size_t find_change(const struct check *checks, size_t count)
{
#pragma GCC unroll 4
    for (; count; count--)
        if (unlikely(plain_return_address(*checks[count - 1].place) != checks[count - 1].value))
            break;
    return count;
}

ALWAYS_INLINE struct check *add_check(struct check *check, uintptr_t place, uintptr_t value)
{
    *check = (struct check){(const uintptr_t *)place, value};
    return check + 1;
}

#define LISTED 1

/* Puts the new frames on top of the `kept` ones, and returns the stack's id, or LISTED. */
ALWAYS_INLINE uint32_t push_steps(struct unwinder *unwinder, size_t kept, const struct step *step,
                                  uint32_t root, bool is_reusable, bool lists)
{
    struct frame *outer = unwinder->frames + kept - 1;
    struct check *check = unwinder->checks + outer->check_count;
    uint32_t node = kept ? outer->node : root;

    for (; step-- > unwinder->steps; outer++) {
        struct rule rule = step->site->rule;
        bool has_outer = outer >= unwinder->frames;

        if (lists)
            node = listed_marks(outer->node, step->site, (size_t)(outer + 2 - unwinder->frames));
        else if (!(node = intern_node(&unwinder->intern, node, step->site)))
            return 0;
        if (likely(has_outer)) {
            if (outer->needs_fp && rule.fp_offset)
                check =
                    add_check(check, outer->sp + (uintptr_t)(intptr_t)rule.fp_offset, outer->fp);
            check = add_check(check, rule_pc_place(rule, outer->sp), outer->pc);
            if (unlikely(rule.kind == RULE_ALIGNED))
                check = add_check(add_check(check, step->fp, outer->fp),
                                  step->fp + (uintptr_t)(intptr_t)rule.offset, outer->sp);
        }
        outer[1] = (struct frame){.sp = step->sp,
                                  .pc = step->site->address,
                                  .fp = step->fp,
                                  .node = node,
                                  .check_count = (uint16_t)(check - unwinder->checks),
                                  .needs_fp = rule.kind == RULE_FP || rule.kind == RULE_ALIGNED ||
                                              (outer->needs_fp && !rule.fp_offset)};
    }
    size_t count = (size_t)(outer + 1 - unwinder->frames);
    if (lists)
        unwinder->listing =
            (struct listing){unwinder->frames, count, kept ? unwinder->listing.root : root, false};
    atomic_signal_fence(memory_order_seq_cst);
    unwinder->frame_count = is_reusable ? count : 0;
    return lists ? LISTED : intern_id(&unwinder->intern, node);
}

ALWAYS_INLINE void cache_stack(struct predictions **predictions, struct unwinder *unwinder,
                               const struct frame *top, uint32_t id)
{
    const struct cached_stack head = unwind_cached_head(top, id);
    uint16_t note = intern_note(&unwinder->intern, top->node);

    note = predict_add(predictions, &head, unwinder->checks, note);
    intern_set_note(&unwinder->intern, top->node, note);
}

/* A fibre's frames never stand in for those of another stack. But one that comes again word for
 * word, with nothing unmapped since, need not be read through the kernel again. */
static __attribute__((noinline)) uint32_t predict_fibre(struct unwinder *unwinder,
                                                        const struct caller *caller)
{
    unsigned unmappings = unwind_unmappings;

    if (unwinder->unmappings != unmappings) {
        predict_forget(unwinder->fibre_predictions);
        atomic_signal_fence(memory_order_seq_cst);
        unwinder->unmappings = unmappings;
    }
    uint32_t node = predict_in_turn(unwinder->fibre_predictions, caller);
    return node ? node : predict_by_content(unwinder->fibre_predictions, caller);
}

static __attribute__((noinline)) void cache_fibre_stack(struct unwinder *unwinder,
                                                        const struct step *end, uint32_t node)
{
    if (!step_all_are_plain(unwinder, end) ||
        (!unwinder->fibre_predictions && !(unwinder->fibre_predictions = predict_new())))
        return;
    cache_stack(&unwinder->fibre_predictions, unwinder,
                &unwinder->frames[end - unwinder->steps - 1], node);
}

/* Keeps the sites ahead of a walk on their way. `done` is how far that has come, and only the rest
 * of the page that the walk holds is known to be there. */
ALWAYS_INLINE uintptr_t prefetch_ahead(const struct intern *intern, uintptr_t sp, uintptr_t page,
                                       uintptr_t done)
{
    const size_t window = INTERN_PREFETCH_WORDS * sizeof sp;

    if (likely(sp + window / 4 <= done))
        return done;
    uintptr_t from = MAX(sp, done);
    if (from >> PAGE_BITS != page)
        return done;
    uintptr_t to = MIN(from + window, (page + 1) << PAGE_BITS);
    intern_prefetch_sites(intern, (const uintptr_t *)from, (to - from) / sizeof sp);
    return to;
}

#define START_OVER (UNWIND_UNUSUAL - 1)

ALWAYS_INLINE uint32_t walk(struct unwinder *unwinder, struct caller at, bool lists)
{
    const struct frame *known =
        unwinder->frames + (likely(unwinder->has_listed == lists) ? unwinder->frame_count : 0) - 1;
    struct step *step = unwinder->steps, *const limit = step + unwinder->room;
    size_t changed_at = SIZE_MAX, kept = 0;
    uint32_t root = STACK_CUT;
    uintptr_t page = (at.sp - 1) >> PAGE_BITS;
    uintptr_t prefetched = !lists && intern_wants_prefetch(&unwinder->intern) ? 0 : UINTPTR_MAX;
    bool has_end = false;

    /* Until the end, there is no last stack: a handler may leave by longjmp. */
    unwinder->frame_count = 0;
    atomic_signal_fence(memory_order_seq_cst);
    unwinder->has_listed = lists;
    checked_read_restart(&unwinder->reader);
    for (;;) {
        if (unlikely(step == limit)) {
            if (unwind_grow(unwinder))
                return START_OVER;
            break;
        }
        while (known->sp < at.sp)
            known--;
        if (known->sp == at.sp && known->pc == at.pc && (known->fp == at.fp || !known->needs_fp) &&
            known->check_count < changed_at && known - unwinder->frames < limit - step &&
            page != PAGE_UNTRUSTED) {
            if (!lists)
                intern_prefetch_node(&unwinder->intern, known->node);
            if (!(changed_at = find_change(unwinder->checks, known->check_count))) {
                kept = (size_t)(known + 1 - unwinder->frames);
                has_end = true;
                break;
            }
        }
        prefetched = prefetch_ahead(&unwinder->intern, at.sp, page, prefetched);
        struct site *site = intern_known_site(&unwinder->intern, at.pc);
        if (unlikely(!site)) {
            const struct site *table = unwinder->intern.sites;

            if (!(site = intern_add_site(&unwinder->intern, &unwinder->reader, at.pc)))
                return 0;
            if (unwinder->intern.sites != table)
                return START_OVER;
        }
        *step++ = (struct step){at.sp, at.fp, site};
        if (unlikely(site->rule.kind > RULE_ALIGNED)) {
            if (site->rule.kind == RULE_UNUSUAL)
                return UNWIND_UNUSUAL;
            root = site->rule.kind == RULE_ROOT ? STACK_NONE : STACK_CUT;
            has_end = true;
            break;
        }
        if (unlikely(!step_out(unwinder, site, &at, &page)))
            break;
        if (unlikely(!at.pc)) {
            root = STACK_NONE;
            break;
        }
    }
    if (unlikely(page == PAGE_UNTRUSTED) && (has_end ? root == STACK_NONE : step == limit))
        step_trust_all(unwinder, step);
    /* A stack that ended for a reason which no check covers cannot stand in for the next. */
    uint32_t node =
        push_steps(unwinder, kept, step, root, has_end && page != PAGE_UNTRUSTED, lists);
    if (unlikely(page == PAGE_UNTRUSTED) && has_end && node && !lists)
        cache_fibre_stack(unwinder, step, node);
    return node;
}

uint32_t unwind_by_rules(struct unwinder *unwinder, const struct caller *caller)
{
    uint32_t node;

    if (unlikely(unwinder->fibre_predictions) && (node = predict_fibre(unwinder, caller)))
        return node;
    do
        node = walk(unwinder, *caller, false);
    while (unlikely(node == START_OVER));
    if (unwinder->frame_count)
        cache_stack(&unwinder->predictions, unwinder, &unwinder->frames[unwinder->frame_count - 1],
                    node);
    else
        predict_skip(unwinder->predictions);
    return node;
}

bool unwind_list_by_rules(struct unwinder *unwinder, const struct caller *caller)
{
    uint32_t result;

    do
        result = walk(unwinder, *caller, true);
    while (unlikely(result == START_OVER));
    return result == LISTED;
}
