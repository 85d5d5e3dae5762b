/* What the commands that read snapshots share. They go through one process's graph at a time, and
 * sum by the names of types, which are the same in all. */
#ifndef UTILS_LITL_HEAP_SNAPSHOT_COMMANDS_H
#define UTILS_LITL_HEAP_SNAPSHOT_COMMANDS_H

#include "analysis/graph/graph.h"
#include "analysis/heap/nearest_names.h"
#include "utils/litl_heap/heap_command.h"

/* Set the first members of a zeroed one. */
struct snapshot_pass {
    struct query *query;
    struct heap_analysis *analysis;
    uint64_t number;  /* of the snapshot; 0 for each process's last */
    const char *heap; /* whose blocks count; null for all */
    bool needs_retained;
    bool is_optional; /* it adds to an answer, so a snapshot that cannot be read is only noted */
    const struct process *only; /* if set, the others are passed over */
    const char *type;           /* if set, some process must have a type that matches */

    /* For the graph that is being visited: whether each of its types matches. */
    bool *matches;
    size_t processes;
    uint64_t last_number;
};

/* The usual one: the question's snapshot and type, and all heaps unless it names one. */
struct snapshot_pass snapshot_pass_for(struct query *query);

/* The one for a command that has replayed the trace, and says more if there is a snapshot. It frees
 * the replays' blocks, whose memory the graph needs. False if there is nothing to add. */
bool snapshot_pass_after_replay(struct snapshot_pass *pass, struct query *query);

/* Calls `visit`, if given, for each process that has the snapshot, and notes what is doubtful about
 * it. Returns 0, or reports that there is no such snapshot or type. */
int snapshot_pass_run(struct snapshot_pass *pass,
                      void (*visit)(struct snapshot_pass *pass, struct graph *graph, void *context),
                      void *context);

/* Writes the snapshot's number, and gives "in snapshot 2" to go in a sentence. */
struct phrase snapshot_pass_describe(const struct snapshot_pass *pass);

/* Frees the graph that the last pass has left in the analysis. */
void analysis_drop_graph(struct heap_analysis *analysis);

/* The highest number that any process has; 0 if there are no snapshots. */
uint64_t analysis_snapshot_count(const struct heap_analysis *analysis);

/* Returns 0 if some process has this snapshot, or any if it is 0. Else says how to take one. */
int analysis_check_snapshot(const struct heap_analysis *analysis, uint64_t number);

/* For each node, its nearest owner that `is_other` than the node below it; to be freed. */
uint32_t *snapshot_above(const struct graph *graph,
                         bool (*is_other)(const struct graph *graph, uint32_t owner,
                                          uint32_t node));
bool snapshot_differ_in_type(const struct graph *graph, uint32_t owner, uint32_t node);

#define TALLY_VALUES 6

/* Figures for a name, or for a pair of names and maybe a number. */
struct tally {
    uint64_t values[TALLY_VALUES]; /* in the order in which they rank it */
    const struct location *first, *second;
    uint64_t number;
    const char *remark;
};

/* A zeroed one is empty. */
struct tallies {
    VEC(struct tally) list;
    struct table numbers;
};

/* Made if need be, and valid until the next is. `second` may be null. */
struct tally *tally_for(struct tallies *tallies, const struct location *first,
                        const struct location *second, uint64_t number);

/* Null if there is none. */
struct tally *tally_find(const struct tallies *tallies, const struct location *first,
                         const struct location *second, uint64_t number);

/* Writes the first rows as a table, the largest first, and frees them all. `name_row` ends each. */
void tallies_write(struct tallies *tallies, struct query *query, const char *key,
                   const struct heading *headings, size_t count, const char *title,
                   void (*name_row)(struct view *view, const struct tally *tally));
void tallies_free(struct tallies *tallies);

/* Text that is shown only to people, after a name. */
void snapshot_put_word(struct view *view, const char *word);
void snapshot_put_name(struct view *view, const char *key, const struct location *name);

command_fn command_types, command_locate, command_parents, command_subs, command_why,
    command_unknown, command_false, command_snapshot_diff;

/* Adds to stats, and does nothing if there is no snapshot. */
command_fn snapshot_add_stats;

/* Blocks of one origin that only count as suppressed because a suppressed block leads to them. */
struct held_blocks {
    struct amount amount;
    struct suppression *suppression;
};

/* What a snapshot says of the blocks that were never freed. */
struct verdicts {
    struct snapshot_pass pass;
    struct amount totals[REACH_KINDS];
    struct shares shares;
    struct table held; /* by origin, from snapshots at the exit */
};

/* Fills a zeroed one, and frees the replays' blocks. Returns 0 or reports a failure. */
int verdicts_find(struct verdicts *verdicts, struct query *query);

/* Null if there are none. */
struct held_blocks *verdicts_held(const struct verdicts *verdicts, const struct origin *origin);

/* Writes nothing if there is no snapshot. */
void verdicts_write(struct verdicts *verdicts, struct query *query);
void verdicts_free(struct verdicts *verdicts);

/* Adds the dominator trees, with the blocks of one type under one holder taken together. */
int snapshot_retained_tree(struct snapshot_pass *pass, struct tree *tree);

#endif
