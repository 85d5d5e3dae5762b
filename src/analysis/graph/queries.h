/* What can be asked of a snapshot. Processes are summed by the names of types, which are the same
 * in all. Each call fills in a zeroed result, which must be freed even after a failure. */
#ifndef ANALYSIS_GRAPH_QUERIES_H
#define ANALYSIS_GRAPH_QUERIES_H

#include "analysis/graph/scan.h"
#include "analysis/graph/type_table.h"
#include "analysis/heap/site_match.h"
#include "analysis/heap/suppress.h"
#include "analysis/sites/shares.h"
#include "analysis/sites/tree.h"

/* Each enum names the values in the rows of the table below it. */
enum { TYPE_RETAINED, TYPE_BYTES, TYPE_BLOCKS, TYPE_DEPTH };
int snapshot_types(struct graph_scan *scan, struct type_table *table);

/* The types that point at the scan's type. */
enum { PARENT_POINTERS, PARENT_HOLDERS, PARENT_OWNED };
int snapshot_parents(struct graph_scan *scan, struct type_table *table);

/* Blocks that are named only by their site, by their nearest typed owner and that site. */
enum { UNTYPED_BYTES, UNTYPED_BLOCKS };
int snapshot_untyped(struct graph_scan *scan, struct type_table *table);

/* Words in pointer-free blocks, whose rows have an odd number, and fields where at most one word in
 * FIELD_RARITY looks like a pointer. Words from FIELDS_END on are taken together, as an array's. */
#define FIELD_RARITY 20
#define FIELDS_END 1024
enum { FIELD_RETAINED, FIELD_POINTERS, FIELD_WORDS, FIELD_INTERIOR, FIELD_OFFSET };
int snapshot_false_pointers(struct graph_scan *scan, struct type_table *table);

/* By type and owner. Add both sides. Finishing frees all but `table`, and fails as a scan does. */
enum { CHANGE_MAGNITUDE, CHANGE_BYTES, CHANGE_BLOCKS, BYTES_BEFORE, BYTES_AFTER };
struct snapshot_diff {
    bool has_two_runs; /* sites then go by their lines, since only one may have variables */
    struct type_table table, older;
    struct site_match match; /* types may be named by their call sites */
};
int snapshot_diff_add(struct graph_scan *scan, enum side side, struct snapshot_diff *diff);
int snapshot_diff_finish(const struct graph_scan *before, const struct graph_scan *after,
                         struct snapshot_diff *diff);

/* The scan's type, its owner, and so on. In all three trees, a run of one type is one level. */
struct owner_chains {
    struct tree tree;
    VEC(const struct tree_node *) ends; /* the heaviest first */
};
int snapshot_owner_chains(struct graph_scan *scan, size_t levels, struct owner_chains *chains);

/* What the scan's type holds, summed. */
int snapshot_held_tree(struct graph_scan *scan, size_t levels, struct tree *tree);

/* The dominator trees, not summed, with the blocks of one type under one holder taken together. */
int snapshot_retained_tree(struct graph_scan *scan, struct tree *tree);

struct path_step {
    uint64_t depth, address, size, retained;
    const struct location *type;
    size_t skipped;   /* the steps left out before it */
    struct edge next; /* its target is NO_NODE in the last step */
};
struct root_path {
    const struct process *process;
    uint64_t snapshot;
    enum reach reach;
    size_t first, end; /* its steps, from a root to the block */
};
struct root_paths {
    VEC(struct root_path) list;
    VEC(struct path_step) steps;
    size_t left_out;
};

/* To the blocks at this address. Unless `limit` is SIZE_MAX, long paths lose their middles too. */
int snapshot_paths(struct graph_scan *scan, uint64_t address, size_t limit,
                   struct root_paths *paths);

struct snapshot_stats {
    uint64_t roots, stacks, pointers, types, pause;
    struct amount blocks, unreferenced;
};
int snapshot_stats(struct graph_scan *scan, struct snapshot_stats *stats);

struct lost_blocks {
    struct amount totals[REACH_KINDS];
    struct shares stacks; /* the bytes and blocks that are not reachable; the bytes by reach */
    struct table held;    /* by origin, from snapshots at the exit */
};
int snapshot_lost(struct graph_scan *scan, struct suppressions *suppressions,
                  struct lost_blocks *lost);

/* For heap_leaks_sum: an origin's blocks that a suppressed block leads to, and its rule; or null.
 */
struct amount *lost_blocks_held(void *lost, const struct origin *origin, struct suppression **rule);
void lost_blocks_free(struct lost_blocks *lost);

#endif
