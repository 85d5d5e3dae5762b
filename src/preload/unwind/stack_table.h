/* One thread's tables of return addresses and of stacks. What is new goes to the trace.
 *
 * A stack is a node: a site, and the node of its caller. Ids are unique in the process; a node's
 * number is its group << GROUP_SHIFT and its place there. The first group has only STACK_NONE and
 * STACK_CUT. */
#ifndef PRELOAD_UNWIND_STACK_TABLE_H
#define PRELOAD_UNWIND_STACK_TABLE_H

#include "preload/unwind/rule.h"

#pragma GCC visibility push(hidden)

struct site {
    uintptr_t address; /* 0 in an empty slot */
    struct rule rule;
    uint32_t id, module : 28;
    uint32_t is_python : 1;    /* in the interpreter */
    uint32_t is_loop : 1;      /* see python_is_in_loop */
    uint32_t is_forgotten : 1; /* by the trace, which needs it again before any frame with it */
    uint32_t is_ours : 1;      /* in a wrapper, which is no part of the program's stack */
    uint32_t last_parent, last_node; /* the branch that it was last part of */
};

/* Most nodes have one callee, which was made just after them. So a node is one word: the site of
 * the next node if that is its callee, or else NODE_ENDS_PATH and a note. A path is then followed
 * through neighbouring memory. Any other callee is a branch, and the first few of those lie beside
 * their group of nodes, since a lookup in the hash table always misses the cache. */
#define GROUP_NODES 15
#define GROUP_BRANCHES 8
#define GROUP_SHIFT 4
#define NODE_ENDS_PATH 0x80000000u

struct node_group {
    uint32_t nodes[GROUP_NODES];
    uint32_t first_id;                    /* the others follow on */
    uint32_t branch_keys[GROUP_BRANCHES]; /* a site << GROUP_SHIFT and a node's place; 0 if empty */
    uint32_t branch_callees[GROUP_BRANCHES];
};

/* The note of a node that has had none, and of one that has no room for it. */
enum { NOTE_NEW, NOTE_LOST };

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
    struct node_group *groups;
    struct branch *branches;
    size_t site_mask, group_room, branch_mask;
    size_t site_count, next_node, branch_count;
    struct id_block site_ids, node_ids;
    unsigned lane;       /* the stack lane that it writes to */
    bool has_met_python; /* it has had a site in the interpreter; this never changes back */
};

/* Empties the tables. False when out of memory. */
bool intern_reset(struct intern *intern);

/* Empties them but for the sites, which keep their ids and rules. */
bool intern_forget_stacks(struct intern *intern);

#define NO_PARENT UINT32_MAX

ALWAYS_INLINE void intern_forget_site(struct site *site)
{
    site->is_forgotten = true;
    site->last_parent = NO_PARENT;
}

/* For a site that is kept elsewhere. 0 if none is left. */
uint32_t intern_take_site_id(struct intern *intern);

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

/* The known one, or else as intern_add_site. */
ALWAYS_INLINE struct site *intern_site(struct intern *intern, struct checked_reader *reader,
                                       uintptr_t address)
{
    struct site *site = intern_known_site(intern, address);

    return likely(site) ? site : intern_add_site(intern, reader, address);
}

/* A walk waits for each frame's site before it can find the next. This asks at once for those of
 * all the words that look like return addresses, up to INTERN_PREFETCH_WORDS of them. */
#define INTERN_PREFETCH_WORDS 64
void intern_prefetch_sites(const struct intern *intern, const uintptr_t *words, size_t count);

/* A small table stays in the cache. */
ALWAYS_INLINE bool intern_wants_prefetch(const struct intern *intern)
{
    return intern->site_count > 1024;
}

ALWAYS_INLINE struct node_group *intern_group(const struct intern *intern, uint32_t node)
{
    return &intern->groups[node >> GROUP_SHIFT];
}

ALWAYS_INLINE uint32_t intern_place(uint32_t node)
{
    return node % (1 << GROUP_SHIFT);
}

ALWAYS_INLINE uint32_t *intern_word(const struct intern *intern, uint32_t node)
{
    return &intern_group(intern, node)->nodes[intern_place(node)];
}

ALWAYS_INLINE uint32_t intern_node_after(uint32_t node)
{
    return node + 1 + (intern_place(node) == GROUP_NODES - 1);
}

ALWAYS_INLINE void intern_prefetch_node(const struct intern *intern, uint32_t node)
{
    __builtin_prefetch(intern_group(intern, node)->nodes);
    __builtin_prefetch(intern_group(intern, node)->branch_keys);
}

ALWAYS_INLINE uint32_t intern_node(struct intern *intern, uint32_t parent, struct site *site)
{
    if (site->last_parent == parent)
        return site->last_node;
    return *intern_word(intern, parent) == site->id ? intern_node_after(parent)
                                                    : intern_find_node(intern, parent, site);
}

ALWAYS_INLINE uint32_t intern_id(const struct intern *intern, uint32_t node)
{
    return intern_group(intern, node)->first_id + intern_place(node);
}

/* A node keeps a note for the caller while it has room, as the top of a stack mostly does. */
ALWAYS_INLINE uint16_t intern_note(const struct intern *intern, uint32_t node)
{
    uint32_t word = *intern_word(intern, node);

    return word & NODE_ENDS_PATH ? (uint16_t)word : NOTE_LOST;
}

ALWAYS_INLINE void intern_set_note(struct intern *intern, uint32_t node, uint16_t note)
{
    if (*intern_word(intern, node) & NODE_ENDS_PATH)
        *intern_word(intern, node) = NODE_ENDS_PATH | note;
}

#pragma GCC visibility pop

#endif
