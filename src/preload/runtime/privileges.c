/* Hooks the calls by which a process gives up rights.
 *
 * A forked child creates its files at its first event, so it gets one before such a call. Once they
 * are open, it records as any user and under any root. */
#include "config.h"

#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/runtime/lookup.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/runtime.h"
#include "preload/runtime/tracer.h"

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

LITL_API int prctl(int option, ...)
{
    unsigned long words[4];
    va_list rest;

    va_start(rest, option);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(rest, unsigned long);
    va_end(rest);
    /* A call without a filter only asks whether the kernel has them. */
    if (option == PR_SET_SECCOMP && words[1])
        TRACERS_CALL(before_seccomp, );
    return NEXT_OF(prctl)(option, words[0], words[1], words[2], words[3]);
}
