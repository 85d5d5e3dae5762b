/* Records the calls that come by a route, and not by one of the exported hooks. */
#include "config.h"

#include "preload/malloc/blocks.h"
#include "preload/malloc/mapping.h"
#include "preload/runtime/routes.h"

/* What a route has learned: whether its module's operator new gets its blocks from malloc, where
 * they are recorded already. */
enum backing { BACKING_UNKNOWN, BACKING_MALLOC, BACKING_OWN };

/* What the target calls for itself is not the program's, though it may be one of our hooks. */
static uintptr_t pass_on(const struct call *call)
{
    allocator_is_passing_on = true;
    atomic_signal_fence(memory_order_seq_cst);
    uintptr_t result = call_make(call);
    atomic_signal_fence(memory_order_seq_cst);
    allocator_is_passing_on = false;
    return result;
}

static void *move_block(const void *call)
{
    return (void *)pass_on(call);
}

static void *keep_block(const void *call)
{
    return (void *)((const struct call *)call)->words[0];
}

static size_t size_of(struct function function, const struct call *call)
{
    size_t size = function.size ? call->words[function.size - 1] : 0;

    return function.count ? saturated_product(call->words[function.count - 1], size) : size;
}

static void note_block(const struct route *route, uintptr_t block, size_t size,
                       const struct caller *caller)
{
    (route->is_foreign ? note_foreign_allocation : note_allocation)((void *)block, size, caller);
}

static uint8_t backing_of(uintptr_t module)
{
    EACH_ROUTE(route)
    if (route->module == module && route->learned)
        return route->learned;
    return BACKING_UNKNOWN;
}

/* An exception would leave allocator_is_passing_on set, so this looks at what was called instead.
 */
static uintptr_t call_new(struct route *route, const struct call *call, const struct caller *caller)
{
    unsigned before = heaps_slow_calls;
    uintptr_t block = call_make(call);
    bool is_recorded = heaps_slow_calls != before;

    if (block && !route->learned)
        route->learned = is_recorded ? BACKING_MALLOC : BACKING_OWN;
    if (!is_recorded)
        note_block(route, block, size_of(route->function, call), caller);
    return block;
}

static uintptr_t dispatch(struct route *route, struct call *call, const struct caller *caller)
{
    const struct function function = route->function;
    uintptr_t block = function.block ? call->words[function.block - 1] : 0, result;
    size_t size = size_of(function, call);

    call->target = (any_fn *)atomic_load_explicit(&route->target, memory_order_acquire);
    if (function_maps(function))
        return mapping_call(function.kind, call, caller);
    if (!heaps_want_call()) {
        heaps_skip_call(caller->pc);
        return call_make(call);
    }
    switch (function.kind) {
    case FUNCTION_ALLOCATE:
        note_block(route, result = pass_on(call), size, caller);
        return result;
    case FUNCTION_ALLOCATE_INTO:
        result = pass_on(call);
        note_block(route, (int)result || !block ? 0 : *(const uintptr_t *)block, size, caller);
        return result;
    case FUNCTION_REALLOCATE:
        return (uintptr_t)note_reallocation(move_block, call, (void *)block, size,
                                            route->is_foreign, caller);
    case FUNCTION_RESIZE:
        if ((result = pass_on(call)) >= size)
            note_reallocation(keep_block, call, (void *)block, size, route->is_foreign, caller);
        return result;
    case FUNCTION_NEW:
        return call_new(route, call, caller);
    default:
        if (function.kind == FUNCTION_DELETE && !route->learned)
            route->learned = backing_of(route->module);
        if (route->learned == BACKING_MALLOC)
            return call_make(call);
        (route->is_foreign ? note_foreign_free : note_free)((void *)block, caller);
        return pass_on(call);
    }
}

void routed_calls_claim(struct route *route)
{
    route->handler = dispatch;
    if (function_maps(route->function))
        return;
    heaps_expect_nested_calls();
    if (!route->function.is_private && route->is_foreign)
        operators_pass_all_on();
}
