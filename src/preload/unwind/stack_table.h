/* One thread's tables of return addresses and of stacks. What is new goes to the trace.
 *
 * A stack is a node: a site, and the node of its caller. Ids are unique in the process; a node's
 * number is its place in the thread's array, where STACK_NONE and STACK_CUT come first. */
#ifndef PRELOAD_UNWIND_STACK_TABLE_H
#define PRELOAD_UNWIND_STACK_TABLE_H

#include "preload/unwind/rule.h"

#pragma GCC visibility push(hidden)

struct site {
    uintptr_t address; /* 0 in an empty slot */
    struct rule rule;
    uint32_t id, module : 31;
    uint32_t is_ours : 1;            /* in a wrapper, which is no part of the program's stack */
    uint32_t last_parent, last_node; /* the node that it was last part of */
};

/* Most nodes have one callee, which was made just after them. Keeping that one here lets a path be
 * followed through neighbouring memory, and leaves the hash table only the branches. */
struct node {
    uint32_t id;
    uint32_t first_site, first_callee; /* the site is 0 if there is none */
};

struct branch {
    uint32_t parent, site;
    uint32_t callee; /* 0 in an empty slot */
};

struct id_block {
    uint32_t next, end;
};

/* A zeroed one is ready for intern_reset. */
struct intern {
    struct site *sites;
    struct node *nodes;
    struct branch *branches;
    size_t site_mask, node_room, branch_mask;
    size_t site_count, node_count, branch_count;
    struct id_block site_ids, node_ids;
    unsigned lane; /* the stack lane that it writes to */
};

/* Empties the tables. False when out of memory. */
bool intern_reset(struct intern *intern);

/* Forgets the sites whose module has changed. This moves sites, and so may intern_add_site. */
bool intern_refresh(struct intern *intern);

/* Says once that stacks are being lost. */
void intern_warn_of_no_memory(void);

/* These give null or 0 when out of memory or ids. The second takes and gives numbers. */
struct site *intern_add_site(struct intern *intern, struct checked_reader *reader,
                             uintptr_t address);
uint32_t intern_find_node(struct intern *intern, uint32_t parent, struct site *site);

ALWAYS_INLINE size_t intern_hash(uint64_t key)
{
    return (size_t)(key * 0x9e3779b97f4a7c15u >> 32);
}

/* Null if the address is new. */
ALWAYS_INLINE struct site *intern_known_site(const struct intern *intern, uintptr_t address)
{
    for (size_t at = intern_hash(address);; at++) {
        struct site *site = &intern->sites[at & intern->site_mask];

        if (likely(site->address == address))
            return site;
        if (!site->address)
            return NULL;
    }
}

ALWAYS_INLINE uint32_t intern_node(struct intern *intern, uint32_t parent, struct site *site)
{
    return likely(site->last_parent == parent) ? site->last_node
                                               : intern_find_node(intern, parent, site);
}

ALWAYS_INLINE uint32_t intern_id(const struct intern *intern, uint32_t node)
{
    return intern->nodes[node].id;
}

#pragma GCC visibility pop

#endif
