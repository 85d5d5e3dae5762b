/* Marks the trace as incomplete when calls bypass the hooks. */
#include "config.h"

#include "preload/runtime/unseen.h"

#include <errno.h>
#include <stdio.h>

#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"

static const char *malloc_owner; /* until it is known to call on */
static atomic_bool is_forwarding, has_suspect;
static char suspect[256];

void unseen_note(atomic_bool *given, enum unseen_cause cause, const char *path, const char *reason,
                 const char *name)
{
    char subject[UNSEEN_SUBJECT_MAX];
    atomic_bool is_warned = false;
    struct guard guard;

    if (!runtime_is_tracing() || atomic_exchange(given, true))
        return;
    bool is_guarded = recorder.guard_enter(&guard);
    snprintf(subject, sizeof subject, "%.340s %.110s%s%.50s", path, reason, name ? " " : "",
             name ? name : "");
    recorder.note_unseen(cause, subject);
    recorder.warn_once(&is_warned, "%s; the trace is incomplete", subject);
    if (is_guarded)
        recorder.guard_leave(&guard);
}

static const char *path_of(const struct link_map *map)
{
    return *map->l_name ? map->l_name : program_invocation_name;
}

static void note_own_malloc(void)
{
    static atomic_bool given;

    unseen_note(&given, UNSEEN_ALLOCATOR, malloc_owner, "has its own", "malloc");
}

/* Its own calls to it are direct, or even inlined, so no GOT has them. */
static void check_malloc(void)
{
    const struct link_map *map = lookup_module_before_us("malloc");

    if (!map)
        return;
    struct dynamic dynamic = dynamic_of(map);
    if (dynamic_imports(&dynamic, "__libc_malloc"))
        return;
    malloc_owner = path_of(map);
    if (!dynamic_imports(&dynamic, "dlsym"))
        note_own_malloc();
}

static void check_mapping_function(const char *name)
{
    static atomic_bool given;
    const struct link_map *map = lookup_module_before_us(name);

    if (!map)
        return;
    struct dynamic dynamic = dynamic_of(map);
    if (!dynamic_imports(&dynamic, "dlvsym") &&
        !(HAS_ASSEMBLY_HOOKS &&
          (dynamic_imports(&dynamic, "dlsym") || dynamic_imports(&dynamic, "syscall"))))
        unseen_note(&given, UNSEEN_MAPPINGS, path_of(map), "has its own", name);
}

void unseen_start(void)
{
    check_malloc();
    check_mapping_function("mmap");
    check_mapping_function("munmap");
    check_mapping_function("mremap");
}

void unseen_note_forwarding(void)
{
    is_forwarding = true;
}

void unseen_suspect(const char *path)
{
    if (!atomic_exchange(&has_suspect, true))
        memcpy(suspect, path, MIN(strlen(path) + 1, sizeof suspect - 1));
}

void unseen_clear_suspect(void)
{
    has_suspect = false;
}

void unseen_finish(void)
{
    static atomic_bool given;

    if (malloc_owner && !is_forwarding)
        note_own_malloc();
    if (has_suspect)
        unseen_note(&given, UNSEEN_MAPPINGS, suspect, "gets its mapping functions from", "dlsym");
}
