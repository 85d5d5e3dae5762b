/* Lets the ranks of an array's task agree on whether they have a name that other tasks use too.
 * Each call takes the output's pattern, with its %r. */
#ifndef UTILS_LITL_RECORD_TASK_MARK_H
#define UTILS_LITL_RECORD_TASK_MARK_H

#include <stdbool.h>

enum task_verdict {
    TASK_UNMARKED, /* there are no marks, so each rank is on its own */
    TASK_HAS_NAME,
    TASK_YIELDS
};

/* Gives every rank of a launch the same answer, and tells one of them that it `is_first`. */
enum task_verdict task_mark_enter(const char *pattern, bool *is_first);

/* Every rank calls it once, whether it has entered or not. The last removes the marks. */
void task_mark_leave(const char *pattern);

/* Whether the ranks of some task have the name. */
bool task_mark_is_held(const char *pattern);

#endif
