/* The first task to use a name keeps it, so a script whose tasks have names of their own finds its
 * files where it put them. A hidden link says which task that is. The traces could not: the ranks
 * of two tasks that start together would each win some of the names. */
#include "config.h"

#include "utils/litl_record/task_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/launcher.h"
#include "base/name.h"
#include "base/path.h"
#include "base/rank.h"

#define BASE_MAX 200 /* leaves room for the rest of a link's name */

/* How long a task may take from making the link to making its trace. */
#define PAUSE_MICROSECONDS 20000
#define PAUSES_MAX 10

static const struct {
    const char *array, *task;
    int64_t first; /* LSF gives 0 to a job that is no array */
} systems[] = {{"SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", 0},
               {"PBS_ARRAY_ID", "PBS_ARRAY_INDEX", 0},
               {"LSB_JOBID", "LSB_JOBINDEX", 1}};

/* PBS's id is a number, and then a server's name. */
static bool find_task(unsigned long long *array, char task[24])
{
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        const char *id = getenv(systems[i].array);
        int64_t number = launcher_number(systems[i].task);

        if (id && number >= systems[i].first) {
            *array = strtoull(id, NULL, 10);
            sprintf(task, "%lld", (long long)number);
            return true;
        }
    }
    return false;
}

/* Whether nothing has the name that this process's trace would get, nor gets it in a few pauses. */
static bool stays_free(const char *pattern, int pauses)
{
    char ranked[PATH_MAX], path[PATH_MAX];

    if (rank_is_launched() && name_for_ranks(ranked, pattern))
        pattern = ranked;
    if (!name_expand(path, pattern))
        return true;
    for (; access(path, F_OK); pauses--) {
        if (!pauses)
            return true;
        usleep(PAUSE_MICROSECONDS);
    }
    return false;
}

/* Making a link is atomic on network file systems too. */
static bool take_name(const char *pattern, unsigned long long array, const char *task)
{
    char path[PATH_MAX], link[PATH_MAX + 32], owner[24] = "";

    if (!name_expand_as(path, pattern, 0))
        return true;
    const char *base = path_base(path);
    snprintf(link, sizeof link, "%.*s.%.*s.array%llu", (int)(base - path), path, BASE_MAX, base,
             array);
    if (!symlink(task, link))
        return true;
    /* The file system has no links, or the folder is bad: that is reported by the user's name. */
    if (readlink(link, owner, sizeof owner - 1) <= 0)
        return stays_free(pattern, 0);
    if (!strcmp(owner, task))
        return true;
    /* A script may move each task's trace away. Several ranks could not agree on whether it has. */
    bool is_alone = !rank_is_launched() || rank_world_size() == 1;
    return is_alone && stays_free(pattern, PAUSES_MAX) && !unlink(link) && !symlink(task, link);
}

const char *task_name_choose(const char *pattern)
{
    static char own[PATH_MAX + 32];
    const char *base = path_base(pattern), *ending = path_ending(pattern);
    unsigned long long array;
    char task[24];

    if (!find_task(&array, task) || name_has(pattern, 'p') || strlen(pattern) >= PATH_MAX ||
        take_name(pattern, array, task))
        return pattern;
    /* Before any placeholder, so that run.r*.litl does not match another task's files. */
    const char *mark = strchr(base, '%') ? base + strcspn(base, ".%") : ending;
    /* A last dot would make the number an ending, which the rank goes in front of. */
    const char *joint = mark == base ? "" : *mark ? "." : "-";
    snprintf(own, sizeof own, "%.*s%sa%s%s%s", (int)(mark - pattern), pattern, joint, task,
             *mark == '%' ? "." : "", mark);
    if (rank_of_process() < 1)
        fprintf(stderr, "litl_record: %s is for another task of this job array; using %s\n",
                pattern, own);
    return own;
}
