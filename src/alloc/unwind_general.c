/* Unwinds any frame on any processor, with the compiler's own unwinder.
 *
 * It is linked in privately. The program's copy holds a lock while it allocates, and libunwind
 * would take over the program's exceptions and open descriptors of its own. */
#include "config.h"

#include <errno.h>
#include <unwind.h>

#include "alloc/step.h"

struct trail {
    struct unwinder *unwinder;
    const struct caller *caller;
    size_t count;
    bool is_whole;
};

#if CAN_UNWIND_CACHED

static struct rule rule_at(const struct unwinder *unwinder, uintptr_t address)
{
    const struct site *site = address ? intern_known_site(&unwinder->intern, address) : NULL;
    const struct module *module = site ? NULL : modules_find(address - 1);

    return site ? site->rule : cfi_rule(module ? module->unwind_table : NULL, address);
}

/* Where a frame has no unwind data, the compiler's unwinder reads some bytes of its code. */
static bool can_enter(struct trail *trail, uintptr_t pc, bool is_interrupted)
{
    uintptr_t address = pc + is_interrupted;
    unsigned kind = rule_at(trail->unwinder, address).kind;

    if (!address || (kind == RULE_NONE ? code_is_readable(pc) : kind != RULE_INVALID))
        return true;
    if (trail->count < trail->unwinder->depth)
        trail->unwinder->addresses[trail->count++] = address;
    return false;
}

/* The compiler's unwinder trusts what it reads, and faults or aborts if that is wrong. So each
 * step is tried here first, unless it takes a DWARF expression. */
static bool can_leave(struct trail *trail, struct _Unwind_Context *context, bool is_interrupted)
{
    struct unwinder *unwinder = trail->unwinder;
    struct rule rule = rule_at(unwinder, unwinder->addresses[trail->count - 1]);
    struct caller at = {.sp = _Unwind_GetCFA(context)};
    int base = rule.kind == RULE_SP ? DWARF_SP : DWARF_FP;

    if (rule.kind == RULE_UNUSUAL && rule.base == BASE_SIGNAL) {
        uintptr_t place = at.sp + SIGNAL_PC_OFFSET;

        return can_read(unwinder, at.sp, at.sp) && can_read(unwinder, at.sp, place) &&
               can_enter(trail, word_at(place), true);
    }
    /* Only a signal leaves the link register as it was. */
    if (HAS_LINK_REGISTER && rule.kind == RULE_UNUSUAL && rule.base == BASE_LEAF)
        return is_interrupted &&
               can_enter(trail, plain_return_address(_Unwind_GetGR(context, DWARF_RETURN)), false);
    if (rule.kind == RULE_UNUSUAL && rule.base >= BASE_REGISTER) {
        base = rule.base - BASE_REGISTER;
        rule.kind = RULE_FP;
    }
    if (rule.kind > RULE_ALIGNED)
        return true;
    if (!is_interrupted && !register_outlasts_calls(base))
        return false;
    at.fp = base == DWARF_SP ? at.sp : _Unwind_GetGR(context, base);
    return step_out(unwinder, rule, &at) && can_enter(trail, at.pc, false);
}

#else
#define can_leave(trail, context, is_interrupted) true
#endif

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
    struct trail *trail = argument;
    int is_interrupted = 0;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_interrupted);

    if (!trail->count && pc != trail->caller->pc)
        return _URC_NO_REASON; /* one of our own frames */
    trail->is_whole = !pc || (trail->count < trail->unwinder->depth && intern_is_entry(pc));
    if (!pc || trail->count == trail->unwinder->depth)
        return _URC_END_OF_STACK;
    /* Readers look up the byte before an address, which for a signal would be the wrong one. */
    trail->unwinder->addresses[trail->count++] = pc + (is_interrupted != 0);
    return can_leave(trail, context, is_interrupted) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static _Unwind_Reason_Code stop(struct _Unwind_Context *context, void *argument)
{
    (void)context, (void)argument;
    return _URC_END_OF_STACK;
}

/* The first walk fills a table under pthread_once, on which a handler that interrupted it would
 * wait for ever. */
__attribute__((constructor)) static void prepare(void)
{
    _Unwind_Backtrace(stop, NULL);
}

uint32_t unwind_general(struct unwinder *unwinder, const struct caller *caller)
{
    struct trail trail = {unwinder, caller, 0, false};
    int saved = errno;

    _Unwind_Backtrace(visit, &trail);
    errno = saved;
    if (!trail.count)
        unwinder->addresses[trail.count++] = caller->pc;

    uint32_t node = trail.is_whole ? STACK_NONE : STACK_CUT;
    while (trail.count--) {
        uintptr_t address = unwinder->addresses[trail.count];
        struct site *site = intern_known_site(&unwinder->intern, address);

        if ((!site && !(site = intern_add_site(&unwinder->intern, address))) ||
            !(node = intern_node(&unwinder->intern, node, site)))
            return 0;
    }
    return intern_id(&unwinder->intern, node);
}
