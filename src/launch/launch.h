/* Runs a command with liblitl-alloc preloaded, and gathers its processes' traces into one file.
 * Calls that take a report return 0 or report a failure. */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include <limits.h>

#include "read/input.h"

struct launch {
    char program[PATH_MAX];
    char output[PATH_MAX]; /* absolute; the first process records straight into it */
    char claim[PATH_MAX];  /* a folder beside it, whose lock says that the name is ours */
    char folder[PATH_MAX]; /* in that one: where the other processes record */
    int claim_fd;
    bool measures_clocks;
};

/* Looks for the command as execvp will, and returns 0 or an errno value. Call it first, so that a
 * mistyped command does not cost the trace of an earlier run. */
int launch_find_program(struct launch *launch, const char *name);

/* Fails if the loader would not preload anything into that program. */
int launch_check_program(const struct launch *launch, struct report *report);

/* Whether that program and the library are plainly linked to MPIs that do not mix. */
bool launch_has_other_mpi(const struct launch *launch, const char *library);

/* Sets the environment of a rank that is not recorded, but takes part in measuring the clocks. */
int launch_prepare_idle(const struct launch *launch, struct report *report);

/* Finds the libraries, claims the output or a name derived from it, empties that, and sets the
 * environment for the command. */
int launch_prepare(struct launch *launch, const char *pattern, struct report *report);

/* Runs it to its end, passing signals on. On failure to start, gives errno in `*errnum`. Returns
 * the status as waitpid gives it. */
int launch_run(char *const *arguments, int *errnum);

/* Folds in the children's traces and the side files of killed processes. */
int launch_gather(struct launch *launch, struct input *input);

/* Removes what launch_prepare made, when there is nothing to gather. */
void launch_discard(const struct launch *launch);

/* Removes the folders and all in them that nobody is recording to. False if anything stays. */
bool launch_release(const struct launch *launch);

/* Sets `claim`, `folder` and `output`. */
int launch_claim(struct launch *launch, const char *wanted, struct report *report);

#endif
