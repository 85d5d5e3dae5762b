/* Looks at a module that the loader has mapped: on behalf of the tracers, and for what would need
 * binding if the module gives no cue for that. */
#include "config.h"

#include "preload/runtime/allocator.h"
#include "preload/runtime/bind.h"
#include "preload/runtime/functions.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/operators.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/unseen.h"

/* A weak reference is a test for an allocator that may well be absent. */
static void check_unbound(const struct dynamic *dynamic, const char *path)
{
    static atomic_bool given, given_for_new;

    for (struct import import = {0}; dynamic_next_import(dynamic, &import);) {
        struct function function = function_named(import.name);

        if (function.kind && function.is_private && import.symbol->st_shndx == SHN_UNDEF &&
            (import.symbol->st_info >> 4 != STB_WEAK || lookup_first(import.name)))
            unseen_note(&given, UNSEEN_ALLOCATOR, path, "has calls that cannot be hooked, to",
                        import.name);
    }
    if (!allocator.has_operators && operators_are_replaced_by(dynamic))
        recorder.warn_once(&given_for_new,
                           "%.400s has its own operator new, but ours comes first and uses malloc; "
                           "add it to LD_PRELOAD to keep its own",
                           path);
}

void module_scan(const struct dl_phdr_info *module, const char *path)
{
    struct dynamic dynamic = dynamic_read(module);

    TRACERS_CALL(after_load, &dynamic);
    if (runtime_is_tracing() && !bind_will_take(module))
        check_unbound(&dynamic, path);
}
