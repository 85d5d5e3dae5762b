/* Finds our libraries in LD_PRELOAD, and takes them out. */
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

enum own_library own_library_named(const volatile char *name)
{
    static const char starts[OWN_LIBRARY_COUNT][20] = {[OWN_RUNTIME] = "liblitl-alloc.so",
                                                       [OWN_MPI] = "liblitl-mpi",
                                                       [OWN_RECORDER] = "liblitl.so."};
    enum own_library library = 0;

    while (library < OWN_LIBRARY_COUNT && !text_after(name, starts[library]))
        library++;
    return library;
}

static enum own_library read_entry(const volatile char *entry, const volatile char **end)
{
    const volatile char *base = entry;

    for (; *entry && *entry != ':' && *entry != ' '; entry++)
        if (*entry == '/')
            base = entry + 1;
    *end = entry;
    return own_library_named(base);
}

bool is_own_library(const char *path)
{
    const char *base = path;

    for (const volatile char *at = path; *at; at++)
        base = *at == '/' ? (const char *)at + 1 : base;
    return own_library_named(base) < OWN_LIBRARY_COUNT;
}

unsigned preload_list_find_ours(const char *list)
{
    unsigned found = 0;

    for (const volatile char *from = list, *end; *from; from = end + (*end != '\0'))
        found |= 1u << read_entry(from, &end);
    return found & ~(1u << OWN_LIBRARY_COUNT);
}

bool preload_list_remove_ours(volatile char *list)
{
    volatile char *to = list;
    bool has_removed = false;

    for (const volatile char *from = list, *end; *from; from = end + (*end != '\0')) {
        if (read_entry(from, &end) < OWN_LIBRARY_COUNT) {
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
