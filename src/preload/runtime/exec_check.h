/* A program that this process is about to start: whether it can be traced, and who is told of it.
 * A vfork child may call these. They leave errno alone. */
#ifndef PRELOAD_RUNTIME_EXEC_CHECK_H
#define PRELOAD_RUNTIME_EXEC_CHECK_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/executable.h"

#pragma GCC visibility push(hidden)

/* Less than PATH_MAX, since a handler on a small stack may call exec. A program with a longer name
 * is announced without a look at its file. */
#define UPCOMING_PATH_SIZE 1024

struct upcoming {
    enum obstacle obstacle;
    int64_t time; /* before it can have started */
    bool is_announced;
    pid_t pid;
    char path[UPCOMING_PATH_SIZE];
};

void upcoming_start(bool is_recorded);

/* Takes the folder and the path as execveat does, or searches as execvp does. */
void upcoming_inspect(struct upcoming *program, int folder, const char *path, bool searches);

/* The first obstacle stays. */
void upcoming_add_obstacle(struct upcoming *program, enum obstacle obstacle);

/* False if its loader would complain of our libraries, or fail over them. A static program ignores
 * them, and its children may be traced. */
bool upcoming_takes_preload(const struct upcoming *program);

/* Around an exec, which returns only if it failed. */
void upcoming_before_exec(struct upcoming *program);
void upcoming_after_exec(struct upcoming *program);

/* It runs as a child. The pid of system's and popen's shell is given as 0. */
void upcoming_note_child(struct upcoming *program, pid_t child);
void upcoming_retract(struct upcoming *program);

#pragma GCC visibility pop

#endif
