/* Follows a frame's rule to its caller, reading only memory that is there. */
#ifndef ALLOC_STEP_H
#define ALLOC_STEP_H

#include "alloc/readable.h"
#include "alloc/unwind.h"

#define STEP_NEAR ((uintptr_t)16 << 10)

static __attribute__((noinline, unused)) bool test_page(struct unwinder *unwinder, uintptr_t page)
{
    if (!page_is_readable(page))
        return false;
    unwinder->readable[page % COUNT_OF(unwinder->readable)] = ~page;
    return true;
}

/* Wrong unwind data, as at the foot of some fibres, must not make us fault. A place far from the
 * frame may be on another stack that has gone since it was tested, so it is tested every time. */
ALWAYS_INLINE bool can_read(struct unwinder *unwinder, uintptr_t sp, uintptr_t address)
{
    uintptr_t page = address >> PAGE_BITS;

    return likely(address - sp < STEP_NEAR &&
                  unwinder->readable[page % COUNT_OF(unwinder->readable)] == ~page) ||
           test_page(unwinder, page);
}

ALWAYS_INLINE uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

/* Moves to the caller's frame. False if the rule leads nowhere. */
ALWAYS_INLINE bool step_out(struct unwinder *unwinder, struct rule rule, struct caller *at)
{
    uintptr_t cfa = (rule.kind == RULE_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule.offset;
    uintptr_t fp_place = cfa + (uintptr_t)(intptr_t)rule.fp_offset;

    if (unlikely(rule.kind == RULE_ALIGNED)) {
        if (cfa % 8 || !can_read(unwinder, at->sp, cfa) || !can_read(unwinder, at->sp, at->fp))
            return false;
        cfa = word_at(cfa);
        at->fp = word_at(at->fp);
    }
    uintptr_t pc_place = rule_pc_place(rule, cfa);
    if (unlikely(cfa <= at->sp || cfa % 8 || !can_read(unwinder, at->sp, pc_place)))
        return false;
    if (rule.fp_offset) {
        if (unlikely((fp_place ^ pc_place) >> PAGE_BITS) && !can_read(unwinder, at->sp, fp_place))
            return false;
        at->fp = word_at(fp_place);
    }
    at->sp = cfa;
    at->pc = plain_return_address(word_at(pc_place));
    return true;
}

#endif
