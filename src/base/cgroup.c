/* Joins /proc/PID/cgroup with the table of mounts. */
#include "config.h"

#include "base/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "base/mount.h"

#define SEARCH_DEPTH_MAX 12
#define SEARCH_GROUPS_MAX 4096

/* Gives true to stop. */
typedef bool line_fn(struct cgroup *group, const char *line, void *context);

static const char *root_of(const struct cgroup *group)
{
    return group->root ? group->root : "";
}

/* Of the file at `path`. A line that is too long for `text` is left out. */
static bool each_line(struct cgroup *group, line_fn *take, void *context)
{
    int fd = open(group->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char *text = group->text;
    size_t used = 0;
    bool has_stopped = false, skips = false;

    for (ssize_t count; fd >= 0 && !has_stopped &&
                        (count = read(fd, text + used, sizeof group->text - used)) > 0;) {
        char *line = text, *end = text + used + count;

        for (char *next; !has_stopped && (next = memchr(line, '\n', (size_t)(end - line)));
             line = next + 1) {
            *next = '\0';
            has_stopped = !skips && take(group, line, context);
            skips = false;
        }
        used = (size_t)(end - line) % sizeof group->text;
        skips |= line < end && !used;
        memmove(text, line, used);
    }
    if (fd >= 0)
        close(fd);
    return has_stopped;
}

/* In a list with commas, which ends at a colon, a space or the text's end. */
static bool has_word(const char *list, const char *word)
{
    for (size_t size;; list += size + 1) {
        size = strcspn(list, ",: ");
        if (size == strlen(word) && !memcmp(list, word, size))
            return true;
        if (list[size] != ',')
            return false;
    }
}

/* A controller that version 1 has is absent from version 2. */
static bool take_membership(struct cgroup *group, const char *line, void *controller)
{
    const char *list = strchr(line, ':'), *name = list ? strchr(++list, ':') : NULL;

    if (!name || (name != list && !has_word(list, controller)))
        return false;
    group->is_v2 = name == list;
    size_t size = strlen(++name) + 1;
    if (size <= sizeof group->name)
        memcpy(group->name, name, size);
    else
        group->name[0] = '\0';
    return !group->is_v2;
}

bool cgroup_identify(struct cgroup *group, const char *controller)
{
    if (group->pid)
        snprintf(group->path, sizeof group->path, "%s/proc/%ld/cgroup", root_of(group), group->pid);
    else
        snprintf(group->path, sizeof group->path, "%s/proc/self/cgroup", root_of(group));
    group->name[0] = '\0';
    each_line(group, take_membership, (void *)controller);
    return group->name[0] == '/';
}

struct mount_search {
    const char *controller;
    size_t root_size; /* of the best mount so far, or 0 */
    unsigned depth;   /* of a namespace's root below that mount's */
};

/* Gives the n for a field of n times "/..", or 0. */
static unsigned levels_above(const char *field)
{
    unsigned count = 0;

    for (; !strncmp(field, "/..", 3); field += 3)
        count++;
    return *field == ' ' ? count : 0;
}

static bool set_folder(struct cgroup *group, const char *point, const char *rest)
{
    size_t size = (size_t)snprintf(group->folder, sizeof group->folder, "%s", root_of(group));

    for (char letter; size < sizeof group->folder && (letter = mount_take(&point));)
        group->folder[size++] = letter;
    group->top = size;
    rest += !strcmp(rest, "/");
    if (size + strlen(rest) >= sizeof group->folder)
        return false;
    memcpy(group->folder + size, rest, strlen(rest) + 1);
    return true;
}

/* The mount that shows most of the groups above is best. Of equal ones, a later may hide the rest.
 */
static bool take_mount(struct cgroup *group, const char *line, void *context)
{
    struct mount_search *search = context;
    const char *type = strstr(line, group->is_v2 ? " - cgroup2 " : " - cgroup ");

    if (!type || (!group->is_v2 && !has_word(mount_field(type + 1, 3), search->controller)))
        return false;
    const char *top = mount_field(line, MOUNT_ROOT), *rest = mount_strip(top, group->name);
    unsigned depth = rest ? 0 : levels_above(top);
    size_t size = depth ? CGROUP_PATH_MAX : strcspn(top, " ");

    if ((!rest && !depth) || (search->root_size && size > search->root_size) ||
        !strncmp(rest ? rest : group->name, "/..", 3))
        return false;
    search->root_size =
        set_folder(group, mount_field(line, MOUNT_POINT), rest ? rest : "") ? size : 0;
    search->depth = depth;
    return false;
}

static bool is_own_pid(struct cgroup *group, const char *line, void *unused)
{
    (void)unused;
    return strtol(line, NULL, 10) == (group->pid ? group->pid : (long)getpid());
}

static bool extend_folder(struct cgroup *group, size_t length, const char *slash, const char *name)
{
    size_t room = sizeof group->folder - length;

    return (size_t)snprintf(group->folder + length, room, "%s%s", slash, name) < room;
}

/* A namespace that has kept the host's mount tells only how deep its root lies there. So the group
 * is the one at that depth that lists the process. opendir would allocate. */
static bool search_below(struct cgroup *group, unsigned depth, unsigned *budget)
{
    enum { SIZE_AT = 16, TYPE_AT = 18, NAME_AT = 19, FOLDER = 4 };
    size_t length = strlen(group->folder);
    uint64_t entries[40];
    bool is_found = false;

    if (!depth) {
        --*budget;
        if (!extend_folder(group, length, "", group->name + !strcmp(group->name, "/")))
            return false;
        snprintf(group->path, sizeof group->path, "%s/cgroup.procs", group->folder);
        return each_line(group, is_own_pid, NULL);
    }
    int fd = open(group->folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    for (long size; fd >= 0 && !is_found && *budget &&
                    (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;)
        for (const char *at = (char *)entries;
             !is_found && *budget && at < (char *)entries + size;) {
            uint16_t step;

            is_found = at[TYPE_AT] == FOLDER && strcmp(at + NAME_AT, ".") != 0 &&
                       strcmp(at + NAME_AT, "..") != 0 &&
                       extend_folder(group, length, "/", at + NAME_AT) &&
                       search_below(group, depth - 1, budget);
            memcpy(&step, at + SIZE_AT, sizeof step);
            at += step;
        }
    if (fd >= 0)
        close(fd);
    return is_found;
}

bool cgroup_locate(struct cgroup *group, const char *controller)
{
    struct mount_search search = {.controller = controller};
    unsigned budget = SEARCH_GROUPS_MAX;

    snprintf(group->path, sizeof group->path, "%s/proc/self/mountinfo", root_of(group));
    each_line(group, take_mount, &search);
    return search.root_size && (!search.depth || (search.depth <= SEARCH_DEPTH_MAX &&
                                                  search_below(group, search.depth, &budget)));
}

size_t cgroup_parent(const struct cgroup *group, size_t length)
{
    while (length > group->top)
        if (group->folder[--length] == '/')
            return length;
    return 0;
}

static const char *path_in(struct cgroup *group, size_t length, const char *file)
{
    if (length)
        snprintf(group->path, sizeof group->path, "%.*s/%s", (int)length, group->folder, file);
    else
        snprintf(group->path, sizeof group->path, "%s/proc/%s", root_of(group), file);
    return group->path;
}

uint64_t cgroup_id(struct cgroup *group, size_t length)
{
    struct stat status;

    return stat(path_in(group, length, "."), &status) ? 0 : status.st_ino;
}

const char *cgroup_read(struct cgroup *group, size_t length, const char *file)
{
    filesystem_read_text(path_in(group, length, file), group->text, sizeof group->text);
    return group->text;
}

struct wanted_keys {
    const char *const *keys;
    uint64_t *values;
    size_t count, found;
};

static bool take_key(struct cgroup *group, const char *line, void *context)
{
    struct wanted_keys *wanted = context;
    size_t size = strcspn(line, " :");

    (void)group;
    for (size_t i = 0; i < wanted->count && line[size]; i++)
        if (strlen(wanted->keys[i]) == size && !memcmp(line, wanted->keys[i], size)) {
            wanted->values[i] = strtoull(line + size + 1, NULL, 10);
            wanted->found++;
        }
    return wanted->found == wanted->count;
}

void cgroup_read_keys(struct cgroup *group, size_t length, const char *file,
                      const char *const *keys, uint64_t *values, size_t count)
{
    path_in(group, length, file);
    each_line(group, take_key, &(struct wanted_keys){keys, values, count, 0});
}
