/* Keeps the tasks of a job array from replacing each other's traces. A task that finds its name in
 * use adds its number, as in run.a7.litl for run.litl. One that finds it free takes it, and moves
 * an earlier task's traces to such names. */
#ifndef UTILS_LITL_RECORD_TASK_NAME_H
#define UTILS_LITL_RECORD_TASK_NAME_H

#include "format/replace.h"

/* Takes the pattern of -o, or null. Outside an array, the other calls then do nothing. */
void task_name_start(const char *pattern);

/* Gives the pattern to use: `pattern`, unless this task's ranks have agreed to leave it to another.
 */
const char *task_name_choose(const char *pattern);

/* For a process that has no ranks to agree with, once it has tried the lock of `wanted`. If it must
 * leave that name to another task, sets `own` to its path instead, and gives its pattern. */
const char *task_name_divert(const char *wanted, bool is_busy, char own[PATH_MAX]);

/* Between replace_begin and replace_vacate: moves other tasks' traces out of the way. */
void task_name_clear(struct replacement *replacement);

/* Every rank calls it once, when it has no more use for the name; also one that records nothing. */
void task_name_end(void);

#endif
