/* Which memory outside the blocks holds them alive, and what it is called. */
#ifndef ANALYSIS_GRAPH_ROOTS_H
#define ANALYSIS_GRAPH_ROOTS_H

#include "analysis/graph/graph.h"
#include "read/stacks.h"

struct root_area {
    struct extent extent;
    enum source_of_name source;
    const struct module *module; /* of globals */
    uint64_t tid;
    uint32_t node; /* NO_NODE until it points at something */
};

struct roots {
    struct graph *graph;
    VEC(struct root_area) areas;    /* by address, without overlaps */
    VEC(struct root_area) segments; /* all of the modules', for finding vtables */
    struct ranges dead;             /* stacks, below their pointers */
    struct ranges supplied;         /* threads' stacks and storage that lie in blocks */
    const struct module *allocator, *loader;
    struct table globals; /* of nodes plus 1, by address */
    struct table vtables; /* of types plus 2, or 1 for none, by value */
};

void roots_open(struct roots *roots, struct graph *graph);
void roots_close(struct roots *roots);

/* Null if the address is in no root. */
struct root_area *roots_find(const struct roots *roots, uint64_t address);

/* The node of the root at this address in the area, made if need be. */
uint32_t roots_node(struct roots *roots, struct root_area *area, uint64_t address);

/* A new node; NO_NODE when out of memory, which roots_node passes on. */
uint32_t roots_add(struct graph *graph, enum source_of_name source, struct extent extent,
                   const char *format, ...) PRINTF_LIKE(4);

/* The class whose vtable this points into; NO_NODE if there is none. */
uint32_t roots_class_of(struct roots *roots, uint64_t value);

#endif
