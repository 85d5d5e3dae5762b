/* Only renames, so that every step can be undone. A kept trace's side file and children stay where
 * they are: their names have its id and its run, and readers find them there. */
#include "config.h"

#include "format/replace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/path.h"
#include "format/ring.h"
#include "format/side.h"

#define LOCK_ENDING ".lock"

size_t replace_kept_ending(const char *path)
{
    return strcmp(path_ending(path), KEPT_ENDING) != 0 ? 0 : strlen(KEPT_ENDING);
}

/* realpath may allocate, and fails on a link to a file that is yet to be made. */
static int follow_links(char target[PATH_MAX], char scratch[PATH_MAX], const char *name)
{
    enum { LINKS_MAX = 40 };
    struct stat named, reached;
    int count = 0;

    if (snprintf(target, PATH_MAX, "%s", name) >= PATH_MAX)
        return -ENAMETOOLONG;
    for (ssize_t size; (size = readlink(target, scratch, PATH_MAX - 1)) > 0;) {
        size_t folder = scratch[0] == '/' ? 0 : (size_t)(path_base(target) - target);

        if (++count > LINKS_MAX)
            return -ELOOP;
        if (folder + (size_t)size >= PATH_MAX)
            return -ENAMETOOLONG;
        memcpy(target + folder, scratch, (size_t)size);
        target[folder + (size_t)size] = '\0';
    }
    /* A link in /proc may lead to a file that has no name. */
    if (count && !stat(name, &named) && stat(target, &reached))
        snprintf(target, PATH_MAX, "%s", name);
    return 0;
}

/* Names .NAME.ENDING, in `folder` or else beside the target. */
static bool name_hidden(char path[PATH_MAX], const char *folder, const char *target,
                        const char *ending)
{
    enum { BASE_MAX = 200 };
    const char *base = path_base(target);
    bool is_beside = !folder || !*folder;
    char rest[20] = "";

    if (strlen(base) > BASE_MAX)
        snprintf(rest, sizeof rest, "%llx", (unsigned long long)hash_bytes(0, base, strlen(base)));
    return snprintf(path, PATH_MAX, "%.*s%s.%.*s%s%s", is_beside ? (int)(base - target) : PATH_MAX,
                    is_beside ? target : folder, is_beside ? "" : "/", BASE_MAX, base, rest,
                    ending) < PATH_MAX;
}

bool replace_lock_path(char path[PATH_MAX], const char *target)
{
    return name_hidden(path, NULL, target, LOCK_ENDING);
}

static int name_all(struct replacement *replacement)
{
    const char *target = replacement->target;
    int result = follow_links(replacement->target, replacement->kept, replacement->name);

    if (result)
        return result;
    bool fits = replacement->hides_kept
                    ? name_hidden(replacement->kept, NULL, target, KEPT_ENDING)
                    : snprintf(replacement->kept, PATH_MAX, "%s" KEPT_ENDING, target) < PATH_MAX;
    return fits && name_hidden(replacement->older, NULL, target, ".older") &&
                   name_hidden(replacement->lock.path, replacement->lock_folder, target,
                               LOCK_ENDING)
               ? 0
               : -ENAMETOOLONG;
}

int replace_begin(struct replacement *replacement)
{
    replacement->lock.fd = -1;
    replacement->has_moved = false;
    /* Looking first spares the lock when a whole job asks for one name. */
    int result = occupant_look(&replacement->found, replacement->name) == OCCUPANT_LIVE
                     ? -EBUSY
                     : name_all(replacement);

    /* Where no lock can be made, no file can be made or moved either, and that will say why. */
    if (!result && replacement->found.kind != OCCUPANT_SPECIAL &&
        (lockfile_take(&replacement->lock) == -EBUSY ||
         occupant_look(&replacement->found, replacement->name) == OCCUPANT_LIVE))
        result = -EBUSY;
    if (result)
        lockfile_release(&replacement->lock);
    return result;
}

/* Uses `older` for the names of side files, and then restores it. */
static void remove_older(struct replacement *replacement)
{
    const char *folders[] = {NULL, getenv("LITL_BUFFER_DIR"), "/dev/shm"};
    struct occupant older, other;

    if (occupant_look(&older, replacement->older) == OCCUPANT_NONE ||
        (older.kind != OCCUPANT_TRACE && older.kind != OCCUPANT_EMPTY) ||
        unlink(replacement->older) || !header_is_of_process(&older.header))
        return;
    /* A copy of it, as from `cp NAME.old NAME`, has the same side file. */
    for (int i = 0; i < 2; i++)
        if (occupant_look(&other, i ? replacement->kept : replacement->target) &&
            !memcmp(other.header.id, older.header.id, FORMAT_ID_SIZE))
            return;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (side_path(replacement->older, PATH_MAX, folders[i], replacement->name, older.header.id))
            unlink(replacement->older);
    name_hidden(replacement->older, NULL, replacement->target, ".older");
}

int replace_vacate(struct replacement *replacement)
{
    struct occupant kept;

    if (replacement->found.kind == OCCUPANT_FOREIGN)
        return -EEXIST;
    /* A run that was killed has left one. */
    if (replacement->lock.fd >= 0 && replacement->found.kind != OCCUPANT_NONE)
        remove_older(replacement);
    if (replacement->found.kind != OCCUPANT_TRACE)
        return 0;
    occupant_look(&kept, replacement->kept);
    if (kept.kind == OCCUPANT_LIVE || kept.kind == OCCUPANT_FOREIGN ||
        kept.kind == OCCUPANT_SPECIAL || occupant_look(&kept, replacement->older) != OCCUPANT_NONE)
        return -ENOTEMPTY;
    if (rename(replacement->kept, replacement->older) && errno != ENOENT)
        return -errno;
    if ((replacement->has_moved = !rename(replacement->target, replacement->kept)))
        return 0;
    int result = -errno;
    rename(replacement->older, replacement->kept);
    return result;
}

void replace_end(struct replacement *replacement, bool is_there)
{
    if (replacement->has_moved && is_there)
        remove_older(replacement);
    else if (replacement->has_moved && !rename(replacement->kept, replacement->target))
        rename(replacement->older, replacement->kept);
    replacement->has_moved = false;
    lockfile_release(&replacement->lock);
}
