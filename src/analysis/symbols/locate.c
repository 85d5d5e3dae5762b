/* Guesses where a recorded path is on this machine. A wrong guess is caught by its build id. */
#include "config.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/symbols/symbols.h"
#include "base/bytes.h"
#include "base/mount.h"

struct search {
    bool (*attempt)(void *, const char *);
    void *context;
};

static bool try_joined(const struct search *search, const char *first, const char *second)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof path, "%s%s", first, second) < PATH_MAX &&
           search->attempt(search->context, path);
}

static bool try_map(const struct search *search, const char *map, const char *path)
{
    size_t size = strcspn(map, "=");
    const char *replacement = map + size + 1;

    while (size && map[size - 1] == '/')
        size--;
    return !strncmp(path, map, size) && (!path[size] || path[size] == '/') &&
           try_joined(search, replacement, path + size);
}

/* Copies a field up to one of `stops`, without a last slash, and returns what follows. */
static const char *copy_field(char to[PATH_MAX], const char *field, const char *stops)
{
    size_t size = 0;

    for (char letter; !strchr(stops, *field) && (letter = mount_take(&field));)
        if (size < PATH_MAX - 1)
            to[size++] = letter;
    to[size - (size && to[size - 1] == '/')] = '\0';
    return field;
}

/* A container's root is usually an overlay, whose options name its layers by their host paths. */
static bool try_layers(const struct search *search, const char *line, const char *option,
                       const char *inner)
{
    char layer[PATH_MAX];

    for (const char *at = line; (at = strstr(at, option));)
        for (at += strcspn(at, "="); *at == '=' || *at == ':';) {
            at = copy_field(layer, at + 1, ":,");
            if (layer[0] && try_joined(search, layer, inner))
                return true;
        }
    return false;
}

static const char *host_mounts(struct symbols *symbols)
{
    FILE *file = symbols->host_mounts ? NULL : fopen("/proc/self/mountinfo", "re");
    size_t size = 0;

    if (file && getdelim(&symbols->host_mounts, &size, '\0', file) < 0 && symbols->host_mounts)
        symbols->host_mounts[0] = '\0';
    if (file)
        fclose(file);
    return symbols->host_mounts ? symbols->host_mounts : "";
}

/* A mount shows part of a file system. This machine may show the same part somewhere else. */
static bool try_mount(struct symbols *symbols, const struct search *search, const char *line,
                      const char *path)
{
    const char *rest = mount_strip(mount_field(line, MOUNT_POINT), path),
               *device = mount_field(line, MOUNT_DEVICE);
    char folder[PATH_MAX], inner[PATH_MAX];

    copy_field(folder, mount_field(line, MOUNT_ROOT), "");
    if (!rest || snprintf(inner, sizeof inner, "%s%s", folder, rest) >= PATH_MAX)
        return false;
    for (const char *host = host_mounts(symbols); *host; host = mount_next_line(host)) {
        if (strncmp(mount_field(host, MOUNT_DEVICE), device, strcspn(device, " ") + 1) != 0 ||
            !(rest = mount_strip(mount_field(host, MOUNT_ROOT), inner)))
            continue;
        copy_field(folder, mount_field(host, MOUNT_POINT), "");
        if (try_joined(search, folder, rest))
            return true;
    }
    return try_layers(search, line, ",upperdir", inner) ||
           try_layers(search, line, ",lowerdir", inner);
}

bool locate_module(struct symbols *symbols, const struct process *process, const char *path,
                   bool (*attempt)(void *context, const char *path), void *context)
{
    const struct search search = {attempt, context};

    for (size_t i = 0; i < symbols->path_maps.count; i++)
        if (try_map(&search, symbols->path_maps.items[i], path))
            return true;
    if (symbols->sysroot && try_joined(&search, symbols->sysroot, path))
        return true;
    for (size_t i = process->mounts.count; i-- > 0;)
        if (try_mount(symbols, &search, process->mounts.items[i], path))
            return true;
    return attempt(context, path);
}
