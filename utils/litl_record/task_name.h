/* Keeps the tasks of a job array from replacing each other's traces. */
#ifndef UTILS_LITL_RECORD_TASK_NAME_H
#define UTILS_LITL_RECORD_TASK_NAME_H

/* Gives the pattern, unless another task of this array has used it. Then it says so, and gives one
 * with this task's number, as run.a7.litl for run.litl. That lasts until the next call. */
const char *task_name_choose(const char *pattern);

#endif
