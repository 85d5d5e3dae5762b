/* Hooks made at run time, for functions other than the next definition: an allocator's own, the C
 * library's under another allocator, or one that somebody has put in a GOT. Free of locks. */
#ifndef PRELOAD_RUNTIME_ROUTES_H
#define PRELOAD_RUNTIME_ROUTES_H

#include "preload/runtime/functions.h"

#pragma GCC visibility push(hidden)

#define MAX_ROUTES 128

extern struct route {
    _Atomic uintptr_t target; /* stored last */
    uintptr_t fallback;       /* our exported hook of that name, if any */
    uintptr_t module;
    /* A tracer's. It gets the arguments, and must call the target. */
    uintptr_t (*handler)(struct route *route, struct call *call, const struct caller *caller);
    struct function function;
    bool is_foreign;         /* the next allocator does not know its blocks */
    _Atomic uint8_t learned; /* for the handler to keep what it likes; 0 at first */
} routes[MAX_ROUTES];
extern atomic_uint route_count;

#define EACH_ROUTE(route) \
    for (struct route *route = routes; route < routes + MIN(route_count, MAX_ROUTES); route++)

/* A function that records a call and passes it to `target`. If there can be none, the trace is
 * marked as incomplete, and this gives the target. It takes the loader's lock. */
uintptr_t routes_hook_for(const char *name, struct function function, uintptr_t target);

/* The same, but never one of the exported hooks, which may therefore call it. */
uintptr_t routes_add(const char *name, struct function function, uintptr_t target);

/* Call when modules have been unloaded, and before others at the same addresses are hooked. */
void routes_forget_unloaded(void);

#pragma GCC visibility pop

#endif
