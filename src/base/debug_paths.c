/* Lists the candidates for a separate debug file. */
#include "config.h"

#include "base/debug_paths.h"

#include <limits.h>

#include "base/path.h"

/* Gives the path's new length, or PATH_MAX if it is too long or there is no text. */
static size_t put(const struct debug_paths *paths, size_t at, const char *text, size_t most)
{
    size_t size = text ? strnlen(text, most) : PATH_MAX;

    if (at + size >= PATH_MAX)
        return PATH_MAX;
    *(char *)mempcpy(paths->buffer + at, text, size) = '\0';
    return at + size;
}

static size_t put_folder_of(const struct debug_paths *paths, size_t at, const char *path)
{
    return put(paths, at, path, (size_t)(path_base(path) - path));
}

static bool try_end(const struct debug_paths *paths, size_t at, const char *first, const char *last)
{
    return put(paths, put(paths, at, first, PATH_MAX), last, PATH_MAX) < PATH_MAX &&
           paths->attempt(paths->context, paths->buffer);
}

/* Where /lib is a link to /usr/lib, a package may still have its debug files under the old path. */
static bool try_by_path(const struct debug_paths *paths, size_t at, const char *path)
{
    return try_end(paths, put_folder_of(paths, at, path), paths->link, "") ||
           (*paths->build_id && try_end(paths, at, path, ".debug")) ||
           (!strncmp(path, "/usr/", 5) && try_by_path(paths, at, path + 4));
}

/* The buffer holds the start of the folder's name, up to `at`. */
static bool try_folder(const struct debug_paths *paths, size_t at, const char *rest)
{
    const char *id = paths->build_id, *base = path_base(paths->recorded);

    at = put(paths, at, rest, PATH_MAX);
    size_t by_id = put(paths, put(paths, put(paths, at, "/.build-id/", PATH_MAX), id, 2), "/", 1);
    return (strlen(id) > 2 && try_end(paths, by_id, id + 2, ".debug")) ||
           try_by_path(paths, at, paths->recorded) || try_end(paths, at, "/", paths->link) ||
           (*id && (try_end(paths, put(paths, at, "/", 1), base, ".debug") ||
                    try_end(paths, at, "/", base)));
}

bool debug_paths_try_folder(const struct debug_paths *paths, const char *folder)
{
    return try_folder(paths, 0, folder);
}

bool debug_paths_try_usual(const struct debug_paths *paths, const char *sysroot)
{
    const char *found = paths->found, *link = paths->link;
    size_t beside = put_folder_of(paths, 0, found);

    return try_end(paths, beside, ".debug/", link) ||
           (link && strcmp(link, path_base(found)) != 0 && try_end(paths, beside, link, "")) ||
           (beside && *paths->build_id && try_end(paths, 0, found, ".debug")) ||
           try_folder(paths, put(paths, 0, sysroot, PATH_MAX), SYSTEM_DEBUG_FOLDER) ||
           try_folder(paths, 0, SYSTEM_DEBUG_FOLDER) ||
           (beside && try_folder(paths, put_folder_of(paths, 0, found), "../lib/debug"));
}
