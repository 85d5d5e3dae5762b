/* Has a forked child create its trace before it gives up the right to.
 *
 * A child creates its files at its first event. Once they are open, it records as any user and
 * under any root. */
#include "config.h"

#include <unistd.h>

#include "alloc/alloc.h"
#include "alloc/ending.h"

static struct {
    int (*setuid)(uid_t);
    int (*seteuid)(uid_t);
    int (*setreuid)(uid_t, uid_t);
    int (*setresuid)(uid_t, uid_t, uid_t);
    int (*chroot)(const char *);
} next;

void privileges_resolve(void)
{
    *(void **)&next.setuid = alloc_find_next("setuid");
    *(void **)&next.seteuid = alloc_find_next("seteuid");
    *(void **)&next.setreuid = alloc_find_next("setreuid");
    *(void **)&next.setresuid = alloc_find_next("setresuid");
    *(void **)&next.chroot = alloc_find_next("chroot");
}

static void open_trace(void)
{
    if (!alloc_is_ready() || !next.chroot)
        privileges_resolve();
    if (alloc.state > ALLOC_IDLE)
        resident_note_first();
}

LITL_API int setuid(uid_t user)
{
    open_trace();
    return next.setuid(user);
}

LITL_API int seteuid(uid_t effective)
{
    open_trace();
    return next.seteuid(effective);
}

LITL_API int setreuid(uid_t real, uid_t effective)
{
    open_trace();
    return next.setreuid(real, effective);
}

LITL_API int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    open_trace();
    return next.setresuid(real, effective, saved);
}

LITL_API int chroot(const char *path)
{
    open_trace();
    return next.chroot(path);
}
