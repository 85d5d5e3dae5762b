/* The commands of litl_heap. Each fills in an open view, and returns 0 or reports a failure. */
#ifndef UTILS_LITL_HEAP_HEAP_COMMAND_H
#define UTILS_LITL_HEAP_HEAP_COMMAND_H

#include "analysis/heap/suppress.h"
#include "analysis/heap/tree.h"
#include "analysis/heap/warnings.h"
#include "utils/litl_heap/view_sites.h"

enum measure { MEASURE_LIVE, MEASURE_ALLOCATED, MEASURE_CALLS };
enum tree_form { TREE_NONE, TREE_TOP_DOWN, TREE_BOTTOM_UP };
enum colouring { COLOUR_STATE, COLOUR_SITE, COLOUR_AGE, COLOUR_POINTERS };

#define LEVELS_MAX 256

struct given_option {
    const char *name, *value; /* the value is null for a flag */
};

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

    /* Of snapshots. The number 0 is each process's last. */
    uint64_t snapshot, older_snapshot;
    bool has_heap; /* the user has chosen one */
    const char *type;
    size_t levels;

    /* As the user typed them, for the command that a hint suggests. */
    VEC(struct given_option) scope; /* the options that choose events and name sites */
    const char *within;

    bool has_failed; /* the answer is whole, and the status is to be 1 */
};

typedef int command_fn(struct query *query);

command_fn command_overview, command_stats, command_top, command_leaks, command_churn,
    command_block, command_pages, command_part, command_bitmap, command_diff, command_ranks,
    command_report;

/* What the commands share. */

static inline struct report *query_report(const struct query *query)
{
    return &query->analysis->subject.input->report;
}

/* Writes the heap and the moment, and a note on each thing that makes the figures less than exact.
 */
void command_describe(const struct heap_analysis *analysis, struct view *view);

/* JSON only: the processes that a signal has killed, the first to die first. */
void command_deaths(const struct heap_analysis *analysis, struct view *view);

/* What must be read before any figure: deaths, failed allocations, and that the trace is
 * incomplete. */
void command_alerts(const struct query *query);

/* The stacks whose allocations failed, sorted: each has its largest request, and their number. The
 * second writes them, but nothing in text if there is none. */
struct shares command_sum_failures(const struct query *query);
void command_failures(const struct query *query);

/* The peaks of resident memory. What all held at once is a lower bound: it is read now and then. */
struct resident_peaks {
    uint64_t at_once, sum, most;
    const struct process *largest; /* the one that had `most`; may be null */
    bool is_lower_bound;           /* some process died unseen, so only its readings are known */
};
struct resident_peaks command_resident_peaks(const struct heap_analysis *analysis);

/* Applies --fail-over to the bytes that have leaked, once the answer has all its gaps. */
void command_check_gate(struct query *query, uint64_t bytes);

/* Goes to the moment, and describes it. */
int query_visit(struct query *query);

/* Sorts the shares and writes the first `limit`, with a value for each heading. A heading of
 * UNIT_SHARE gets the part that the ranking value has of its total. If the shares keep their parts,
 * a stack is summed over the processes, and says how much of its site it has. */
void command_shares(struct view *view, const char *key, struct shares *shares,
                    const struct heading *headings, size_t count, size_t limit, bool with_stacks);

/* Writes a summed tree, without its small branches unless `is_whole`. */
void command_tree(struct view *view, const char *key, const struct tree *tree,
                  const struct heading *heading, bool is_whole);

/* A row for each of the ranks or processes with the highest peaks. */
void command_members(const struct query *query, size_t limit);

/* The top-level keys of stats, and its text if the view is text. */
void command_figures(const struct query *query, const struct holdings *holdings);

/* How unevenly the ranks' peaks are spread. */
struct spread {
    const struct member *largest;
    uint64_t most, mean;
    size_t count;
    bool is_of_ranks;
};
struct spread command_spread_of_peaks(const struct live_heap *live_heap);

/* The overview's biggest finding: its kind, a sentence, and the command that says more. */
struct finding {
    const char *kind, *next;
    double weight;
    char text[600];
};
struct finding command_finding(const struct query *query, const struct holdings *holdings);

/* Text only: that command, with the options that make it look at the same events. */
void command_hint(const struct query *query, const struct finding *finding);

/* " --name value", quoted for a shell and for a view. Nothing without a value. */
void command_put_option(struct out *line, const char *name, const char *value);

/* Notes a first site that looks like a wrapper. The shares are sorted, and keep their parts. */
void command_suggest_skip(struct view *view, const struct shares *shares);

/* After an answer: notes each --skip that matches none of the frames that it has named. */
void command_check_skips(struct view *view, const struct calls *calls);

/* What follows each side of a diff in a sentence, such as " of rank 0"; empty for one run. Notes it
 * if the two are ranks. */
struct sides {
    char before[40], after[40];
};
struct sides query_sides(const struct query *query);

#endif
