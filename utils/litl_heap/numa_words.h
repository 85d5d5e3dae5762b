/* Nodes, processes and findings of litl_heap numa, as parts of sentences and as JSON lists. */
#ifndef UTILS_LITL_HEAP_NUMA_WORDS_H
#define UTILS_LITL_HEAP_NUMA_WORDS_H

#include "analysis/numa/numa.h"
#include "output/table/view.h"

/* "node 1" or "nodes 0-3,6". */
struct phrase nodes_phrase(const struct nodes *nodes, node_set set);

/* "all on node 0", "evenly on nodes 0-7", "75% on node 0, 25% on 1" or "40/20/20/20% on nodes 0-3".
 * Empty if none is known. */
struct phrase spread_phrase(const struct nodes *nodes, const struct placed_bytes *bytes);

/* "rank 3", "ranks 0-15,32-47", or "pid 4711 (solver) and 2 more". */
struct phrase processes_phrase(const process_list_t *processes);

/* "bound to nodes 0-1", or "unbound, seen on node 1". */
struct phrase team_phrase(const struct nodes *nodes, const struct team *team);

/* JSON only. The second has an entry for each node, in the order of the first for ALL_NODES. */
void view_node_set(struct view *view, const char *key, const struct nodes *nodes, node_set set);
void view_by_node(struct view *view, const char *key, const struct nodes *nodes,
                  const uint64_t by_node[NODES_MAX]);

/* JSON only: `process_count`, and all of their `ranks` and `pids`. */
void view_processes(struct view *view, const process_list_t *processes);

/* As view_site and view_stack, also for static data, which has just a name. */
void view_placed_site(struct view *view, const struct location *site, const struct origin *origin);
void view_placed_stack(struct view *view, struct calls *calls, const struct origin *origin);

#endif
