/* A name's own lock cannot speak for a task of several ranks: they come and go one by one. So the
 * link .NAME.arrayJOB says which launch has the name, from its first rank's start to its last one's
 * end. Each launch also has a folder, for its verdict and for counting the ranks that have ended.
 *
 * All marks are symbolic links, because making one is atomic on network file systems too. */
#include "config.h"

#include "utils/litl_record/task_mark.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "base/launcher.h"
#include "base/name.h"
#include "base/path.h"
#include "base/rank.h"
#include "format/replace.h"

#define BASE_MAX 180 /* leaves room for the rest of a mark's name */
#define KEY_SIZE 32
#define HAS_NAME "has"
#define YIELDS "yields"

struct marks {
    struct array_task task;
    char first_trace[PATH_MAX]; /* rank 0's, which they lie beside */
    char key[KEY_SIZE];         /* tells this launch from the array's others */
    char holder[PATH_MAX + 256], folder[PATH_MAX + 320], verdict[PATH_MAX + 336];
};

static bool name_marks(struct marks *marks, const char *pattern)
{
    char job[RANK_JOB_SIZE] = "";
    const char *path = marks->first_trace;
    uint64_t run = 0;

    if (!launcher_array_task(&marks->task) || !name_expand_as(marks->first_trace, pattern, 0))
        return false;
    /* Ranks that cannot be counted never let go, so the task's later launches share their marks. */
    if (rank_world_size() > 0) {
        rank_describe_job(job);
        run = (uint64_t)launcher_number("SLURM_RESTART_COUNT");
    }
    sprintf(marks->key, "%u-%08x", marks->task.number, (unsigned)hash_bytes(run, job, strlen(job)));
    sprintf(marks->holder, "%.*s.%.*s.array%u", (int)(path_base(path) - path), path, BASE_MAX,
            path_base(pattern), marks->task.array);
    sprintf(marks->folder, "%s.%s", marks->holder, marks->key);
    sprintf(marks->verdict, "%s/verdict", marks->folder);
    return true;
}

static bool has_number(const char *path, int64_t number)
{
    for (const char *at = path; *at; at++)
        if (isdigit((unsigned char)*at) && (at == path || !isdigit((unsigned char)at[-1])) &&
            strtoll(at, NULL, 10) == number)
            return true;
    return false;
}

/* On the nodes' own disks, no node sees all ranks end, so marks would stay. A name with the task's
 * id can do without. Elsewhere that is not worth a guess: run1.litl may be every task's name. */
static bool is_own_on_each_node(const struct marks *marks, const char *pattern)
{
    char path[PATH_MAX];

    if (launcher_number("SLURM_JOB_NUM_NODES") < 2 || !name_anchor(path, pattern) ||
        !(has_number(path, marks->task.number) ||
          has_number(path, launcher_number("SLURM_JOB_ID"))))
        return false;
    snprintf(path, sizeof path, "%.*s.", (int)(path_base(marks->first_trace) - marks->first_trace),
             marks->first_trace);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_local = fd >= 0 && filesystem_is_local(fd);
    if (fd >= 0)
        close(fd);
    return is_local;
}

static bool open_marks(struct marks *marks, const char *pattern)
{
    return rank_world_size() != 1 && name_marks(marks, pattern) &&
           !is_own_on_each_node(marks, pattern) && (!mkdir(marks->folder, 0700) || errno == EEXIST);
}

static bool says(const char *link, const char *text)
{
    char found[KEY_SIZE] = "";

    return readlink(link, found, sizeof found - 1) > 0 && !strcmp(found, text);
}

static bool exists(const char *link)
{
    return !lstat(link, &(struct stat){0});
}

static void let_go(const struct marks *marks)
{
    if (says(marks->holder, marks->key))
        unlink(marks->holder);
}

/* A task of one rank makes no marks. It takes its lock and then looks for the holder, and we go the
 * other way round, so one of us sees the other. */
static bool take_name(const struct marks *marks)
{
    char lock[PATH_MAX];
    struct occupant found;

    if (symlink(marks->key, marks->holder) && !says(marks->holder, marks->key))
        return false;
    return !replace_lock_path(lock, marks->first_trace) ||
           occupant_look(&found, lock) != OCCUPANT_LIVE;
}

enum task_verdict task_mark_enter(const char *pattern, bool *is_first)
{
    struct marks marks;

    *is_first = false;
    if (!open_marks(&marks, pattern))
        return TASK_UNMARKED;
    if (!exists(marks.verdict)) {
        *is_first = !symlink(take_name(&marks) ? HAS_NAME : YIELDS, marks.verdict);
        if (!*is_first && errno != EEXIST) {
            let_go(&marks);
            return TASK_UNMARKED;
        }
    }
    if (says(marks.verdict, HAS_NAME))
        return TASK_HAS_NAME;
    let_go(&marks);
    return TASK_YIELDS;
}

/* The ranks meet in pairs, the pairs in pairs, and so on. The first of two leaves a link, and the
 * second removes it and goes on. That takes about three calls a rank, however large the job is. */
static bool is_last_to_leave(const struct marks *marks)
{
    char link[sizeof marks->folder + 48];
    int64_t place = rank_of_process(), count = rank_world_size();

    if (place >= count)
        return false;
    for (; count > 1; place /= 2, count = (count + 1) / 2) {
        if ((place ^ 1) >= count)
            continue;
        sprintf(link, "%s/%lld-%lld", marks->folder, (long long)count, (long long)(place / 2));
        if (!symlink("ended", link))
            return false;
        if (errno != EEXIST) {
            rmdir(marks->folder); /* empty, if the file system has no links */
            return false;
        }
        unlink(link);
    }
    return true;
}

void task_mark_leave(const char *pattern)
{
    struct marks marks;

    if (!open_marks(&marks, pattern) || !is_last_to_leave(&marks))
        return;
    let_go(&marks);
    unlink(marks.verdict);
    rmdir(marks.folder);
}

bool task_mark_is_held(const char *pattern)
{
    struct marks marks;

    return name_marks(&marks, pattern) && exists(marks.holder);
}
