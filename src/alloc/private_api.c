/* Looks at a module that the loader has mapped: for calls to litl_snapshot, and for what would need
 * binding if the module gives no cue for that. */
#include "config.h"

#include "alloc/bind.h"
#include "alloc/lookup.h"
#include "snapshot/snapshot.h"

void private_api_check(const struct dl_phdr_info *module, const char *path)
{
    static atomic_bool given;
    struct dynamic dynamic = dynamic_read(module);

    if (dynamic_imports(&dynamic, "litl_snapshot"))
        snapshot_expect();
    if (alloc.state > ALLOC_IDLE && !alloc.has_operators && operators_are_replaced_by(&dynamic) &&
        !bind_will_take(module))
        recorder.warn_once(&given,
                           "%.400s has its own operator new, but ours comes first and uses malloc; "
                           "add it to LD_PRELOAD to keep its own",
                           path);
}
