/* Whichever comes last, of the waiting trace's end and the holder's leaving, does the rename. */
#include "config.h"

#include "record/handover.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/name.h"
#include "base/path.h"
#include "record/preload.h"

/* litl_record holds its output's own lock, so its command's processes take turns in its folder,
 * NAME.children/RUN. Those that run without our hooks know of that only from the environment. */
static const char *lock_folder_of(const struct sink *sink, const char *name)
{
    const char *folder = sink->folder[0] ? sink->folder : getenv(RECORD_FOLDER_VARIABLE);
    size_t size = strlen(name);

    if (sink->folder[0] || (folder && !strncmp(folder, name, size) &&
                            !strncmp(folder + size, ".children/", strlen(".children/"))))
        return folder;
    return NULL;
}

int handover_begin(struct sink *sink, const char *name)
{
    sink->replacement.name = name;
    sink->replacement.lock_folder = lock_folder_of(sink, name);
    /* Clients gather their ranks by a pattern such as log_*, and open all that it finds. */
    sink->replacement.hides_kept = sink->claim == CLAIM_WHEN_FREE && !*path_ending(name);
    return replace_begin(&sink->replacement);
}

static bool is_older(const struct occupant *file, struct timespec time)
{
    struct timespec written = file->status.st_mtim;

    return written.tv_sec != time.tv_sec ? written.tv_sec < time.tv_sec
                                         : written.tv_nsec < time.tv_nsec;
}

/* A rival that has ended under the name keeps it. An earlier run's trace does not. */
bool handover_is_free(const struct sink *sink)
{
    const struct occupant *found = &sink->replacement.found;

    if (found->kind != OCCUPANT_TRACE)
        return found->kind == OCCUPANT_NONE;
    return is_older(found, sink->since) &&
           (sink->met.kind != OCCUPANT_LIVE ||
            memcmp(found->header.id, sink->met.header.id, FORMAT_ID_SIZE) != 0);
}

/* As the kernel gives it; opendir would call malloc. */
struct entry {
    uint64_t inode, offset;
    uint16_t size;
    uint8_t type;
    char name[];
};

/* Leaves its path in `path`. */
static bool find_waiter(const struct sink *sink, const char *name, char path[PATH_MAX])
{
    uint64_t buffer[64];
    int folder_size = (int)(path_base(name) - name);
    bool is_found = false;
    struct occupant waiter;

    snprintf(path, PATH_MAX, "%.*s.", folder_size, name);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (long size; !is_found && (size = syscall(SYS_getdents64, fd, buffer, sizeof buffer)) > 0;)
        for (long at = 0; !is_found && at < size;) {
            const struct entry *entry = (const void *)((const char *)buffer + at);

            at += entry->size;
            is_found =
                name_is_derived(entry->name, name) &&
                snprintf(path, PATH_MAX, "%.*s%s", folder_size, name, entry->name) < PATH_MAX &&
                occupant_look(&waiter, path) == OCCUPANT_TRACE &&
                waiter.header.flags & HEADER_WAITING && !is_older(&waiter, sink->since);
        }
    close(fd);
    return is_found;
}

void handover_pass_on(struct sink *sink, const char *name)
{
    struct replacement *replacement = &sink->replacement;
    char *waiter = replacement->older; /* unused while nothing is vacated */
    struct occupant kept;

    if (!handover_begin(sink, name) && replacement->found.kind == OCCUPANT_NONE) {
        if (find_waiter(sink, name, waiter))
            rename(waiter, replacement->target);
        else if (sink->met.kind == OCCUPANT_TRACE && occupant_look(&kept, replacement->kept) &&
                 kept.status.st_ino == sink->met.status.st_ino)
            rename(replacement->kept, replacement->target);
    }
    replace_end(replacement, true);
}

bool handover_take_late(struct sink *sink)
{
    struct replacement *replacement = &sink->replacement;
    bool has_name =
        !handover_begin(sink, sink->wanted) &&
        (!memcmp(replacement->found.header.id, sink->writer.header.id, FORMAT_ID_SIZE) ||
         (handover_is_free(sink) && !replace_vacate(replacement) &&
          !rename(sink->file.path, replacement->target)));

    replace_end(replacement, has_name);
    if (has_name)
        memcpy(sink->file.path, sink->wanted, sizeof sink->wanted);
    return has_name;
}
