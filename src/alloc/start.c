/* Finds the next allocator, and starts the trace. */
#include "config.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc/alloc.h"
#include "alloc/libc.h"
#include "alloc/modules.h"
#include "alloc/stack.h"
#include "base/parse.h"
#include "snapshot/snapshot.h"

static size_t (*next_usable_size)(void *);

/* tcmalloc's allocates on its first call. */
static size_t usable_size_unrecorded(void *block)
{
    size_t size;

    PASS_ON(size = next_usable_size(block));
    return size;
}

#define RESOLVE(name) (*(void **)&alloc.next.name = alloc_find_next(#name))

static void resolve(void)
{
    RESOLVE(malloc), RESOLVE(calloc), RESOLVE(realloc), RESOLVE(free);
    RESOLVE(posix_memalign), RESOLVE(aligned_alloc), RESOLVE(memalign);
    RESOLVE(valloc), RESOLVE(pvalloc), RESOLVE(malloc_usable_size);

    struct range allocator = modules_range_of((uintptr_t)alloc.next.malloc);
    if (!range_has(allocator, (uintptr_t)alloc.next.malloc_usable_size))
        alloc.next.malloc_usable_size = NULL; /* it would misread another allocator's blocks */
    if (LIBC_ALLOCATOR_CALLS_HOOKS ||
        !range_has(allocator, (uintptr_t)alloc_find_next("getauxval")))
        alloc.allocator = allocator;
    if (alloc.allocator.size && (next_usable_size = alloc.next.malloc_usable_size))
        alloc.next.malloc_usable_size = usable_size_unrecorded;
    alloc.loader = modules_range_of(libc_loader_address());
    alloc.real_exit = (uintptr_t)alloc_find_next("exit");
    operators_resolve();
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

static enum alloc_state begin(void)
{
    struct options *options = &alloc.options;
    struct guard guard;

    options_read(options, NULL);
    alloc.is_under_record = getenv(RECORD_FOLDER_VARIABLE);
    children_remember_environment();
    toggle_start();
    snapshot_start();
    if (!options->children && is_child())
        return ALLOC_IDLE;
    stack_start();
    mapping_start();
    alloc.heap = recorder.define_own(ROLE_MALLOC_HEAP);
    alloc.mapping_heap = recorder.define_own(ROLE_MAPPING_HEAP);
    recorder.start(
        &(struct preload){.sample_interval = options->sample,
                          .event_stack = options->event_stacks && options->depth ? stack_of : NULL,
                          .take_snapshot = snapshot_by_call,
                          .before_exit = snapshot_at_exit,
                          .starts_paused = toggle_starts_paused(),
                          .is_child = is_child(),
                          .stops_at_fork = !options->children});
    if (recorder.guard_enter(&guard)) {
        options_read(options, complain);
        modules_start();
        resident_open();
        deep_bind_start();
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

static void choose_short_paths(void)
{
    const struct range not_loader = {alloc.loader.start + alloc.loader.size,
                                     UINTPTR_MAX - alloc.loader.size};

    if (alloc.allocator.size)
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

static void check_malloc_is_ours(void)
{
    static atomic_bool given;
    struct guard guard;
    Dl_info found;

    if (!recorder.guard_enter(&guard))
        return;
    void *function = dlsym(RTLD_DEFAULT, "malloc");
    if (!range_has(modules_range_of((uintptr_t)alloc_start), (uintptr_t)function) &&
        libc_find_definition(function, &found))
        recorder.warn_once(
            &given,
            "%.400s has its own malloc, which comes before ours; what it serves is not recorded",
            found.dli_fname);
    recorder.guard_leave(&guard);
}

__attribute__((constructor)) static void on_load(void)
{
    alloc_start();
    if (alloc.state > ALLOC_IDLE) {
        check_malloc_is_ours();
        children_mark_first_process();
        note_resident(true);
    }
}

__attribute__((destructor)) static void on_unload(void)
{
    if (alloc.state > ALLOC_IDLE) {
        note_resident(true);
        stack_report_check();
    }
}

/* A shell, or a forked child, that leaves this way has still come to its own end. */
LITL_API void _exit(int status)
{
    if (alloc.state > ALLOC_IDLE) {
        snapshot_at_exit(&CALLER());
        recorder.note_exit();
    }
    for (;;)
        syscall(SYS_exit_group, status);
}

LITL_API void _Exit(int status)
{
    _exit(status);
}
