/* A pool of entry points, each of which records calls to one target. */
#include "config.h"

#include "preload/runtime/routes.h"

#include "preload/malloc/mapping.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/unseen.h"

#define MAX_ROUTES 128

/* Whether a module's operator new gets its blocks from malloc, where they are recorded already. */
enum backing { BACKING_UNKNOWN, BACKING_MALLOC, BACKING_OWN };

static struct route {
    _Atomic uintptr_t target; /* stored last */
    uintptr_t fallback;       /* our exported hook of that name, if any */
    uintptr_t module;
    struct function function;
    bool is_foreign; /* the next allocator does not know its blocks */
    _Atomic uint8_t backing;
} routes[MAX_ROUTES];
static atomic_uint route_count;

#define EACH_ROUTE(route) \
    for (struct route *route = routes; route < routes + MIN(route_count, MAX_ROUTES); route++)

/* What the target calls for itself is not the program's, though it may be one of our hooks. */
static uintptr_t pass_on(const struct call *call)
{
    alloc_is_passing_on = true;
    atomic_signal_fence(memory_order_seq_cst);
    uintptr_t result = call_make(call);
    atomic_signal_fence(memory_order_seq_cst);
    alloc_is_passing_on = false;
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

    return function.count ? alloc_product(call->words[function.count - 1], size) : size;
}

static void note_block(const struct route *route, uintptr_t block, size_t size,
                       const struct caller *caller)
{
    (route->is_foreign ? note_foreign_allocation : note_allocation)((void *)block, size, caller);
}

static uint8_t backing_of(uintptr_t module)
{
    EACH_ROUTE(route)
    if (route->module == module && route->backing)
        return route->backing;
    return BACKING_UNKNOWN;
}

/* An exception would leave alloc_is_passing_on set, so this looks at what was called instead. */
static uintptr_t call_new(struct route *route, const struct call *call, const struct caller *caller)
{
    unsigned before = alloc_slow_calls;
    uintptr_t block = call_make(call);
    bool is_recorded = alloc_slow_calls != before;

    if (block && !route->backing)
        route->backing = is_recorded ? BACKING_MALLOC : BACKING_OWN;
    if (!is_recorded)
        note_block(route, block, size_of(route->function, call), caller);
    return block;
}

static __attribute__((noinline)) uintptr_t dispatch(struct route *route, struct call *call,
                                                    const struct caller *caller)
{
    const struct function function = route->function;
    uintptr_t block = function.block ? call->words[function.block - 1] : 0, result;
    size_t size = size_of(function, call);

    call->target = (any_fn *)atomic_load_explicit(&route->target, memory_order_acquire);
    if (function_maps(function))
        return mapping_call(function.kind, call, caller);
    if (!alloc_is_programs())
        return call_make(call);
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
        if (function.kind == FUNCTION_DELETE && !route->backing)
            route->backing = backing_of(route->module);
        if (route->backing == BACKING_MALLOC)
            return call_make(call);
        note_free((void *)block, caller);
        return pass_on(call);
    }
}

/* clang-format off */
#define EIGHT(each, high) \
    each(high##0) each(high##1) each(high##2) each(high##3) \
    each(high##4) each(high##5) each(high##6) each(high##7)
#define SIXTY_FOUR(each, high) \
    EIGHT(each, high##0) EIGHT(each, high##1) EIGHT(each, high##2) EIGHT(each, high##3) \
    EIGHT(each, high##4) EIGHT(each, high##5) EIGHT(each, high##6) EIGHT(each, high##7)
#define EACH_OCTAL_NUMBER(each) SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01)
/* clang-format on */

#define DEFINE_ENTRY(number)                                                                  \
    static uintptr_t entry_##number(EACH_WORD(WORD_PARAMETER))                                \
    {                                                                                         \
        return dispatch(&routes[number], &(struct call){.words = {EACH_WORD(WORD_ARGUMENT)}}, \
                        &CALLER());                                                           \
    }
EACH_OCTAL_NUMBER(DEFINE_ENTRY)

/* Not a table, which every process would have to relocate. */
static uintptr_t entry_of(const struct route *route)
{
#define CHOOSE_ENTRY(number)      \
    if (route == &routes[number]) \
        return (uintptr_t)entry_##number;
    EACH_OCTAL_NUMBER(CHOOSE_ENTRY)
    return 0;
}

uintptr_t routes_add(const char *name, struct function function, uintptr_t target)
{
    static atomic_bool given;
    const struct located module = lookup_address(target);

    EACH_ROUTE(route)
    if (route->target == target && !memcmp(&route->function, &function, sizeof function))
        return entry_of(route);
    unsigned index = route_count < MAX_ROUTES ? route_count++ : MAX_ROUTES;
    if (index >= MAX_ROUTES) {
        unseen_note(&given, function_maps(function) ? UNSEEN_MAPPINGS : UNSEEN_ALLOCATOR,
                    module.path, "has more allocation functions than can be hooked, such as", name);
        return target;
    }
    struct route *route = &routes[index];
    route->function = function;
    route->module = module.range.size ? module.range.start : 0;
    route->fallback = (uintptr_t)lookup_own(name);
    route->is_foreign = !range_has(module.range, (uintptr_t)alloc.next.malloc);
    if (!function_maps(function))
        alloc_expect_nested_calls();
    if (!function_maps(function) && !function.is_private && route->is_foreign)
        operators_pass_all_on();
    route->target = target;
    return entry_of(route);
}

/* The exported hooks are faster, and serve wherever they lead to the same function. */
uintptr_t routes_hook_for(const char *name, struct function function, uintptr_t target)
{
    const char *basic = name + function.prefix;
    void *hook = NULL;

    if (function.kind == FUNCTION_FREE && !alloc.allocator.size &&
        range_has(modules_range_of(target), (uintptr_t)alloc.next.free))
        hook = lookup_own("free");
    else if (function.kind != FUNCTION_NEW && function.kind != FUNCTION_DELETE &&
             target == (uintptr_t)alloc_find_next(basic))
        hook = lookup_own(basic);
    return hook ? (uintptr_t)hook : routes_add(name, function, target);
}

/* A patcher that does not find its own function in a slot leaves ours there when it goes. */
void routes_forget_unloaded(void)
{
    EACH_ROUTE(route)
    if (route->target && route->module && modules_range_of(route->target).start != route->module &&
        route->fallback) {
        route->module = 0;
        route->target = route->fallback;
    }
}
