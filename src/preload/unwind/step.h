/* Follows a frame's rule to its caller, reading only memory that is there.
 *
 * A walk holds one page that it may read freely: at first that of our own frame. A step to another
 * page keeps the walk *trusted* only within the thread's own stack, and by a rule that has been
 * seen to lead to a true caller. Any other step, such as on a fibre, makes the rest of the walk
 * read through checks. What it has read is read again without them only if step_all_are_plain. */
#ifndef PRELOAD_UNWIND_STEP_H
#define PRELOAD_UNWIND_STEP_H

#include "preload/unwind/unwind.h"

#pragma GCC visibility push(hidden)

/* In place of the page, once a walk is not trusted. */
#define PAGE_UNTRUSTED UINTPTR_MAX

struct position {
    struct caller at;
    uintptr_t page;
};

ALWAYS_INLINE uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

bool step_to_other_page(struct unwinder *unwinder, struct rule *rule, struct position *position);

/* Trusts the long steps of a walk that has reached the outermost frame, or the depth limit. */
void step_trust_all(const struct unwinder *unwinder, const struct step *end);

/* Whether the steps of a walk that came to an end stayed on one stack, as far as that can be told:
 * each led to the code of a module, and none was a long one by the frame pointer. */
bool step_all_are_plain(const struct unwinder *unwinder, const struct step *end);

/* Moves to the caller's frame. False if the rule leads nowhere. */
ALWAYS_INLINE bool step_out(struct unwinder *unwinder, struct site *site, struct caller *at,
                            uintptr_t *page)
{
    struct rule rule = site->rule;
    uintptr_t cfa = (rule.kind == RULE_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule.offset;
    uintptr_t fp_place = cfa + (uintptr_t)(intptr_t)rule.fp_offset;
    uintptr_t pc_place = rule_pc_place(rule, cfa);

    if (unlikely(rule.kind == RULE_ALIGNED || pc_place >> PAGE_BITS != *page ||
                 (rule.fp_offset && fp_place >> PAGE_BITS != *page))) {
        /* A copy, so that the walk's own can stay in registers. */
        struct position position = {*at, *page};
        bool is_taken = step_to_other_page(unwinder, &site->rule, &position);

        *at = position.at;
        *page = position.page;
        return is_taken;
    }
    if (unlikely(cfa <= at->sp || cfa % 8))
        return false;
    if (rule.fp_offset)
        at->fp = word_at(fp_place);
    at->sp = cfa;
    at->pc = plain_return_address(word_at(pc_place));
    return true;
}

#pragma GCC visibility pop

#endif
