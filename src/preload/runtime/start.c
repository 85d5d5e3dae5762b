/* Finds the next allocator, and starts the trace. */
#include "config.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"
#include "preload/malloc/mapped.h"
#include "preload/malloc/mapping.h"
#include "preload/malloc/order.h"
#include "preload/runtime/bind.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/journal.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/routes.h"
#include "preload/runtime/unseen.h"
#include "preload/snapshot/snapshot.h"
#include "preload/unwind/stack.h"

static size_t (*next_usable_size)(void *);
static bool expects_nested_calls;
static bool is_forked_from_threads;

/* tcmalloc's allocates on its first call. */
static size_t usable_size_unrecorded(void *block)
{
    size_t size;

    PASS_ON(size = next_usable_size(block));
    return size;
}

#define RESOLVE(name) (*(void **)&alloc.next.name = alloc_find_next(#name))

/* The module of the next malloc; or, if that is the C library, of a wrapper of any other of them.
 * Only blocks from the module of malloc_usable_size can be given to that. */
static void find_allocator(void)
{
    const uintptr_t others[] = {
        (uintptr_t)alloc.next.free,           (uintptr_t)alloc.next.calloc,
        (uintptr_t)alloc.next.realloc,        (uintptr_t)alloc.next.memalign,
        (uintptr_t)alloc.next.aligned_alloc,  (uintptr_t)alloc.next.valloc,
        (uintptr_t)alloc.next.posix_memalign, (uintptr_t)alloc.next.pvalloc};
    struct range home = modules_range_of((uintptr_t)alloc.next.malloc);
    bool is_libc = range_has(home, (uintptr_t)alloc_find_next("getauxval"));

    if (!range_has(home, (uintptr_t)alloc.next.malloc_usable_size))
        alloc.next.malloc_usable_size = NULL;
    if (LIBC_ALLOCATOR_CALLS_HOOKS || !is_libc)
        alloc.allocator = home;
    for (size_t i = 0; is_libc && i < COUNT_OF(others); i++)
        if (others[i] && !range_has(home, others[i])) {
            alloc.allocator = modules_range_of(others[i]);
            if (others[i] != (uintptr_t)alloc.next.free)
                alloc.next.malloc_usable_size = NULL;
        }
    if (alloc.allocator.size && (next_usable_size = alloc.next.malloc_usable_size))
        alloc.next.malloc_usable_size = usable_size_unrecorded;
}

/* One that is not an allocator's calls the first realloc, which need not be ours. */
static void resolve_reallocarray(void)
{
    const char *name = "reallocarray";
    uintptr_t next = (uintptr_t)alloc_find_next(name);
    struct range module = modules_range_of(next);

    if (range_has(module, (uintptr_t)alloc_find_next("getauxval")))
        next = lookup_module_before_us("realloc") ? next : 0;
    else if (range_has(module, (uintptr_t)alloc.next.realloc))
        next = routes_add(name, function_named(name), next);
    *(void **)&alloc.next.reallocarray = (void *)next;
}

/* Nothing here allocates. */
static void resolve(void)
{
    RESOLVE(malloc), RESOLVE(calloc), RESOLVE(realloc), RESOLVE(free);
    RESOLVE(posix_memalign), RESOLVE(aligned_alloc), RESOLVE(memalign);
    RESOLVE(valloc), RESOLVE(pvalloc), RESOLVE(malloc_usable_size);
    find_allocator();
    alloc.loader = modules_range_of(libc_loader_address());
    alloc.recorder_code = modules_range_of((uintptr_t)recorder.start);
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34
    alloc.thread_library = modules_range_of((uintptr_t)alloc_find_next("pthread_getattr_np"));
#endif
    alloc.real_exit = (uintptr_t)alloc_find_next("exit");
    alloc.has_earlier_malloc = lookup_module_before_us("malloc") || lookup_module_before_us("free");
    operators_resolve();
    resolve_reallocarray();
    if (alloc.has_earlier_malloc)
        operators_pass_all_on();
}

static void complain(const struct option_rule *rule, const char *text)
{
    static atomic_bool given[OPTION_COUNT];

    recorder.warn_once(&given[rule - option_rules], "%s=\"%.100s\" is not %s; using the default",
                       rule->variable, text, rule->expected);
}

/* After an exec, the first process is still the first. */
static bool is_child(void)
{
    const char *first = getenv(FIRST_PID_VARIABLE);
    uint64_t pid;

    return first && parse_number(first, &pid) && pid != (uint64_t)getpid();
}

/* The snapshot's memory is no part of the program's peak. */
static void before_exit(const struct caller *caller)
{
    unseen_finish();
    resident_note_peak(true);
    snapshot_at_exit(caller);
}

void alloc_note_exit(const struct caller *caller)
{
    if (alloc.state > ALLOC_IDLE) {
        before_exit(caller);
        recorder.note_exit();
    }
}

/* Added before the program's handlers, it runs after them. */
static void after_quick_exit(void)
{
    alloc_note_exit(&CALLER());
}

static enum alloc_state begin(void)
{
    struct options *options = &alloc.options;
    struct guard guard;

    options_read(options, NULL);
    alloc.is_under_record = getenv(RECORD_FOLDER_VARIABLE);
    children_start(options->children || !is_child());
    toggle_start();
    snapshot_start();
    if (!options->children && is_child())
        return ALLOC_IDLE;
    stack_start();
    alloc.heap = recorder.define_own(ROLE_MALLOC_HEAP);
    alloc.mapping_heap = recorder.define_own(ROLE_MAPPING_HEAP);
    recorder.start(
        &(struct preload){.sample_interval = options->sample,
                          .event_stack = options->event_stacks && options->depth ? stack_of : NULL,
                          .take_snapshot = snapshot_by_call,
                          .before_exit = before_exit,
                          .note_failure = journal_note_failure,
                          .starts_paused = toggle_starts_paused(),
                          .is_child = is_child(),
                          .stops_at_fork = !options->children});
    if (recorder.guard_enter(&guard)) {
        options_read(options, complain);
        modules_start();
        resident_open();
        recorder.guard_leave(&guard);
    }
    if (!alloc.heap || !alloc.mapping_heap)
        return ALLOC_IDLE;
    return options->sample ? ALLOC_SAMPLING : ALLOC_EXACT;
}

/* A program's .preinit_array runs before the C library sets `environ`, to what follows the
 * arguments on the first stack. */
static bool has_environment(void)
{
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))
    extern void *__libc_stack_end;

    if (!environ && !*program_invocation_name)
        environ = (char **)__libc_stack_end + *(const uintptr_t *)__libc_stack_end + 2;
#endif
    return environ;
}

void alloc_expect_nested_calls(void)
{
    expects_nested_calls = true;
    alloc.quick = false;
    alloc.quick_callers.size = alloc.plain_callers.size = 0;
}

static void choose_short_paths(void)
{
    const struct range not_loader = {alloc.loader.start + alloc.loader.size,
                                     UINTPTR_MAX - alloc.loader.size};

    if (alloc.allocator.size || expects_nested_calls)
        return;
    if ((alloc.quick = alloc.state == ALLOC_SAMPLING))
        alloc.quick_callers = not_loader;
    else if (alloc.state == ALLOC_EXACT && !alloc.options.free_stacks)
        alloc.plain_callers = not_loader;
}

bool alloc_start(void)
{
    int saved = errno;

    if (alloc.state == ALLOC_UNTOUCHED) {
        alloc.state = ALLOC_RESOLVING;
        resolve();
        alloc.state = ALLOC_RESOLVED;
    }
    if (alloc.state == ALLOC_RESOLVED && litl_self_.busy != GUARD_BUSY && has_environment()) {
        alloc.state = ALLOC_IDLE;
        alloc.state = begin();
        mapping_catch_up();
        bind_start();
        unseen_start();
        choose_short_paths();
    }
    errno = saved;
    return alloc.state != ALLOC_RESOLVING;
}

LITL_API int __register_atfork(void (*before)(void), void (*in_parent)(void),
                               void (*in_child)(void), void *module);

/* This is pthread_atfork. Past 48 handlers it allocates while holding a lock that starting needs,
 * so we start before that; but not at once, since allocators call it while they start. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *module)
{
    static __typeof__(__register_atfork) *next;
    static unsigned early_calls;

    if (!next)
        *(void **)&next = alloc_find_next("__register_atfork");
    if (alloc.state < ALLOC_IDLE && ++early_calls > 16)
        alloc_start();
    return next(before, in_parent, in_child, module);
}

static void after_fork(void)
{
    is_forked_from_threads |= HAS_THREADS;
    order_after_fork();
    mapped_after_fork();
}

__attribute__((constructor)) static void on_load(void)
{
    /* musl allocates for a handler. */
    bool was_passing_on = alloc_is_passing_on;
    alloc_is_passing_on = true;
    alloc_on_fork(after_fork);
    alloc_is_passing_on = was_passing_on;
    alloc_start();
    if (alloc.state > ALLOC_IDLE) {
        children_mark_first_process();
        at_quick_exit(after_quick_exit);
        note_resident(true);
    }
}

__attribute__((destructor)) static void on_unload(void)
{
    if (alloc.state > ALLOC_IDLE) {
        /* In a forked child, a thread that is gone may hold the loader's lock. */
        if (!is_forked_from_threads)
            bind_finish();
        note_resident(true);
        stack_report_check();
    }
}

static _Noreturn void leave(void (*next)(int), int status, const struct caller *caller)
{
    alloc_note_exit(caller);
    for (;;)
        next(status);
}

LITL_API void _exit(int status)
{
    leave(NEXT(void (*)(int), "_exit"), status, &CALLER());
}

LITL_API void _Exit(int status)
{
    leave(NEXT(void (*)(int), "_Exit"), status, &CALLER());
}
