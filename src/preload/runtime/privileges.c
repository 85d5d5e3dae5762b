/* Has a forked child create its trace before it gives up the right to.
 *
 * A child creates its files at its first event. Once they are open, it records as any user and
 * under any root. */
#include "config.h"

#include <unistd.h>

#include "preload/runtime/lookup.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/runtime.h"

LITL_API int setuid(uid_t user)
{
    resident_note_first();
    return NEXT_OF(setuid)(user);
}

LITL_API int seteuid(uid_t effective)
{
    resident_note_first();
    return NEXT_OF(seteuid)(effective);
}

LITL_API int setreuid(uid_t real, uid_t effective)
{
    resident_note_first();
    return NEXT_OF(setreuid)(real, effective);
}

LITL_API int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    resident_note_first();
    return NEXT_OF(setresuid)(real, effective, saved);
}

LITL_API int chroot(const char *path)
{
    resident_note_first();
    return NEXT_OF(chroot)(path);
}
