/* Hooks GCC's runtime, and finds the functions of it that the wrappers call. */
#include "config.h"

#include "preload/omp/gomp.h"

struct hook gomp_hooks[GOMP_CALL_COUNT];

static void *function_in(const struct located *module, const char *name)
{
    const ElfW(Sym) *symbol =
        module->range.size ? dynamic_find(&module->dynamic, name, false) : NULL;

    return symbol ? (void *)(module->dynamic.bias + symbol->st_value) : NULL;
}

/* Threads that come here together store the same values. */
static __attribute__((noinline)) void find_library(struct gomp_library *library, void *next)
{
    struct located owner = lookup_address((uintptr_t)next);

    /* Then `next` is another tool's wrapper. */
    if (!function_in(&owner, "omp_get_level"))
        owner = lookup_address((uintptr_t)lookup_first("omp_get_level"));
    library->thread_number = function_in(&owner, "omp_get_thread_num");
    library->thread_count = function_in(&owner, "omp_get_num_threads");
    library->level = function_in(&owner, "omp_get_level");
    library->barrier = function_in(&owner, "GOMP_barrier");
    library->cancellable_barrier = function_in(&owner, "GOMP_barrier_cancel");
    library->is_cancelled = function_in(&owner, "GOMP_cancellation_point");
    library->is_gccs = library->thread_number && library->thread_count && library->barrier &&
                       !function_in(&owner, "__kmpc_fork_call");
    library->serves = next;
}

const struct gomp_library *gomp_library(enum gomp_call call)
{
    static struct gomp_library libraries[GOMP_CALL_COUNT];
    void *next = __atomic_load_n(&gomp_hooks[call].next, __ATOMIC_RELAXED);

    if (unlikely(libraries[call].serves != next))
        find_library(&libraries[call], next);
    return &libraries[call];
}

uint32_t gomp_site(const struct omp_thread *thread, const struct caller *caller)
{
    return lookup_is_ours(caller->pc) ? thread->top->site
           : omp_is_wanted()          ? event_site(caller)
                                      : STACK_NONE;
}

void gomp_add_hooks(void)
{
    static struct hook_set set;

    gomp_prepare_regions();
    gomp_prepare_waits();
    gomp_prepare_tasks();
    set = (struct hook_set){gomp_hooks, .count = GOMP_CALL_COUNT};
    litl_private_add_hooks_(&set);
}
