/* A trace that questions are asked of, with the replays that they need. */
#ifndef HEAP_STUDY_H
#define HEAP_STUDY_H

#include "heap/layout.h"
#include "heap/shares.h"

/* Set `subject` in a zeroed one. */
struct study {
    struct subject subject;
    const struct moment *moment;
    struct replay whole, earlier;
    const struct replay *state; /* at the moment */
    bool has_whole;
    struct graph *graph; /* the caller's, of the snapshot that it read last; may be null */
};

/* Starts the replay of the whole run, for a caller that wants to step through it or watch it. */
struct replay *study_begin(struct study *study, const struct moment *moment);

/* Finishes `whole`, and starts it first if need be. Returns 0 or reports a failure. */
int study_finish(struct study *study, const struct moment *moment);

/* Also sets `state`. Unless that is `whole`, the blocks of `whole` are gone. `watch` may be null.
 */
int study_visit(struct study *study, const struct moment *moment, ledger_fn *watch, void *watcher);

/* Leaves the graph. */
void study_close(struct study *study);

/* "at the end (1.500 s)", to go in a sentence. */
struct phrase {
    char text[200];
};
struct phrase study_when(const struct study *study);

/* Nanoseconds from the start of the trace. */
uint64_t study_elapsed(const struct study *study, int64_t time);
uint64_t study_elapsed_at_moment(const struct study *study);

/* Of the processes that count at the moment. */
struct holdings {
    struct amount live, free;
    uint64_t usable, spanned, mapped, resident;
    size_t processes;
};

/* Free space takes sorting the blocks, after which their replay cannot go on. */
struct holdings study_holdings(const struct study *study, bool with_free_space);

/* "rank 3", or "pid 4711 (sqlite3)". */
struct phrase process_phrase(const struct process *process);

#endif
