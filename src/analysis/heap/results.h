/* The results of a heap's analysis, as plain structs. Text, JSON and the page are views of these.
 *
 * Each function takes an analysis that has visited its moment. Those that are given `calls` or
 * shares set `has_failed` in the calls when out of memory; the others give false. A result is to be
 * freed either way. Times are nanoseconds from the start of the trace. */
#ifndef ANALYSIS_HEAP_RESULTS_H
#define ANALYSIS_HEAP_RESULTS_H

#include "analysis/heap/leak_owners.h"
#include "analysis/heap/raster.h"
#include "analysis/heap/site_match.h"
#include "analysis/heap/suppress.h"
#include "analysis/heap/warnings.h"
#include "analysis/sites/tree.h"

/* What is known of each call stack, at the moment or up to it. With OF_RUN, at the end. */
enum figure {
    LIVE_BYTES = 1,
    LIVE_BLOCKS,
    ALLOCATED_BYTES,
    ALLOCATED_BLOCKS,
    PEAK_BYTES,
    PEAK_BLOCKS,
    SHORT_LIVED_BYTES,
    SHORT_LIVED_BLOCKS,
    OF_RUN = 16
};

/* Fills and sorts shares whose options are set, with a figure for each of their values. */
void heap_sites(const struct heap_analysis *analysis, struct shares *shares,
                const uint8_t figures[SHARE_VALUES]);
#define FIGURES(...) ((const uint8_t[SHARE_VALUES]){__VA_ARGS__})

uint64_t heap_total(const struct heap_analysis *analysis, unsigned figure);

/* Fills and sums a tree whose options are set. */
void heap_tree(const struct heap_analysis *analysis, struct calls *calls, struct tree *tree,
               unsigned figure);

/* Allocations that cost time more than memory, up to the moment. Each has blocks and bytes; growth
 * also has the most reallocs in a row. Free the shares. */
struct heap_churn {
    uint64_t allocations, short_life;
    struct shares short_lived, grown, cross_thread;
};
struct heap_churn heap_churn(const struct heap_analysis *analysis, struct calls *calls);

/* The stacks whose allocations failed: each has its largest request, and their number. */
struct shares heap_failures(const struct heap_analysis *analysis, struct calls *calls);

/* The processes that a signal has killed, the first to die first. Free `items`. */
struct death {
    const struct process *process;
    uint64_t time, peak_resident;
};
typedef VEC(struct death) heap_deaths_t;
bool heap_deaths(const struct heap_analysis *analysis, bool with_routine, heap_deaths_t *deaths);

/* A rank with its children, or a process that has no rank. */
struct rank_row {
    const struct process *process; /* its first */
    size_t number;                 /* in the order of the trace */
    uint64_t peak, live, peak_resident;
    struct amount allocated;
};

/* How unevenly they hold memory. Where there are ranks, a launcher or a shell is left out. */
struct spread {
    struct rank_row largest; /* its process is null if there is none */
    uint64_t most, mean;
    size_t count;
    bool is_of_ranks, is_of_peaks;
};

/* What all held at once is a lower bound, since resident memory is read now and then. */
struct resident_peaks {
    uint64_t at_once, sum, most;
    const struct process *largest; /* the one that had `most`; may be null */
    bool is_exceeded;    /* by the sum of what each process holds at its own mark or end */
    bool is_lower_bound; /* some process died unseen, so only its readings are known */
};

struct heap_summary {
    const char *command; /* of the first process */
    struct counts counts;
    uint64_t peak, peak_time, sum_of_peaks, short_life, first_double_free;
    struct amount sizes[CLASSES]; /* of all blocks that were allocated */
    uint64_t lifetimes[CLASSES];
    struct failure failed; /* all together; the origin and time are those of the first */
    struct failure failed_mappings;
    uint64_t peak_mapped; /* beside malloc's heap, and only if it is large */
    struct resident_peaks resident;
    struct holdings holdings;
    struct rank_row *ranks; /* the highest peak first; to be freed */
    size_t rank_count, process_count;
    struct spread of_peaks, of_live;
};

/* Free space takes sorting the blocks, after which their replay cannot go on. */
bool heap_summarize(const struct heap_analysis *analysis, bool with_free_space,
                    struct heap_summary *summary);

/* The sites where the largest holds more than the mean. Values: the excess, its bytes, the mean. */
struct shares heap_imbalance(const struct heap_analysis *analysis, struct calls *calls,
                             const struct spread *spread);

/* What each rank holds of each site at its own peak: by rank, and then the furthest above the mean
 * first. Free `items`. */
struct rank_site {
    size_t rank; /* a rank_row's `number` */
    const struct location *site;
    uint64_t bytes, mean;
};
typedef VEC(struct rank_site) rank_sites_t;
rank_sites_t heap_rank_sites(const struct heap_analysis *analysis, struct calls *calls,
                             const struct spread *of_peaks);

/* Every caller in any stack of these sites, once for each site. Free `items`. */
struct site_caller {
    size_t site; /* its place among the shares */
    const struct location *caller;
};
typedef VEC(struct site_caller) site_callers_t;
site_callers_t heap_site_callers(const struct heap_analysis *analysis, const struct shares *sites);

/* What matters most in a run. The summary has the figures that are not here. */
struct finding {
    enum {
        FINDING_PEAK,
        FINDING_CHURN,
        FINDING_LEAK,
        FINDING_FRAGMENTATION,
        FINDING_IMBALANCE,
        FINDING_DOUBLE_FREE
    } kind;
    uint64_t short_lived;
    struct amount left;          /* at the end; after a whole run, without what runtimes keep */
    struct amount kept;          /* that */
    const struct location *site; /* with the largest share, in millionths; may be null */
    uint64_t share;
    bool site_is_wrapper; /* see shares_likely_wrapper */
};
struct finding heap_finding(const struct heap_analysis *analysis, struct calls *calls,
                            const struct heap_summary *summary);

/* What was live at the moment and is never freed. The analysis need only be finished. */
struct heap_leaks {
    struct amount *by_stack_total; /* after the second step, only what is the program's */
    struct leak_owners owners;
    bool wants_stacks, wants_all_stacks; /* the next two; set them between the steps */
    struct shares stacks;                /* the program's, from its own frames: bytes and blocks */
    struct shares all_stacks;            /* the runtimes' too; a third value has their bytes */
    struct amount suppressed, by_owner[RUNTIMES];
    struct amount unnamed; /* among the program's; see leak_owners.h */
};

/* The second step needs no blocks, so a snapshot can be read in between. `find_held` gives the
 * blocks of an origin that suppressed ones lead to, and sets their rule; or gives null. */
typedef struct amount *find_held_fn(void *context, const struct origin *origin,
                                    struct suppression **rule);
void heap_leaks_find(const struct heap_analysis *analysis, struct calls *calls,
                     struct heap_leaks *leaks);
void heap_leaks_sum(const struct heap_analysis *analysis, struct heap_leaks *leaks,
                    struct suppressions *suppressions, find_held_fn *find_held, void *context);
void heap_leaks_free(struct heap_leaks *leaks);

/* Whether a trace shows that no more than a limit has leaked, and if not, why. */
struct leak_check {
    enum {
        CHECK_PASSED,
        CHECK_LEAKED,
        CHECK_INCOMPLETE,
        CHECK_RUNNING,
        CHECK_UNFINISHED,
        CHECK_GOES_ON,
        CHECK_LACKS_BLOCKS,
        CHECK_NOTHING_CHOSEN,
        CHECK_SAMPLED
    } verdict;
    uint64_t sample_interval, upper_bound;
};
struct leak_check heap_check_leaks(const struct heap_analysis *analysis, unsigned gaps,
                                   uint64_t bytes, uint64_t limit);

/* Class n is of the sizes above 2^(n-1), up to 2^n. */
struct heap_pages {
    struct size_class {
        struct amount live;
        uint64_t waste, pages;
    } sizes[CLASSES + 1]; /* the last is of all together */
    struct amount free_runs[CLASSES];
    uint64_t longest_run, pinned_bytes;
    uint64_t page_size; /* the largest of any process; each is counted in its own */
    bool has_other_page_sizes;
    bool is_partial;
    struct shares pins; /* pages, blocks and bytes; to be freed */
};
void heap_pages(const struct heap_analysis *analysis, struct calls *calls,
                struct heap_pages *pages);

/* Two moments or two runs. A zeroed one is empty. */
enum { DIFF_LIVE, DIFF_BLOCKS, DIFF_ALLOCATED, DIFF_CALLS, DIFF_AT_PEAK };

struct site_change {
    uint64_t values[2][SHARE_VALUES];         /* by side; zeros where a run lacks the site */
    const struct location *site, *moved_from; /* the second is null unless a rebuild moved it */
    struct origin origin;
    uint64_t size; /* of the change that ranks it */
};

struct heap_diff {
    struct diff_side {
        struct shares sites;
        struct heap_summary summary;
        struct phrase when;
    } sides[2];
    struct site_match match;
    VEC(struct site_change) changes;
};

/* Add both sides, then pair them. An analysis may be closed once it has been added. The value
 * `order` chooses the stack that stands for a site. */
void heap_diff_add(struct heap_diff *diff, enum side side, const struct heap_analysis *analysis,
                   struct calls *calls, unsigned order, bool has_two_runs);
void heap_diff_pair(struct heap_diff *diff, const struct trace_set *before,
                    const struct trace_set *after);

/* Puts the largest change of this value first, and gives the number of sites that have any. */
size_t heap_diff_rank(struct heap_diff *diff, unsigned value);
void heap_diff_free(struct heap_diff *diff);

/* The latest block to hold an address, in one process. These times are as in the trace. */
struct block_story {
    struct process *process;
    struct block block;
    struct block_event {
        int64_t time;
        uint32_t stack;
        const litl_thread_info_t *thread;
    } born, reallocated, freed;
    bool was_reallocated, is_freed;
    bool is_unseen; /* it was taken as freed when its address was handed out again */
    uint64_t moved_to, holders;
    const char *type;
};

/* Visits the moment itself. Returns 0 or reports a failure. Free `items`. */
typedef VEC(struct block_story) block_stories_t;
int heap_block_stories(struct heap_analysis *analysis, const struct moment *moment,
                       uint64_t address, block_stories_t *stories);

/* A class for each cell of a raster: its cell_state, or for one with a block, CELL_SPARSE plus the
 * number of its site or of its band of age. Free `cells` and `sites`. */
enum colouring { COLOUR_STATE, COLOUR_SITE, COLOUR_AGE, COLOUR_POINTERS };
enum { CELL_SITES = 8, CELL_AGES = 6 };

struct cell_classes {
    uint8_t *cells;
    struct shares sites; /* bytes and blocks of the largest; the next number is for all others */
    uint64_t age_band;
};
struct cell_classes heap_classify_cells(const struct heap_analysis *analysis, struct calls *calls,
                                        const struct layout *layout, const struct raster *raster,
                                        enum colouring colouring);

#endif
