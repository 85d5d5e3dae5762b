/* A pool of entry points, each of which hands the calls of one target to a tracer. */
#include "config.h"

#include "preload/runtime/routes.h"

#include "preload/runtime/allocator.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/unseen.h"

struct route routes[MAX_ROUTES];
atomic_uint route_count;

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
        return routes[number].handler(                                                        \
            &routes[number], &(struct call){.words = {EACH_WORD(WORD_ARGUMENT)}}, &CALLER()); \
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
    route->is_foreign = !range_has(module.range, (uintptr_t)allocator.next.malloc);
    TRACERS_CALL(claim_route, route);
    if (!route->handler)
        return target;
    route->target = target;
    return entry_of(route);
}

/* The exported hooks are faster, and serve wherever they lead to the same function. */
uintptr_t routes_hook_for(const char *name, struct function function, uintptr_t target)
{
    const char *basic = name + function.prefix;
    void *hook = NULL;

    if (function.kind == FUNCTION_FREE && !allocator.code.size &&
        range_has(lookup_range_of(target), (uintptr_t)allocator.next.free))
        hook = lookup_own("free");
    else if (function.kind != FUNCTION_NEW && function.kind != FUNCTION_DELETE &&
             target == (uintptr_t)lookup_next(basic))
        hook = lookup_own(basic);
    return hook ? (uintptr_t)hook : routes_add(name, function, target);
}

/* A patcher that does not find its own function in a slot leaves ours there when it goes. */
void routes_forget_unloaded(void)
{
    EACH_ROUTE(route)
    if (route->target && route->module && lookup_range_of(route->target).start != route->module &&
        route->fallback) {
        route->module = 0;
        route->target = route->fallback;
    }
}
