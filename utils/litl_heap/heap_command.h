/* The commands of litl_heap. Each fills in an open view, and returns 0 or reports a failure. */
#ifndef UTILS_LITL_HEAP_HEAP_COMMAND_H
#define UTILS_LITL_HEAP_HEAP_COMMAND_H

#include "analysis/heap/results.h"
#include "utils/common/advice.h"
#include "utils/common/must.h"

enum measure { MEASURE_LIVE, MEASURE_ALLOCATED, MEASURE_CALLS, MEASURE_RESIDENT };
enum tree_form { TREE_NONE, TREE_TOP_DOWN, TREE_BOTTOM_UP };

#define LEVELS_MAX 256

struct query {
    struct heap_analysis *analysis;
    struct heap_analysis *older; /* for diff: the run to compare with, or the same one */
    struct calls *calls;
    struct view *view;
    struct out *file; /* for a picture or a page */

    struct moment at, since;
    size_t limit;   /* of the rows in a table */
    bool has_limit; /* the user has chosen it */
    enum measure measure;
    enum tree_form tree;
    enum colouring colouring;
    struct suppressions suppressions;
    uint64_t fail_over, address;
    const struct limits *limits; /* for check */

    /* Of snapshots. The number 0 is each process's last. */
    uint64_t snapshot, older_snapshot;
    bool has_heap; /* the user has chosen one */
    const char *type;
    size_t levels;

    /* As the user typed them, for the command that a hint suggests. */
    VEC(struct given_option) scope_options; /* the options that choose events and name sites */
    const char *within;

    bool has_failed; /* the output is whole, and the status is to be 1 */
};

typedef int command_fn(struct query *query);

command_fn command_overview, command_stats, command_top, command_leaks, command_churn,
    command_resident, command_block, command_pages, command_part, command_bitmap, command_diff,
    command_ranks, command_report;
command_fn command_top_resident, command_numa;

/* Sets `has_failed`, unless the run is within all its limits. */
command_fn command_check;

/* What the commands share. */

static inline struct report *query_report(const struct query *query)
{
    return &query->analysis->scope.input->report;
}

/* Writes the heap and the moment, and a note on each thing that makes the figures less than exact.
 */
void command_describe(const struct heap_analysis *analysis, struct view *view);

/* The same without the moment. */
void command_describe_run(const struct heap_analysis *analysis, struct view *view);

/* Notes the largest site that lies on the wrong NUMA nodes, if there is one. */
void command_mention_numa(struct query *query);

bool command_is_of_whole_run(const struct query *query);

/* Goes to the moment, and describes it. */
int query_visit(struct query *query);

/* JSON only: the processes that a signal has killed; and a process's rank and pid. */
void command_deaths(const struct heap_analysis *analysis, struct view *view);
void command_process_ids(struct view *view, const struct process *process);

/* What must be read before any figure: deaths, failed allocations, and gaps in the trace. */
struct shortage;
void command_alerts(const struct query *query, const struct heap_summary *summary,
                    const struct shortage *shortage);

/* The overview's replays, for a worker that shows nothing. */
int overview_replay(struct query *query);

/* The stacks whose allocations failed, but nothing in text if there is none. */
void command_failures(const struct query *query, const struct heap_summary *summary);

/* The top-level keys of stats, and its text; and only its notes on the memory around the heap. */
void command_figures(const struct query *query, const struct heap_summary *summary);
void command_note_outside(const struct query *query, const struct heap_summary *summary);

void command_rank_table(struct view *view, const struct heap_summary *summary, size_t limit);

static inline const char *resident_bound(const struct heap_summary *summary)
{
    return summary->resident.is_lower_bound ? "no less than " : "";
}

/* Words a finding, and notes it if its site looks like a wrapper. */
struct sentence {
    char text[800];
};
struct sentence command_finding(const struct query *query, const struct heap_summary *summary,
                                const struct finding *finding);

/* What follows each side of a diff in a sentence, such as " of rank 0"; empty for one run. Notes it
 * if the two are ranks. */
struct sides {
    char before[40], after[40];
};
struct sides query_sides(const struct query *query);

#endif
