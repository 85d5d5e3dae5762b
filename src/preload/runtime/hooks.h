/* Brings calls to a tracer's wrappers by rewriting the callers' GOT entries, in the libraries that
 * are loaded and in those to come.
 *
 * No symbol is exported, so a tracer that is off costs nothing, and other tools find what they
 * would without us. A wrapper comes before all of those, and calls on through `next`. */
#ifndef PRELOAD_RUNTIME_HOOKS_H
#define PRELOAD_RUNTIME_HOOKS_H

#include "preload/runtime/lookup.h"

#pragma GCC visibility push(hidden)

/* A wrapper serves one function. Calls that lead to a second of that name stay as they are, and
 * make the trace incomplete. */
struct hook {
    const char *name;
    void *wrapper;
    void *next;   /* the runtime sets it before any call can reach the wrapper */
    void *global; /* this and the next are the runtime's */
    bool is_adopted;
};

#define HOOK_NEXT(hook, function) \
    ((__typeof__(function) *)__atomic_load_n(&(hook).next, __ATOMIC_RELAXED))

#define HOOK_SLOTS 1024

struct hook_set {
    struct hook *hooks;
    size_t count; /* at most half of HOOK_SLOTS */

    /* Whether to hook one library's calls; `is_own` if it defines the function itself. If null, all
     * but those. Called with the loader's lock. Our own libraries are never hooked. */
    bool (*wants)(const struct hook *hook, const struct located *caller, bool is_own);

    /* The runtime's. */
    struct hook_set *_Atomic later;
    uint16_t *slots;
    atomic_bool has_told;
};

/* A stopped tracer's wrappers must pass calls on. Add the set at each start: a detach removes it,
 * and otherwise adding it again does nothing. Where two sets have one name, the later wrapper calls
 * the earlier. Call it outside a guard, from one thread at a time. */
LITL_API void litl_private_add_hooks_(struct hook_set *set);

/* The rest is for the runtime. */

enum hook_occasion {
    HOOKS_IN_DLOPEN, /* the loader may be asked for symbols */
    HOOKS_LATER,
    HOOKS_TOO_LATE /* its calls have gone by */
};

/* Between two attachments. */
void hooks_forget(void);

/* With the loader's lock. */
void hooks_bind(const struct located *module, bool is_deep, enum hook_occasion occasion);

/* The wrapper that dlsym is to give a caller instead of what it would, or 0. */
uintptr_t hooks_for_dlsym(void *handle, const char *name, uintptr_t caller);

#pragma GCC visibility pop

#endif
