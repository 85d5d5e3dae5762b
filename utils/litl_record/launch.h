/* Runs a command with liblitl-alloc preloaded, and gathers its processes' traces into one file.
 * Calls that take a report return 0 or report a failure. */
#ifndef UTILS_LITL_RECORD_LAUNCH_H
#define UTILS_LITL_RECORD_LAUNCH_H

#include <limits.h>
#include <signal.h>

#include "format/journal.h"
#include "read/trace_set.h"

#define LAUNCH_LINK_MAX 256

struct launch {
    char program[PATH_MAX];
    const char *given_name; /* by -o, or null */
    char output[PATH_MAX];  /* absolute; the first process records straight into it */
    char claim[PATH_MAX];   /* a folder beside it, with one for each run */
    char folder[PATH_MAX];  /* in that one: where the other processes record */
    bool is_per_process;    /* the name has %p, so a trace there is no earlier run */
    bool has_mpi;
    char link[LAUNCH_LINK_MAX]; /* to the libraries' folder, if the loader cannot take its name */

    sigset_t mask; /* the one that the command gets */
    pid_t pid;
    int64_t start_time;
    size_t journal_used;
    bool follows_children;
    bool is_outlived; /* the command has ended, and some of its descendants have not */
};

/* Looks for the command as execvp will, and returns 0 or an errno value. Call it first, so that a
 * mistyped command does not cost the trace of an earlier run. */
int launch_find_program(struct launch *launch, const char *name);

/* Fails if the loader would not preload anything into that program. */
int launch_check_program(const struct launch *launch, struct report *report);

bool launch_find_library(char found[PATH_MAX], const char *name);
int launch_need_library(char found[PATH_MAX], const char *name, const char *advice,
                        struct report *report);

/* Puts a library first in LD_PRELOAD. `launch` is null if this process is to become the command. */
int launch_preload(struct launch *launch, const char *name, const char *advice,
                   struct report *report);

/* Removes `link`, unless processes that live on need it. */
void launch_remove_link(struct launch *launch);

/* Sets the environment of a rank that is not recorded, but takes part in measuring the clocks. */
int launch_prepare_idle(const struct launch *launch, struct report *report);

/* Finds the libraries, claims the output or a name derived from it, and sets the
 * environment for the command. */
int launch_prepare(struct launch *launch, const char *pattern, struct report *report);

/* Has a write to a closed pipe, or past the limit on a file's size, fail instead of ending this
 * process, and keeps our files off a closed stderr. Call it before launch_prepare. */
void launch_make_writes_safe(struct launch *launch);

/* Runs it to its end, passing signals on. On failure to start, gives errno in `*errnum`. Returns
 * the status as waitpid gives it. */
int launch_run(struct launch *launch, char *const *arguments, int *errnum);

/* Folds in the children's traces, the side files of killed processes and the journal. Fails, and
 * discards the output, if nothing was recorded. */
int launch_gather(struct launch *launch, struct trace_set *input);

/* Gives instrumented functions their names, to be written with the trace. */
int launch_name_functions(struct trace_set *input);

/* Fills the empty output with a process that recorded nothing. */
int launch_write_untraced(const struct launch *launch, struct report *report);

/* Fails where no trace could be written either. */
int launch_create_journal(const struct launch *launch, struct report *report);
void launch_write_journal(struct launch *launch, struct journal_record *record, const char *text);
void launch_append_journal(const struct launch *launch, struct journal_record *record,
                           const char *text);

/* Waits briefly for the command's descendants to end, and sets `is_outlived`. */
void launch_await_children(struct launch *launch);
bool launch_is_alive(int64_t pid);

/* Removes what launch_prepare made, and puts the previous trace back. */
void launch_discard(const struct launch *launch);

/* Removes the folders and all in them that nobody is recording to. False if anything stays. */
bool launch_release(const struct launch *launch);

/* Sets `claim`, `folder` and `output`. */
int launch_claim(struct launch *launch, const char *name, struct report *report);

#endif
