/* Open-addressed tables in memory that the hooks do not see. */
#include "config.h"

#include "alloc/intern.h"
#include "base/pages.h"

#define FIRST_SLOTS 256
#define ID_BLOCK 64
#define NO_PARENT UINT32_MAX

/* Blocks keep threads off a shared counter, and one thread's ids close together. */
static uint32_t take_id(struct id_block *block, _Atomic uint64_t *last)
{
    if (block->next == block->end) {
        uint64_t first = atomic_fetch_add(last, ID_BLOCK) + STACK_CUT + 1;

        if (first + ID_BLOCK >= NO_PARENT)
            return 0;
        *block = (struct id_block){(uint32_t)first, (uint32_t)first + ID_BLOCK};
    }
    return block->next++;
}

static uint32_t module_of(uintptr_t address, const struct module **module)
{
    *module = modules_find(address - 1);
    return *module ? (*module)->id : 0;
}

static void *new_table(size_t size)
{
    void *table = alloc_pages(size);

#ifdef MADV_HUGEPAGE
    /* Lookups land anywhere in it, so large pages save both faults and TLB misses. */
    if (table)
        pages_prefer_huge(table, size);
#endif
    return table;
}

static struct site *empty_site(struct site *sites, size_t mask, uintptr_t address)
{
    size_t at = intern_hash(address);

    while (sites[at & mask].address)
        at++;
    return &sites[at & mask];
}

static bool is_stale(const struct site *site)
{
    const struct module *module;

    return module_of(site->address, &module) != site->module;
}

static bool rebuild_sites(struct intern *intern, size_t slots, bool drop_stale)
{
    struct site *old = intern->sites, *sites = new_table(slots * sizeof *sites);
    size_t old_slots = old ? intern->site_mask + 1 : 0, count = 0;

    if (!sites)
        return false;
    for (size_t i = 0; i < old_slots && intern->site_count; i++)
        if (old[i].address && !(drop_stale && is_stale(&old[i]))) {
            *empty_site(sites, slots - 1, old[i].address) = old[i];
            count++;
        }
    intern->sites = sites;
    intern->site_mask = slots - 1;
    intern->site_count = count;
    alloc_free_pages(old, old_slots * sizeof *old);
    return true;
}

static struct node *find_node(struct node *nodes, size_t mask, uint32_t parent, uint32_t site)
{
    for (size_t at = intern_hash((uint64_t)site << 24 ^ parent);; at++) {
        struct node *node = &nodes[at & mask];

        if (!node->id || (node->parent == parent && node->site == site))
            return node;
    }
}

static bool rebuild_nodes(struct intern *intern, size_t slots)
{
    struct node *old = intern->nodes, *nodes = new_table(slots * sizeof *nodes);
    size_t old_slots = old ? intern->node_mask + 1 : 0;

    if (!nodes)
        return false;
    for (size_t i = 0; i < old_slots && intern->node_count; i++)
        if (old[i].id)
            *find_node(nodes, slots - 1, old[i].parent, old[i].site) = old[i];
    intern->nodes = nodes;
    intern->node_mask = slots - 1;
    alloc_free_pages(old, old_slots * sizeof *old);
    return true;
}

/* Tables change size in a guard, so that no handler can leave one half moved by longjmp. */
static bool resize(struct intern *intern, size_t site_slots, size_t node_slots, bool drop_stale)
{
    struct guard guard;

    if (!recorder.guard_enter(&guard))
        return false;
    bool is_done = (!site_slots || rebuild_sites(intern, site_slots, drop_stale)) &&
                   (!node_slots || rebuild_nodes(intern, node_slots));
    recorder.guard_leave(&guard);
    return is_done;
}

bool intern_reset(struct intern *intern)
{
    intern->site_count = intern->node_count = 0;
    return resize(intern, FIRST_SLOTS, FIRST_SLOTS, false);
}

bool intern_refresh(struct intern *intern)
{
    for (size_t i = 0; i <= intern->site_mask; i++)
        if (intern->sites[i].address && is_stale(&intern->sites[i]))
            return resize(intern, intern->site_mask + 1, 0, true);
    return true;
}

struct site *intern_add_site(struct intern *intern, uintptr_t address)
{
    static _Atomic uint64_t last;
    const struct module *module;

    if (4 * intern->site_count > intern->site_mask &&
        !resize(intern, 2 * (intern->site_mask + 1), 0, false))
        return NULL;
    struct site made = {.id = take_id(&intern->site_ids, &last),
                        .module = module_of(address, &module),
                        .last_parent = NO_PARENT};
    if (!made.id || !recorder.put_stack_record(intern->lane, RECORD_SITE, made.id, made.module,
                                               address - (module ? module->bias : 0)))
        return NULL;
    if (CAN_UNWIND_CACHED)
        made.rule = cfi_rule(module ? module->unwind_table : NULL, address);
    if (made.rule.kind == RULE_NONE && intern_is_entry(address))
        made.rule.kind = RULE_ROOT;

    struct site *site = empty_site(intern->sites, intern->site_mask, address);
    intern->site_count++;
    *site = made;
    atomic_signal_fence(memory_order_seq_cst);
    site->address = address;
    return site;
}

uint32_t intern_find_node(struct intern *intern, uint32_t parent, struct site *site)
{
    static _Atomic uint64_t last;
    struct node *node = find_node(intern->nodes, intern->node_mask, parent, site->id);

    if (!node->id) {
        if (2 * intern->node_count > intern->node_mask) {
            if (!resize(intern, 0, 2 * (intern->node_mask + 1), false))
                return 0;
            node = find_node(intern->nodes, intern->node_mask, parent, site->id);
        }
        uint32_t id = take_id(&intern->node_ids, &last);
        if (!id ||
            !recorder.put_stack_record(intern->lane, RECORD_FRAME, id, id - parent, site->id))
            return 0;
        intern->node_count++;
        *node = (struct node){parent, site->id, 0};
        atomic_signal_fence(memory_order_seq_cst);
        node->id = id;
    }
    /* In this order, the pair is never wrong if a handler leaves by longjmp. */
    site->last_parent = NO_PARENT;
    atomic_signal_fence(memory_order_seq_cst);
    site->last_node = node->id;
    atomic_signal_fence(memory_order_seq_cst);
    site->last_parent = parent;
    return node->id;
}
