/* The flame graphs of a report: one tree of calls, and for each moment the bytes at its nodes.
 * Their size is bounded, whatever the trace. */
#ifndef UTILS_LITL_HEAP_FLAMES_H
#define UTILS_LITL_HEAP_FLAMES_H

#include "analysis/heap/tree.h"
#include "utils/litl_heap/view_sites.h"

struct flame_share {
    uint32_t node;
    uint64_t bytes; /* its own, and those of the children that are left out */
};

struct flame {
    const char *kind;
    uint64_t elapsed, bytes;
    size_t first, end; /* among the shares */
};

struct flame_name {
    const struct location *location;
    uint64_t width; /* of its widest frame in any graph, in millionths; 0 if it has none */
};

/* A zeroed one is empty. */
struct flames {
    struct tree tree;
    VEC(uint32_t) leaves; /* for each stack total; 0 until it is needed */
    VEC(struct flame_share) shares;
    VEC(struct flame) list;
    VEC(struct flame_name) names; /* for each location, until they are written */
};

/* Adds a stack total's bytes to the graph that is being made. */
void flames_count(struct flames *flames, struct calls *calls, size_t stack_total,
                  const struct origin *origin, uint64_t bytes);

/* Ends that graph, and keeps its largest nodes. */
void flames_keep(struct flames *flames, const char *kind, uint64_t elapsed, size_t max_nodes);

/* Writes "names", "nodes" and "flames", and frees them. */
void flames_close(struct flames *flames, struct view *view, const struct calls *calls,
                  size_t name_bytes);

/* Writes a user's text, cut to a length that suits a page. Returns the most that this can take. */
size_t page_put_text(struct view *view, const char *key, const char *text);

#endif
