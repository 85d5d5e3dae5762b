/* Looks at a module that the loader has mapped: for calls to litl_snapshot, and for what would need
 * binding if the module gives no cue for that. */
#include "config.h"

#include "preload/runtime/bind.h"
#include "preload/runtime/functions.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/unseen.h"
#include "preload/snapshot/snapshot.h"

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
    if (!alloc.has_operators && operators_are_replaced_by(dynamic))
        recorder.warn_once(&given_for_new,
                           "%.400s has its own operator new, but ours comes first and uses malloc; "
                           "add it to LD_PRELOAD to keep its own",
                           path);
}

void private_api_check(const struct dl_phdr_info *module, const char *path)
{
    struct dynamic dynamic = dynamic_read(module);

    if (dynamic_imports(&dynamic, "litl_snapshot"))
        snapshot_expect();
    if (alloc.state > ALLOC_IDLE && !bind_will_take(module))
        check_unbound(&dynamic, path);
}
