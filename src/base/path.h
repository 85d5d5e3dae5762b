/* The parts of a file name. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <string.h>

/* The part after the last slash. */
static inline const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* The last dot of the base name and what follows it, or the end of the name. */
static inline const char *path_ending(const char *path)
{
    const char *base = path_base(path), *dot = strrchr(base, '.');

    return dot && dot != base ? dot : base + strlen(base);
}

#endif
