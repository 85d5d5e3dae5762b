/* Open-addressed tables and an array of nodes, in memory that the hooks do not see. */
#include "config.h"

#include "base/pages.h"
#include "preload/unwind/frame_ids.h"
#include "preload/unwind/python.h"
#include "preload/unwind/stack_table.h"

#define FIRST_SLOTS 256
#define HUGE_PAGE (2 << 20)
#define FIRST_GROUPS (4096 / sizeof(struct node_group))

_Static_assert(ID_BLOCK % GROUP_NODES == 0, "a block has whole groups");

/* For each class of addresses, whether a site has been seen in it. */
static _Atomic uint8_t has_code[256];

static _Atomic uint8_t *code_class(uintptr_t address)
{
    return &has_code[(uint8_t)(address >> 22)];
}

static uint32_t take_site_ids(void)
{
    static _Atomic uint64_t last;
    uint64_t first = atomic_fetch_add(&last, ID_BLOCK) + STACK_CUT + 1;

    return first + ID_BLOCK < UINT32_MAX >> GROUP_SHIFT ? (uint32_t)first : 0;
}

/* Gives the first of `count` ids, or 0. Blocks keep threads off a shared counter, and
 * one thread's ids close together. */
static uint32_t take_ids(struct id_block *block, uint32_t count, uint32_t (*take_block)(void))
{
    if (block->next >= block->end) {
        uint32_t first = take_block();

        if (!first)
            return 0;
        block->end = 0;
        atomic_signal_fence(memory_order_seq_cst);
        /* If a handler leaves by longjmp in between, the block is empty, and not endless. */
        block->next = first;
        atomic_signal_fence(memory_order_seq_cst);
        block->end = first + ID_BLOCK;
    }
    return (block->next += count) - count;
}

uint32_t intern_take_site_id(struct intern *intern)
{
    return take_ids(&intern->site_ids, 1, take_site_ids);
}

static uint32_t module_of(uintptr_t address, const struct module **module)
{
    *module = modules_find(address - 1);
    return *module ? (*module)->id : 0;
}

/* Lookups land anywhere in it. One that comes before the first store to a page would make that
 * page fault twice, and large pages save both faults and TLB misses. */
static void *new_table(size_t size)
{
    char *table = runtime_pages(size);

    if (table && size >= HUGE_PAGE)
        pages_prefer_huge(table, size);
    for (size_t at = 0; table && at < size; at += 4096)
        *(volatile char *)&table[at] = 0;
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

static bool move_sites(struct intern *intern, size_t slots, bool drop_stale)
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
    runtime_free_pages(old, old_slots * sizeof *old);
    return true;
}

static bool rebuild_sites(struct intern *intern, size_t slots)
{
    return move_sites(intern, slots, false);
}

static bool drop_stale_sites(struct intern *intern, size_t slots)
{
    return move_sites(intern, slots, true);
}

static struct branch *find_branch(struct branch *branches, size_t mask, uint32_t parent,
                                  uint32_t site)
{
    for (size_t at = intern_hash((uint64_t)site << 24 ^ parent);; at++) {
        struct branch *branch = &branches[at & mask];

        if (!branch->callee || (branch->parent == parent && branch->site == site))
            return branch;
    }
}

static bool rebuild_branches(struct intern *intern, size_t slots)
{
    struct branch *old = intern->branches, *branches = new_table(slots * sizeof *branches);
    size_t old_slots = old ? intern->branch_mask + 1 : 0;

    if (!branches)
        return false;
    for (size_t i = 0; i < old_slots && intern->branch_count; i++)
        if (old[i].callee)
            *find_branch(branches, slots - 1, old[i].parent, old[i].site) = old[i];
    intern->branches = branches;
    intern->branch_mask = slots - 1;
    runtime_free_pages(old, old_slots * sizeof *old);
    return true;
}

static bool resize_groups(struct intern *intern, size_t room)
{
    struct node_group *groups = runtime_resize_pages(
        intern->groups, intern->group_room * sizeof *groups, room * sizeof *groups);

    if (!groups)
        return false;
    intern->groups = groups;
    intern->group_room = room;
    return true;
}

void intern_warn_of_no_memory(void)
{
    static atomic_bool given;
    struct guard guard;

    if (given || !recorder.guard_enter(&guard))
        return;
    recorder.warn_once(&given, "out of memory for call stacks: some are cut short or missing");
    recorder.guard_leave(&guard);
}

/* Tables change size in a guard, so that no handler can leave one half moved by longjmp. */
static bool resize(struct intern *intern, bool (*how)(struct intern *, size_t), size_t slots)
{
    struct guard guard;

    if (!recorder.guard_enter(&guard))
        return false;
    bool is_done = how(intern, slots);
    recorder.guard_leave(&guard);
    if (!is_done)
        intern_warn_of_no_memory();
    return is_done;
}

static bool empty_nodes(struct intern *intern, size_t slots)
{
    intern->branch_count = 0;
    intern->node_ids.end = 0; /* ids may have gone round */
    if (!rebuild_branches(intern, slots) || !resize_groups(intern, FIRST_GROUPS))
        return false;
    *intern->groups =
        (struct node_group){.nodes = {NODE_ENDS_PATH, NODE_ENDS_PATH}, .first_id = STACK_NONE};
    intern->next_node = 1 << GROUP_SHIFT;
    return true;
}

static bool start_over(struct intern *intern, size_t slots)
{
    intern->site_count = 0;
    return rebuild_sites(intern, slots) && empty_nodes(intern, slots);
}

bool intern_forget_stacks(struct intern *intern)
{
    for (size_t i = 0; i <= intern->site_mask; i++)
        intern_forget_site(&intern->sites[i]);
    return resize(intern, empty_nodes, FIRST_SLOTS);
}

bool intern_reset(struct intern *intern)
{
    return resize(intern, start_over, FIRST_SLOTS);
}

bool intern_refresh(struct intern *intern)
{
    for (size_t i = 0; i <= intern->site_mask; i++)
        if (intern->sites[i].address && is_stale(&intern->sites[i]))
            return resize(intern, drop_stale_sites, intern->site_mask + 1);
    return true;
}

static bool define_site(const struct intern *intern, uint32_t id, uintptr_t address,
                        const struct module *module)
{
    return recorder.put_stack_record(intern->lane, RECORD_SITE, id, module ? module->id : 0,
                                     address - (module ? module->bias : 0));
}

struct site *intern_add_site(struct intern *intern, struct checked_reader *reader,
                             uintptr_t address)
{
    const struct module *module;

    if (4 * intern->site_count > intern->site_mask &&
        !resize(intern, rebuild_sites, 2 * (intern->site_mask + 1)))
        return NULL;
    struct site made = {.id = intern_take_site_id(intern),
                        .module = module_of(address, &module),
                        .last_parent = NO_PARENT};
    if (!made.id || !define_site(intern, made.id, address, module))
        return NULL;
    if (!atomic_load_explicit(code_class(address), memory_order_relaxed))
        *code_class(address) = true;
    made.is_ours = module && module->is_ours;
    if ((made.is_python = runtime.options.python_frames && python_owns(module, address))) {
        made.is_loop = python_is_in_loop(reader, address);
        intern->has_met_python = true;
    }
    if (CAN_UNWIND_CACHED)
        made.rule = rule_find(reader, module, address);

    struct site *site = empty_site(intern->sites, intern->site_mask, address);
    intern->site_count++;
    *site = made;
    atomic_signal_fence(memory_order_seq_cst);
    site->address = address;
    return site;
}

void intern_prefetch_sites(const struct intern *intern, const uintptr_t *words, size_t count)
{
    uintptr_t found[INTERN_PREFETCH_WORDS];
    size_t found_count = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        found[found_count] = plain_return_address(words[i]);
        found_count += atomic_load_explicit(code_class(words[i]), memory_order_relaxed);
    }
    for (size_t i = 0; i < found_count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a class counts for 0 or 1 */
        __builtin_prefetch(&intern->sites[intern_hash(found[i]) & intern->site_mask]);
}

static bool start_group(struct intern *intern, uint32_t node)
{
    if (node >= NO_PARENT - 2 * ID_BLOCK ||
        (node >> GROUP_SHIFT == intern->group_room &&
         !resize(intern, resize_groups, 2 * intern->group_room)))
        return false;
    uint32_t first_id = take_ids(&intern->node_ids, GROUP_NODES, frame_ids_take);
    *intern_group(intern, node) = (struct node_group){.first_id = first_id};
    return first_id;
}

static uint32_t add_node(struct intern *intern, uint32_t parent, uint32_t site)
{
    uint32_t node = (uint32_t)intern->next_node;

    if (!intern_place(node) && !start_group(intern, node))
        return 0;
    uint32_t id = intern_id(intern, node);
    *intern_word(intern, node) = NODE_ENDS_PATH | NOTE_NEW;
    /* The id is used up first: a handler that leaves by longjmp must not get it defined twice. */
    atomic_signal_fence(memory_order_seq_cst);
    intern->next_node = intern_node_after(node);
    if (recorder.put_stack_record(intern->lane, RECORD_FRAME, id, id - intern_id(intern, parent),
                                  site))
        return node;
    /* Nothing was defined. The first node of a group would take new ids for it each time. */
    if (intern_place(node))
        intern->next_node = node;
    return 0;
}

static uint32_t take_hashed_branch(struct intern *intern, uint32_t parent, uint32_t site)
{
    if (2 * intern->branch_count > intern->branch_mask &&
        !resize(intern, rebuild_branches, 2 * (intern->branch_mask + 1)))
        return 0;
    struct branch *branch = find_branch(intern->branches, intern->branch_mask, parent, site);
    uint32_t node = branch->callee;

    if (!node && (node = add_node(intern, parent, site))) {
        intern->branch_count++;
        *branch = (struct branch){parent, site, 0};
        atomic_signal_fence(memory_order_seq_cst);
        branch->callee = node;
    }
    return node;
}

static uint32_t take_branch(struct intern *intern, uint32_t parent, uint32_t site)
{
    struct node_group *group = intern_group(intern, parent);
    uint32_t key = site << GROUP_SHIFT | intern_place(parent), node = 0, count = 0;

    for (size_t i = 0; i < GROUP_BRANCHES; i++) {
        node |= group->branch_callees[i] & -(uint32_t)(group->branch_keys[i] == key);
        count += group->branch_keys[i] != 0;
    }
    if (node)
        return node;
    if (count == GROUP_BRANCHES)
        return take_hashed_branch(intern, parent, site);
    if ((node = add_node(intern, parent, site))) {
        group = intern_group(intern, parent); /* it may have moved */
        group->branch_callees[count] = node;
        atomic_signal_fence(memory_order_seq_cst);
        group->branch_keys[count] = key;
    }
    return node;
}

/* Here and above, the stores are in an order that is never wrong if a handler leaves by longjmp. */
uint32_t intern_find_node(struct intern *intern, uint32_t parent, struct site *site)
{
    if (unlikely(site->is_ours) && parent)
        return parent;
    if (unlikely(site->is_forgotten)) {
        if (!define_site(intern, site->id, site->address, modules_find(site->address - 1)))
            return 0;
        site->is_forgotten = false;
    }
    uint32_t node;

    /* The newest node has no callee yet. */
    if (intern_node_after(parent) == intern->next_node) {
        if ((node = add_node(intern, parent, site->id)))
            *intern_word(intern, parent) = site->id;
        return node;
    }
    if (!(node = take_branch(intern, parent, site->id)))
        return 0;
    intern_prefetch_node(intern, node);
    site->last_parent = NO_PARENT;
    atomic_signal_fence(memory_order_seq_cst);
    site->last_node = node;
    atomic_signal_fence(memory_order_seq_cst);
    site->last_parent = parent;
    return node;
}
