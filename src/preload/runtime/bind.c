/* Finds the moment between each new module's relocation and its constructors, to bind its imports.
 *
 * Every module's _init calls __gmon_start__ if there is one, which is the cue. */
#include "config.h"

#include "preload/runtime/bind.h"

#include <errno.h>

#include "preload/runtime/allocator.h"
#include "preload/runtime/got.h"
#include "preload/runtime/got_undo.h"
#include "preload/runtime/imports.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"

static unsigned long long loads_taken; /* only the loader's lock guards it */
static atomic_bool has_started;

static int count_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size;
    ++*(size_t *)context;
    return 0;
}

/* New modules are at the end of the list. If some are gone again, this takes in older ones, to
 * which binding a second time does no harm. */
static size_t first_new(const struct dl_phdr_info *info)
{
    size_t count = 0;

    dl_iterate_phdr(count_module, &count);
    return count - (size_t)MIN(info->dlpi_adds - loads_taken, count - lookup_initial_count());
}

/* The callbacks from here on run for the first module only, to hold the loader's lock. */
static int take_initial(struct dl_phdr_info *info, size_t size, void *context)
{
    size_t count = 0;

    (void)size, (void)context;
    dl_iterate_phdr(count_module, &count);
    loads_taken = info->dlpi_adds - (count - lookup_initial_count());
    if (runtime_is_tracing())
        dl_iterate_phdr(imports_visit, &(struct pass){.kind = PASS_BIND});
    imports_have_plugin_operators = allocator.has_earlier_malloc && !allocator.has_operators;
    has_started = true;
    return 1;
}

static int check_untaken(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    if (loads_taken != info->dlpi_adds)
        dl_iterate_phdr(imports_visit, &(struct pass){PASS_TOO_LATE, .first = first_new(info)});
    return 1;
}

void bind_start(void)
{
    dl_iterate_phdr(take_initial, NULL);
}

bool bind_has_late_modules(void)
{
    size_t count = 0;

    dl_iterate_phdr(count_module, &count);
    return count > lookup_initial_count();
}

static int read_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

static int take_again(struct dl_phdr_info *info, size_t size, void *loads_finished)
{
    bool has_all = *(unsigned long long *)loads_finished == info->dlpi_adds;

    (void)size;
    dl_iterate_phdr(imports_visit,
                    &(struct pass){PASS_NEW_HOOKS, .end = has_all ? SIZE_MAX : first_new(info)});
    if (runtime.is_late)
        got_undo_done();
    return 1;
}

void bind_new_hooks(void)
{
    unsigned long long loads = 0;

    if (!has_started)
        return;
    dl_iterate_phdr(read_loads, &loads);
    dladdr(&loads_taken, &(Dl_info){0}); /* waits for another thread's dlopen to end */
    dl_iterate_phdr(take_again, &loads);
}

static int await_cues(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    loads_taken = info->dlpi_adds;
    has_started = true;
    return 1;
}

static int take_loaded(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    got_forget_unloaded(info);
    dl_iterate_phdr(imports_visit, &(struct pass){PASS_ATTACH, .end = first_new(info)});
    got_undo_done();
    return 1;
}

void bind_start_late(void)
{
    dl_iterate_phdr(await_cues, NULL);
    dladdr(&loads_taken, &(Dl_info){0}); /* as above */
    modules_start();
    dl_iterate_phdr(take_loaded, NULL);
}

void bind_stop_late(void)
{
    has_started = false;
}

void bind_finish(void)
{
    dl_iterate_phdr(check_untaken, NULL);
    got_check();
}

/* Unless the caller is one of the new modules, another thread may still be relocating them. */
static int take_new(struct dl_phdr_info *info, size_t size, void *caller)
{
    struct guard guard;

    (void)size;
    if (!has_started || loads_taken == info->dlpi_adds)
        return 1;
    size_t first = first_new(info);
    if (lookup_address((uintptr_t)caller).index < first)
        return 1;
    bool is_guarded = recorder.guard_enter(&guard);
    got_forget_unloaded(info);
    loads_taken = info->dlpi_adds;
    if (runtime.is_late)
        modules_start();
    else if (!allocator.has_operators)
        dl_iterate_phdr(imports_visit, &(struct pass){PASS_FIND_OPERATORS, .first = first});
    dl_iterate_phdr(imports_visit, &(struct pass){PASS_BIND, .first = first});
    if (runtime.is_late)
        got_undo_done();
    if (is_guarded)
        recorder.guard_leave(&guard);
    return 1;
}

void bind_take_new(void *caller)
{
    int saved = errno;

    if (runtime_is_ready() && (has_started || !runtime.is_late)) {
        dl_iterate_phdr(take_new, caller);
        imports_keep_pinned_loaded((uintptr_t)caller);
    }
    errno = saved;
}

#ifdef __GLIBC__

LITL_API void __gmon_start__(void);
LITL_API void __cxa_finalize(void *module);

void __gmon_start__(void)
{
    bind_take_new(__builtin_return_address(0));
}

/* It is here for is_deep, in imports.c. */
void __cxa_finalize(void *module)
{
    NEXT(__typeof__(&__cxa_finalize), "__cxa_finalize")(module);
}

#endif

bool bind_will_take(const struct dl_phdr_info *info)
{
    struct dynamic dynamic = dynamic_read(info);

    return runtime.is_late || (lookup_is_ours((uintptr_t)lookup_first("__gmon_start__")) &&
                               dynamic_imports(&dynamic, "__gmon_start__"));
}
