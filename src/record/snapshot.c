/* The calls of litl.h that serve snapshots. liblitl-alloc takes them. */
#include "config.h"

#include <errno.h>

#include "litl.h"
#include "record/control.h"
#include "record/named.h"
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
    if (litl_key_(litl_gate_now_()) != LITL_KEY_OFF_)
        litl_emit(named_own(ROLE_NAMING), (litl_value_t[]){{.u = (uintptr_t)block},
                                                           {.s = type},
                                                           {.u = flags & LITL_POINTER_FREE}});
}
