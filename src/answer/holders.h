/* What the commands that read snapshots share. They go through one process's graph at a time, and
 * sum by the names of types, which are the same in all. */
#ifndef ANSWER_HOLDERS_H
#define ANSWER_HOLDERS_H

#include "answer/answer.h"
#include "graph/graph.h"
#include "heap/names.h"

/* Set the first members of a zeroed one. */
struct tour {
    struct question *question;
    struct study *study;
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
struct tour tour_for(struct question *question);

/* The one for a command that has replayed the trace, and says more if there is a snapshot. It frees
 * the replays' blocks, whose memory the graph needs. False if there is nothing to add. */
bool tour_after_replay(struct tour *tour, struct question *question);

/* Calls `visit`, if given, for each process that has the snapshot, and notes what is doubtful about
 * it. Returns 0, or reports that there is no such snapshot or type. */
int tour_run(struct tour *tour,
             void (*visit)(struct tour *tour, struct graph *graph, void *context), void *context);

/* Writes the snapshot's number, and gives "in snapshot 2" to go in a sentence. */
struct phrase tour_describe(const struct tour *tour);

/* Frees the graph that the last tour has left in the study. */
void study_drop_graph(struct study *study);

/* The highest number that any process has; 0 if there are no snapshots. */
uint64_t study_snapshot_count(const struct study *study);

/* Returns 0 if some process has this snapshot, or any if it is 0. Else says how to take one. */
int study_check_snapshot(const struct study *study, uint64_t number);

/* For each node, its nearest owner that `is_other` than the node below it; to be freed. */
uint32_t *holders_above(const struct graph *graph,
                        bool (*is_other)(const struct graph *graph, uint32_t owner, uint32_t node));
bool holders_differ_in_type(const struct graph *graph, uint32_t owner, uint32_t node);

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
void tallies_write(struct tallies *tallies, struct question *question, const char *key,
                   const struct heading *headings, size_t count, const char *title,
                   void (*name_row)(struct sheet *sheet, const struct tally *tally));
void tallies_free(struct tallies *tallies);

/* Text that is shown only to people, after a name. */
void holders_put_word(struct sheet *sheet, const char *word);
void holders_put_name(struct sheet *sheet, const char *key, const struct location *name);

answer_fn answer_types, answer_locate, answer_parents, answer_subs, answer_why, answer_unknown,
    answer_false, answer_snapshot_diff;

/* Adds to stats, and does nothing if there is no snapshot. */
answer_fn holders_add_stats;

/* Blocks of one origin that only count as suppressed because a suppressed block leads to them. */
struct held_blocks {
    struct amount amount;
    struct suppression *suppression;
};

/* What a snapshot says of the blocks that were never freed. */
struct verdicts {
    struct tour tour;
    struct amount totals[REACH_KINDS];
    struct shares shares;
    struct table held; /* by origin, from snapshots at the exit */
};

/* Fills a zeroed one, and frees the replays' blocks. Returns 0 or reports a failure. */
int verdicts_find(struct verdicts *verdicts, struct question *question);

/* Null if there are none. */
struct held_blocks *verdicts_held(const struct verdicts *verdicts, const struct origin *origin);

/* Writes nothing if there is no snapshot. */
void verdicts_write(struct verdicts *verdicts, struct question *question);
void verdicts_free(struct verdicts *verdicts);

/* Adds the dominator trees, with the blocks of one type under one holder taken together. */
int holders_retained_tree(struct tour *tour, struct tree *tree);

#endif
