/* The malloc tracer, as the runtime sees it. */
#include "config.h"

#include "preload/malloc/heaps.h"

#include "preload/malloc/mapped.h"
#include "preload/malloc/mapping.h"
#include "preload/malloc/order.h"
#include "preload/malloc/python_objects.h"
#include "preload/malloc/sample.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/routes.h"
#include "preload/runtime/tracer.h"

struct heaps heaps;
THREAD_LOCAL unsigned heaps_slow_calls;

static atomic_bool expects_nested_calls;

/* One that is not an allocator's calls the first realloc, which need not be ours. */
static void resolve_reallocarray(void)
{
    const char *name = "reallocarray";
    uintptr_t next = (uintptr_t)lookup_next(name);
    struct range module = lookup_range_of(next);

    if (range_has(module, (uintptr_t)lookup_next("getauxval")))
        next = lookup_module_before_us("realloc") ? next : 0;
    else if (range_has(module, (uintptr_t)allocator.next.realloc))
        next = routes_add(name, function_named(name), next);
    *(void **)&allocator.next.reallocarray = (void *)next;
}

static void resolve(void)
{
    operators_resolve();
    resolve_reallocarray();
    if (allocator.has_earlier_malloc)
        operators_pass_all_on();
}

/* The loader's calls are the module map's cue. */
static struct range all_but_loader(void)
{
    return (struct range){runtime.loader.start + runtime.loader.size,
                          UINTPTR_MAX - runtime.loader.size};
}

static void prepare(struct preload *trace)
{
    heaps.idle_callers = all_but_loader();
    trace->sample_interval = runtime.options.sample;
    heaps.is_sampled = runtime.options.sample;
    if (trace->is_attached) {
        sample_start_again();
        mapped_forget();
    }
    if (trace->is_child && !runtime.options.children)
        return;
    heaps.malloc = recorder.define_own(ROLE_MALLOC_HEAP);
    heaps.mmap = recorder.define_own(ROLE_MAPPING_HEAP);
}

void heaps_skip_call(uintptr_t caller)
{
    if (runtime_is_tracing() && litl_self_.busy != GUARD_BUSY && !allocator_is_passing_on)
        heaps_watch_loader(&(struct caller){.pc = caller});
}

static void close_short_paths(void)
{
    heaps.quick = false;
    heaps.quick_callers.size = heaps.plain_callers.size = 0;
}

void heaps_expect_nested_calls(void)
{
    expects_nested_calls = true;
    close_short_paths();
}

static void open_short_paths(void)
{
    struct range *callers = heaps.is_sampled ? &heaps.quick_callers : &heaps.plain_callers;

    if (allocator.code.size || expects_nested_calls ||
        (heaps.is_sampled ? sample_gaps_may_be_stale : runtime.options.free_stacks))
        return;
    heaps.quick = heaps.is_sampled;
    callers->start = all_but_loader().start;
    callers->size = all_but_loader().size;
    /* Another thread may have added a route meanwhile. */
    atomic_thread_fence(memory_order_seq_cst);
    if (expects_nested_calls)
        close_short_paths();
}

void heaps_choose_paths(void)
{
    if (python_objects_are_due)
        close_short_paths();
    else if (allocator.is_traced)
        open_short_paths();
}

static void after_load(const struct dynamic *module)
{
    (void)module;
    python_objects_after_load();
}

static void start(void)
{
    if (!heaps.malloc || !heaps.mmap)
        return;
    heaps.idle_callers.size = 0;
    allocator.is_traced = true;
    mapping_catch_up();
    heaps_choose_paths();
}

static void stop(void)
{
    close_short_paths();
    allocator.is_traced = false;
    heaps.idle_callers.size = all_but_loader().size;
}

static void after_fork(void)
{
    order_after_fork();
    mapped_after_fork();
    sample_after_fork();
}

const struct tracer malloc_tracer = {
    .name = "malloc",
    .id = TRACER_MALLOC,
    .resolve = resolve,
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .stop_leaves_unseen = 1 << UNSEEN_ALLOCATOR | 1 << UNSEEN_MAPPINGS,
    .after_load = after_load,
    .claim_route = routed_calls_claim,
    .after_fork = after_fork,
};
