/* A trace says which task it is from. Whether that task still runs is told by the name's lock, or
 * for several ranks by task_mark.c. */
#include "config.h"

#include "utils/litl_record/task_name.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/launcher.h"
#include "base/name.h"
#include "base/parse.h"
#include "base/path.h"
#include "base/rank.h"
#include "read/companions.h"
#include "read/trace_set.h"
#include "utils/litl_record/task_mark.h"

/* How long a task may take from locking a name to starting its trace. */
#define PAUSE_MICROSECONDS 20000
#define PAUSES_MAX 10

static struct array_task task;
static const char *given;     /* null outside an array */
static char ranked[PATH_MAX]; /* with %r, for a rank */
static enum task_verdict verdict;
static bool must_sweep;

void task_name_start(const char *pattern)
{
    if (pattern && launcher_array_task(&task) && !name_has(pattern, 'p') &&
        name_for_ranks(ranked, pattern))
        given = pattern;
}

/* Adds a task's number to the given pattern, or to a path that was made from it. */
static bool add_number(char to[PATH_MAX], const char *from, int64_t number)
{
    const char *base = path_base(given);
    /* Before any placeholder, so that run.r*.litl does not match another task's files. */
    const char *mark = strchr(base, '%') ? base + strcspn(base, ".%") : path_ending(given);
    /* A last dot would make the number an ending, which the rank goes in front of. */
    const char *joint = mark == base ? "" : *mark ? "." : "-";
    const char *rest = path_base(from) + strnlen(path_base(from), (size_t)(mark - base));

    return snprintf(to, PATH_MAX, "%.*s%sa%lld%s%s", (int)(rest - from), from, joint,
                    (long long)number, *mark == '%' ? "." : "", rest) < PATH_MAX;
}

static const char *yield(void)
{
    static char own[PATH_MAX];

    if (!add_number(own, given, task.number))
        return given;
    verdict = TASK_YIELDS;
    if (rank_of_process() < 1)
        fprintf(stderr, "litl_record: another task of this job array is using %s; using %s\n",
                given, own);
    return own;
}

/* Opens a trace, and gives the task of this array that it is from, or -1. */
static int64_t read_task(struct trace_set *input, const char *path)
{
    char start[32];
    struct occupant found;

    occupant_look(&found, path);
    if ((found.kind != OCCUPANT_TRACE && found.kind != OCCUPANT_LIVE) ||
        trace_set_add_file(input, path))
        return -1;
    int size = sprintf(start, "array=%u_", task.array);
    for (size_t i = 0; i < input->processes.count; i++) {
        const char *job = input->processes.items[i]->job, *word = job ? strstr(job, start) : NULL;

        if (word)
            return strtoll(word + size, NULL, 10);
    }
    return -1;
}

static bool move_to(const char *from, const char *to)
{
    static struct replacement replacement;

    replacement.name = to;
    bool is_moved = !replace_begin(&replacement) && replacement.found.kind != OCCUPANT_SPECIAL &&
                    !replace_vacate(&replacement) && !rename(from, replacement.target);
    replace_end(&replacement, is_moved);
    return is_moved;
}

/* Readers find a killed run's children by the trace's name. */
static void move_children(const struct process *first, const char *from, const char *to)
{
    char old[PATH_MAX], new[PATH_MAX];

    if (!companions_folder(old, first, from) || access(old, F_OK) ||
        !companions_folder(new, first, to))
        return;
    char *slash = strrchr(new, '/');
    *slash = '\0';
    mkdir(new, 0700);
    *slash = '/';
    rename(old, new);
    *strrchr(old, '/') = '\0';
    rmdir(old);
}

/* `path` has the trace that is or was called `name`. */
static void set_aside(const char *name, const char *path)
{
    struct trace_set input = {0};
    char aside[PATH_MAX], own[PATH_MAX];
    int64_t number = read_task(&input, path);

    if (number >= 0 && number != task.number && add_number(aside, name, number)) {
        bool is_moved = move_to(path, aside);

        /* Something else has that name, or a link has led to another file system. */
        if (!is_moved && add_number(own, path, number)) {
            for (unsigned i = 0; name_derive(aside, own, "", i) && !access(aside, F_OK); i++)
                continue;
            is_moved = move_to(path, aside);
        }
        if (is_moved)
            move_children(input.processes.items[0], name, aside);
    }
    trace_set_free(&input);
}

static void clear(struct replacement *replacement)
{
    set_aside(replacement->name, replacement->kept);
    set_aside(replacement->name, replacement->target);
    occupant_look(&replacement->found, replacement->name);
}

static bool is_recorded(uint64_t rank)
{
    const char *list = getenv(RANKS_VARIABLE);
    uint64_t first, last;

    if (rank >= (uint64_t)rank_world_size())
        return false;
    if (!list || !*list)
        return true;
    while (list && parse_range(&list, &first, &last))
        if (rank >= first && rank <= last)
            return true;
    return false;
}

/* Each rank clears its own name. An earlier task may have had other ranks as well. */
static void clear_other_ranks(void)
{
    static struct replacement replacement;
    static char path[PATH_MAX];
    char zero[PATH_MAX];
    size_t stem = 0;

    if (!name_expand_as(zero, ranked, 0) || !name_expand_as(path, ranked, 1))
        return;
    const char *base = path_base(zero);
    while (base[stem] && base[stem] == path_base(path)[stem])
        stem++;
    snprintf(path, sizeof path, "%.*s.", (int)(base - zero), zero);
    DIR *folder = base[stem] ? opendir(path) : NULL;
    replacement.name = path;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, base, stem) != 0)
            continue;
        uint32_t rank = (uint32_t)strtoul(entry->d_name + stem, NULL, 10);
        if (is_recorded(rank) || !name_expand_as(path, ranked, rank) ||
            strncmp(entry->d_name, path_base(path), strlen(path_base(path))) != 0 ||
            replace_begin(&replacement))
            continue;
        if (replacement.found.kind != OCCUPANT_SPECIAL)
            clear(&replacement);
        replace_end(&replacement, false);
    }
    if (folder)
        closedir(folder);
}

const char *task_name_choose(const char *pattern)
{
    if (given && rank_is_launched())
        verdict = task_mark_enter(ranked, &must_sweep);
    must_sweep |= rank_is_launched() && rank_world_size() == 1;
    return verdict == TASK_YIELDS ? yield() : pattern;
}

/* Two commands of one task are kept apart as they are outside an array. */
static bool is_used_by_this_task(const char *path)
{
    int64_t number = -1;

    for (int i = 0; number < 0 && i < PAUSES_MAX; i++) {
        struct trace_set input = {0};

        if (i)
            usleep(PAUSE_MICROSECONDS);
        number = read_task(&input, path);
        trace_set_free(&input);
    }
    return number == task.number;
}

const char *task_name_divert(const char *wanted, bool is_busy, char own[PATH_MAX])
{
    if (!given || verdict != TASK_UNMARKED)
        return NULL;
    bool is_taken = (rank_is_launched() && task_mark_is_held(ranked)) ||
                    (is_busy && !is_used_by_this_task(wanted));
    return is_taken && add_number(own, wanted, task.number) ? yield() : NULL;
}

void task_name_clear(struct replacement *replacement)
{
    if (!given || verdict == TASK_YIELDS || replacement->found.kind == OCCUPANT_SPECIAL)
        return;
    clear(replacement);
    if (must_sweep)
        clear_other_ranks();
    must_sweep = false;
}

void task_name_end(void)
{
    if (given && rank_is_launched())
        task_mark_leave(ranked);
}
