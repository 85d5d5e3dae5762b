/* The paths at which a module's separate debug file may be: those where gdb looks, and lib/debug
 * under the prefix that holds the module. It allocates nothing, so the recorder may call it. */
#ifndef BASE_DEBUG_PATHS_H
#define BASE_DEBUG_PATHS_H

#include <stdbool.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct debug_paths {
    const char *recorded, *found; /* the module's path in the run, and here; the last may be "" */
    const char *build_id;         /* in hexadecimal, or empty */
    const char *link;             /* the name in .gnu_debuglink, or null */
    bool (*attempt)(void *context, const char *path);
    void *context;
    char *buffer; /* of PATH_MAX bytes */
};

/* Both call `attempt` with each path until it returns true. `sysroot` may be null. */
bool debug_paths_try_folder(const struct debug_paths *paths, const char *folder);
bool debug_paths_try_usual(const struct debug_paths *paths, const char *sysroot);

#endif
