/* Takes the steps that leave a page, and decides which of them can be trusted. */
#include "config.h"

#include "preload/unwind/step.h"

/* A longer step by the frame pointer may have leapt to the stack of another fibre. */
#define SHORT_STEP 1024

struct crossing {
    struct unwinder *unwinder;
    uintptr_t page;
    bool may_skip_checks, is_on_own_stack, has_checked;
};

static uintptr_t *stack_page(struct unwinder *unwinder, uintptr_t address)
{
    return &unwinder->stack_pages[(address >> PAGE_BITS) % COUNT_OF(unwinder->stack_pages)];
}

ALWAYS_INLINE bool read_word(struct crossing *crossing, uintptr_t address, uintptr_t *word)
{
    struct unwinder *unwinder = crossing->unwinder;

    if (address >> PAGE_BITS != crossing->page) {
        crossing->is_on_own_stack &= own_stack_has(unwinder->reader.own, address);
        if (unlikely(!crossing->may_skip_checks || !crossing->is_on_own_stack ||
                     *stack_page(unwinder, address) != ~(address >> PAGE_BITS))) {
            uintptr_t copy = 0;
            bool is_read = checked_read(&unwinder->reader, address, &copy, sizeof copy);

            crossing->has_checked = true;
            *word = copy;
            return is_read;
        }
    }
    *word = word_at(address);
    return true;
}

static enum rule_trust trust_needed(const struct rule *rule, uintptr_t size)
{
    return rule->kind == RULE_SP || size <= SHORT_STEP ? TRUST_SHORT_STEPS : TRUST_ALL_STEPS;
}

bool step_to_other_page(struct unwinder *unwinder, struct rule *rule, struct position *position)
{
    struct caller *at = &position->at;
    uintptr_t cfa = (rule->kind == RULE_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule->offset;
    uintptr_t fp_place = rule->fp_offset ? cfa + (uintptr_t)(intptr_t)rule->fp_offset : 0;
    uintptr_t cfa_place = 0, pc, fp = at->fp;
    struct crossing crossing = {.unwinder = unwinder,
                                .page = position->page,
                                .may_skip_checks = rule->trust >= trust_needed(rule, cfa - at->sp),
                                .is_on_own_stack = position->page != PAGE_UNTRUSTED &&
                                                   own_stack_has(unwinder->reader.own, at->sp)};

    if (unlikely(rule->kind == RULE_ALIGNED)) {
        cfa_place = cfa;
        fp_place = at->fp;
        if (!fp_place || (cfa_place | fp_place) % 8 || !read_word(&crossing, cfa_place, &cfa))
            return false;
        crossing.may_skip_checks &= rule->trust >= trust_needed(rule, cfa - at->sp);
    }
    uintptr_t pc_place = rule_pc_place(*rule, cfa);
    if (cfa <= at->sp || cfa % 8 || (fp_place && !read_word(&crossing, fp_place, &fp)) ||
        !read_word(&crossing, pc_place, &pc))
        return false;
    enum rule_trust needed = trust_needed(rule, cfa - at->sp);
    *at = (struct caller){plain_return_address(pc), cfa, fp};
    position->page = pc_place >> PAGE_BITS;
    if (likely(!crossing.has_checked))
        return true;
    if (!crossing.is_on_own_stack || needed > MAX(rule->trust, TRUST_SHORT_STEPS) ||
        !modules_find(at->pc - 1)) {
        position->page = PAGE_UNTRUSTED;
        return true;
    }
    rule->trust = (uint8_t)MAX(rule->trust, needed);
    const uintptr_t places[] = {cfa_place, fp_place, pc_place};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i])
            *stack_page(unwinder, places[i]) = ~(places[i] >> PAGE_BITS);
    return true;
}

void step_trust_all(const struct unwinder *unwinder, const struct step *end)
{
    /* The walk goes upward, so its ends tell where all of it lies. */
    if (!own_stack_has(unwinder->reader.own, unwinder->steps->sp) ||
        !own_stack_has(unwinder->reader.own, end[-1].sp))
        return;
    for (const struct step *step = unwinder->steps; step < end; step++)
        if (step + 1 == end || step[1].sp - step->sp > SHORT_STEP)
            step->site->rule.trust = TRUST_ALL_STEPS;
}

bool step_all_are_plain(const struct unwinder *unwinder, const struct step *end)
{
    for (const struct step *step = unwinder->steps; step < end; step++)
        if (!step->site->module ||
            (step + 1 < end &&
             trust_needed(&step->site->rule, step[1].sp - step->sp) == TRUST_ALL_STEPS))
            return false;
    return true;
}
