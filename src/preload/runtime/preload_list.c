/* Takes our libraries out of LD_PRELOAD. */
#include "config.h"

#include "preload/runtime/preload_list.h"

#include <stddef.h>

/* `volatile` keeps the compiler from turning the loops below into calls. */
const char *text_after(const volatile char *text, const char *start)
{
    for (; *start; start++, text++)
        if (*text != *start)
            return NULL;
    return (const char *)text;
}

bool preload_list_remove_ours(volatile char *list)
{
    volatile char *to = list;
    bool has_removed = false;

    for (const volatile char *from = list, *end; *from; from = end + (*end != '\0')) {
        const volatile char *base = from;

        for (end = from; *end && *end != ':' && *end != ' '; end++)
            if (*end == '/')
                base = end + 1;
        if (text_after(base, "liblitl-alloc.so") || text_after(base, "liblitl-mpi") ||
            text_after(base, "liblitl.so.")) {
            has_removed = true;
            continue;
        }
        if (to > list && from < end)
            *to++ = ':';
        while (from < end)
            *to++ = *from++;
    }
    *to = '\0';
    return has_removed;
}
