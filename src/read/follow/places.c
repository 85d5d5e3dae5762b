/* Looks for traces in the files and folders that were named, and in the folders of their runs. */
#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/path.h"
#include "format/owner.h"
#include "format/replace.h"
#include "read/companions.h"
#include "read/follow/steps.h"
#include "read/paths.h"

/* A folder's time may not show changes that are this close together. */
#define TIME_GRAIN_SECONDS 2

int follow_add_place(struct follower *follower, const char *path, bool is_run)
{
    uint64_t key = hash_string(0, path);

    if (table_get(&follower->files, key))
        return 0;
    struct follow_place place = {strdup(path), is_run, .was_used = is_run};
    if (place.path && table_put(&follower->files, key, follower) &&
        vec_push(&follower->places, place))
        return 0;
    free(place.path);
    return report_no_memory(&follower->set->report);
}

enum file_origin { FILE_NAMED, FILE_IN_FOLDER, FILE_IN_RUN };

static int open_regular(struct follower *follower, const char *path, enum file_origin origin)
{
    struct trace_set *set = follower->set;
    struct source *source;
    bool is_whole;

    if (!vec_reserve(&set->sources, set->sources.count + 1))
        return report_no_memory(&set->report);
    int result = source_open(&source, &set->pool, path, &set->report);
    if (result)
        return result == -ENOENT ? FOLLOW_NOT_READY : result;
    if ((result = follow_open_members(follower, source, origin == FILE_IN_RUN, &is_whole)) > 0) {
        source_free(source);
        return result;
    }
    set->sources.items[set->sources.count++] = source;
    if (result || is_whole)
        return result;
    if (paths_holds_trace(path) > 0)
        return vec_push(&follower->unfollowed, source) ? 0 : report_no_memory(&set->report);
    return origin == FILE_NAMED ? trace_set_add_file(set, path) : 0; /* which says what it is */
}

/* Gives FOLLOW_NOT_READY if the file is to be tried again. */
static int open_file(struct follower *follower, const char *path, uint64_t inode,
                     enum file_origin origin)
{
    uint64_t key = hash_string(inode, path);
    struct stat status;

    if (table_get(&follower->files, key))
        return 0;
    if (stat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size))
        return FOLLOW_NOT_READY;
    int result = S_ISREG(status.st_mode) ? open_regular(follower, path, origin) : 0;
    if (result > 0 || result == -ENOMEM || (result && origin == FILE_NAMED))
        return result;
    if (result)
        report_note(&follower->set->report, "%s: cannot open: %s; left it out", path,
                    strerror(-result));
    return table_put(&follower->files, key, follower) ? 0
                                                      : report_no_memory(&follower->set->report);
}

static bool may_be_trace(const struct follow_place *place, const char *name)
{
    return place->is_run
               ? name[0] != '.' && companions_is_trace(name)
               : name[0] != '.' && !paths_may_be_companion(name) && !replace_kept_ending(name);
}

static char *path_in(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s%s%s", folder, *path_base(folder) ? "/" : "", name) <
                   PATH_MAX
               ? path
               : NULL;
}

/* The places may move meanwhile, so it goes by a number. */
static int list_folder(struct follower *follower, size_t number, const struct stat *status)
{
    struct follow_place *place = &follower->places.items[number];
    struct dirent **entries;
    char path[PATH_MAX];
    int result = 0;

    if (place->is_settled && !memcmp(&place->changed, &status->st_mtim, sizeof place->changed))
        return 0;
    place->changed = status->st_mtim;
    place->is_settled = time(NULL) - status->st_mtime > TIME_GRAIN_SECONDS;
    int count = scandir(place->path, &entries, NULL, versionsort);
    for (int i = 0; i < count; free(entries[i++])) {
        if (result < 0 || !may_be_trace(place, entries[i]->d_name) ||
            !path_in(path, place->path, entries[i]->d_name))
            continue;
        result = open_file(follower, path, entries[i]->d_ino,
                           place->is_run ? FILE_IN_RUN : FILE_IN_FOLDER);
        place = &follower->places.items[number];
        place->is_settled &= result != FOLLOW_NOT_READY;
    }
    if (count >= 0)
        free(entries);
    return MIN(result, 0);
}

int follow_discover(struct follower *follower)
{
    int result = 0;

    for (size_t i = 0; result >= 0 && i < follower->places.count; i++) {
        size_t known = follower->all.count + follower->unfollowed.count;
        const char *path = follower->places.items[i].path;
        struct stat status;
        bool is_used = false;

        if (stat(path, &status))
            is_used = errno != ENOENT;
        else if (S_ISDIR(status.st_mode))
            result = list_folder(follower, i, &status);
        else
            is_used = !(result = open_file(follower, path, status.st_ino, FILE_NAMED));
        follower->places.items[i].was_used |=
            is_used || known < follower->all.count + follower->unfollowed.count;
    }
    return MIN(result, 0);
}

static bool has_lock_in(const char *folder)
{
    DIR *listing = opendir(folder);
    char path[PATH_MAX];
    bool has_lock = false;

    for (const struct dirent *entry; listing && !has_lock && (entry = readdir(listing));)
        has_lock = entry->d_name[0] == '.' && !strcmp(path_ending(entry->d_name), ".lock") &&
                   path_in(path, folder, entry->d_name) && follow_lock_is_held(path);
    if (listing)
        closedir(listing);
    return has_lock;
}

bool follow_expects_more(struct follower *follower)
{
    bool expects = false;

    for (size_t i = 0; i < follower->places.count; i++) {
        struct follow_place *place = &follower->places.items[i];
        bool is_claimed =
            !place->is_run && (follow_name_is_claimed(place->path) || has_lock_in(place->path));

        place->was_used |= is_claimed;
        expects |= is_claimed || !place->was_used;
    }
    /* After an exec, the next program may yet start a trace. */
    for (size_t i = 0; !expects && i < follower->all.count; i++) {
        struct followed *followed = follower->all.items[i];
        const struct process *process = followed->process;

        if (!followed->is_owner_gone && process->info.ending == LITL_ENDING_UNFINISHED &&
            !process->base && !(process->header.flags & HEADER_CLOSED))
            followed->is_owner_gone = owner_look_up(&process->header) != OWNER_ALIVE;
        else
            followed->is_owner_gone |= !followed->is_live;
        expects = !followed->is_owner_gone;
    }
    return expects;
}
