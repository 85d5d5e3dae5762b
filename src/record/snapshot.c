/* The calls of litl.h that serve snapshots. liblitl-alloc takes them. */
#include "config.h"

#include <errno.h>

#include "format/snapshot.h"
#include "litl.h"
#include "record/control.h"
#include "record/warn.h"

int litl_snapshot(void)
{
    static atomic_bool warned;
    struct guard guard;

    if (control_preload.take_snapshot) {
        int result = control_preload.take_snapshot(&CALLER());

        __asm__ volatile("" ::: "memory"); /* no tail call: the unwinder must meet this frame */
        return result;
    }
    if (litl_key_(litl_gate_now_()) != LITL_KEY_OFF_ && guard_enter(&guard)) {
        warn_once(&warned, "took no snapshot: run the program under litl_record");
        guard_leave(&guard);
    }
    return -ENODATA;
}

void litl_heap_name(const void *block, const char *type, unsigned flags)
{
    LITL_EVENT(NAMING_EVENT, LITL_POINTER("block", block), LITL_STRING("type", type),
               LITL_UINT("flags", flags & LITL_POINTER_FREE));
}
