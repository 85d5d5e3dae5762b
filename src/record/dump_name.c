/* Gives a dump its name, by the rule of replace.h, once it is whole. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/name.h"
#include "base/path.h"
#include "record/dump.h"
#include "record/warn.h"

#define ATTEMPTS 100000

static int refusal(const struct occupant *found)
{
    if (found->kind == OCCUPANT_SPECIAL)
        return S_ISDIR(found->status.st_mode) ? -EISDIR : -EEXIST;
    return found->kind == OCCUPANT_FOREIGN ? -EEXIST : 0;
}

int dump_create(struct dump *dump, bool is_numbered)
{
    static atomic_uint count;
    struct replacement *replacement = &dump->replacement;
    const char *target = dump->wanted;
    int result = 0;

    if (!is_numbered) {
        replacement->name = dump->wanted;
        if (!(result = replace_begin(replacement)))
            result = refusal(&replacement->found);
        replace_end(replacement, false);
        target = replacement->target;
    }
    for (int tries = 0; !result && tries < ATTEMPTS; tries++) {
        if (snprintf(dump->file.path, PATH_MAX, "%.*s.litl-%ld-%u.tmp",
                     (int)(path_base(target) - target), target, (long)getpid(),
                     count++) >= PATH_MAX)
            return -ENAMETOOLONG;
        if ((result = checked_file_open(&dump->file, O_EXCL)) != -EEXIST)
            return result;
        result = 0;
    }
    return result ? result : -EEXIST;
}

/* The ranks of a job may all ask for one name. The first keeps it, as among traces. */
static bool is_of_rival(const struct dump *dump, const struct occupant *found)
{
    struct timespec written = found->status.st_mtim;

    return found->kind == OCCUPANT_TRACE &&
           memcmp(found->header.id, dump->writer.header.id, FORMAT_ID_SIZE) != 0 &&
           (int64_t)written.tv_sec * 1000000000 + written.tv_nsec >= dump->start_wall_time;
}

/* Gives -EAGAIN if it is to try another name. */
static int take_name(struct dump *dump, bool is_numbered)
{
    struct replacement *replacement = &dump->replacement;
    const struct occupant *found = &replacement->found;

    replacement->name = dump->name;
    int result = replace_begin(replacement);
    if (is_numbered ? result == -EBUSY || (!result && found->kind != OCCUPANT_NONE)
                    : !result && is_of_rival(dump, found))
        result = -EAGAIN;
    if (!result && !(result = refusal(found)) && !(result = replace_vacate(replacement)) &&
        rename(dump->file.path, replacement->target))
        result = -errno;
    replace_end(replacement, !result);
    return result;
}

/* The number goes in front, so that run.r*.litl still names only the traces. */
static int take_next_number(struct dump *dump)
{
    static atomic_uint count;
    const char *base = path_base(dump->wanted);
    int result = -EAGAIN;

    for (int tries = 0; result == -EAGAIN && tries < ATTEMPTS; tries++)
        result = snprintf(dump->name, PATH_MAX, "%.*sdump%u.%s", (int)(base - dump->wanted),
                          dump->wanted, ++count, base) < PATH_MAX
                     ? take_name(dump, true)
                     : -ENAMETOOLONG;
    return result;
}

static int take_wanted_name(struct dump *dump)
{
    static atomic_bool warned;
    unsigned attempt = 0;

    memcpy(dump->name, dump->wanted, PATH_MAX);
    int result = take_name(dump, false);
    for (; result == -EAGAIN && attempt < ATTEMPTS; attempt++)
        result = name_derive(dump->name, dump->wanted, "", attempt) ? take_name(dump, false)
                                                                    : -ENAMETOOLONG;
    if (attempt && !result)
        warn_once(&warned, "%.250s is another process's; saved the dump as %.250s", dump->wanted,
                  dump->name);
    return result;
}

int dump_finish(struct dump *dump, bool is_numbered, int result)
{
    if (!dump->file.is_open)
        return result;
    /* A child that was forked meanwhile would keep the lock, and the dump would look live. */
    flock(checked_file_fd(&dump->file), LOCK_UN);
    int closing = checked_file_close(&dump->file);
    if (!result && !(result = closing))
        result = is_numbered ? take_next_number(dump) : take_wanted_name(dump);
    if (result)
        unlink(dump->file.path);
    return result == -EAGAIN ? -EEXIST : result;
}
