/* The analysis of one heap: its replay to the end, and to a chosen moment. */
#ifndef ANALYSIS_HEAP_HEAP_ANALYSIS_H
#define ANALYSIS_HEAP_HEAP_ANALYSIS_H

#include "analysis/heap/checkpoints.h"
#include "analysis/heap/layout.h"
#include "analysis/heap/lone_heap.h"
#include "analysis/sites/shares.h"

/* Set `scope` in a zeroed one. */
struct heap_analysis {
    struct heap_scope scope;
    const struct moment *moment;
    struct replay whole, earlier;
    const struct replay *state; /* at the moment */
    bool has_whole, has_sought_mark, is_finished;
    struct checkpoints checkpoints;
    struct lone_heap lone;
    /* The caller may set a moment that it will visit second, and only for its totals. */
    const struct moment *second_moment;
    struct graph *graph; /* the caller's, of the snapshot that it read last; may be null */
};

/* Starts the replay of the whole run, for a caller that wants to step through it or watch it. */
struct replay *analysis_begin(struct heap_analysis *analysis, const struct moment *moment);

/* The same for a caller that will visit the moment. It steps with checkpoints_advance. */
struct replay *analysis_begin_visit(struct heap_analysis *analysis, const struct moment *moment);

/* Finishes `whole` with checkpoints for any moment, and names its sites. This is for a caller that
 * asks each of many questions of a copy of the process. Returns as the next does. */
int analysis_prepare(struct heap_analysis *analysis, const struct moment *moment,
                     const struct calls *calls);

/* Finishes `whole`, and starts it first if need be. Returns 0 or reports a failure. */
int analysis_finish(struct heap_analysis *analysis, const struct moment *moment);

/* Also sets `state`. Unless that is `whole`, the blocks of `whole` are gone. `watch` may be null.
 */
int analysis_visit(struct heap_analysis *analysis, const struct moment *moment, live_heap_fn *watch,
                   void *watcher);

/* As layout_build, for a process of `state`. Under workers it replays that process again. */
bool analysis_lay_out(struct heap_analysis *analysis, struct layout *layout,
                      struct process_heap *process_heap);

/* Leaves the graph. */
void analysis_close(struct heap_analysis *analysis);

/* "at the end (1.500 s)", to go in a sentence. */
struct phrase analysis_when(const struct heap_analysis *analysis);

/* Nanoseconds from the start of the trace. */
uint64_t analysis_elapsed(const struct heap_analysis *analysis, int64_t time);
uint64_t analysis_elapsed_at_moment(const struct heap_analysis *analysis);

/* Of the processes that count at the moment. */
struct holdings {
    struct amount live, free;
    uint64_t usable, spanned, mapped, resident;
    size_t processes;
    bool has_failed; /* memory has run out for the free space */
};

/* Free space takes sorting the blocks, after which their replay cannot go on. */
struct holdings analysis_holdings(const struct heap_analysis *analysis, bool with_free_space);

/* "rank 3", or "pid 4711 (sqlite3)". */
struct phrase process_phrase(const struct process *process);

#endif
