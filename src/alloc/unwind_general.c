/* Unwinds any frame on any processor, with the compiler's own unwinder.
 *
 * It is linked in privately. The program's copy holds a lock while it allocates, and libunwind
 * would take over the program's exceptions and open descriptors of its own. */
#include "config.h"

#include <errno.h>
#include <unwind.h>

#include "alloc/unwind.h"

struct trail {
    struct unwinder *unwinder;
    const struct caller *caller;
    size_t count;
    bool is_whole;
};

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
    return _URC_NO_REASON;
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
    return node;
}
