/* Judges where each site's bytes lie against where the threads worked. A trace has no accesses, so
 * whatever a sound program could explain counts as sound. */
#include "config.h"

#include "analysis/numa/placement.h"

static bool matters(const struct placement *placement, uint64_t bytes)
{
    return bytes >= SMALLEST_FINDING && bytes >= placement->total.resident / 20;
}

/* A block that is born after a parallel phase has nothing to do with that phase's threads. */
static struct team team_of(const struct placement *placement, const struct site_placement *site,
                           const struct thread_work *work)
{
    if (site->bytes.resident < LARGE_BLOCK)
        return placement->team;
    double birth = site->births / (double)site->bytes.resident;
    return thread_work_team(work, (int64_t)MAX(MIN(birth, 9e18), -9e18));
}

static unsigned only_node_of(const uint64_t by_node[NODES_MAX])
{
    unsigned node = node_with_most(by_node, ALL_NODES);

    return node != NO_NODE && by_node[node] >= LARGE_BLOCK &&
                   by_node[node] >= nodes_sum(by_node, ALL_NODES) / 10 * 9
               ? node
               : NO_NODE;
}

/* Whether another working node has a like amount to itself, as when each thread has its own array
 * from its own line. That must also match the smaller sites here, or one would excuse them all. */
static bool has_counterpart(const struct placement *placement, const struct site_placement *site)
{
    unsigned node = site->only_node;
    uint64_t sums[NODES_MAX] = {0};

    for (size_t i = 0; i < placement->sites.count; i++) {
        const struct site_placement *other = &placement->sites.items[i];
        unsigned its = other->only_node;

        if (its != NO_NODE && (its != node || other->lumped[its] <= site->lumped[node]))
            sums[its] += other->lumped[its];
    }
    unsigned rival = node_with_most(sums, site->team.nodes & ~node_bit(node));
    return rival != NO_NODE && sums[rival] >= sums[node] / 2;
}

static bool is_private(const struct placement *placement, const struct site_placement *site)
{
    return site->lumped_by_owners > site->bytes.resident / 2 ||
           (site->only_node != NO_NODE && has_counterpart(placement, site));
}

static bool find_first_touch(struct site_placement *site)
{
    const struct team *team = &site->team;
    unsigned node = site->only_node;
    uint64_t threads = nodes_sum(team->by_node, ALL_NODES);

    if (!site->is_shared || !node_set_has_several(team->nodes) || node == NO_NODE ||
        site->lumped_by_owners > site->lumped[node] / 2 || 4 * team->by_node[node] > 3 * threads)
        return false;
    site->misplaced = site->lumped[node];
    site->misplaced_on = node_bit(node);
    site->thread_nodes = team->nodes;
    return true;
}

/* A site's own team may lack threads that worked only briefly, so the process's counts too. Nothing
 * is local to a node without processors, such as one of HBM, so what lies there was put there. */
static bool find_other_node(const struct placement *placement, struct site_placement *site,
                            const struct machine *machine)
{
    node_set allowed = site->team.allowed | placement->team.allowed;
    node_set away = machine->nodes & ~allowed;
    uint64_t bytes = nodes_sum(site->chosen, away);

    if (!allowed || site->team.has_unknown_binding || placement->team.has_unknown_binding ||
        bytes < LARGE_BLOCK || bytes < site->bytes.resident / 4 ||
        site->lumped_by_owners > site->bytes.resident / 2)
        return false;
    site->misplaced = bytes;
    site->thread_nodes = allowed;
    for (unsigned node = 0; node < NODES_MAX; node++)
        if (site->chosen[node] >= bytes / NODES_MAX)
            site->misplaced_on |= node_bit(node) & away;
    return true;
}

/* What the nodes have beyond their threads' shares. */
static uint64_t excess_bytes(const uint64_t by_node[NODES_MAX], const struct team *team)
{
    uint64_t threads = nodes_sum(team->by_node, ALL_NODES), excess = 0;
    double known = (double)nodes_sum(by_node, ALL_NODES);

    for (unsigned node = 0; threads && node < NODES_MAX; node++) {
        double share = known * (double)team->by_node[node] / (double)threads;

        if (share < (double)by_node[node])
            excess += by_node[node] - MIN(by_node[node], (uint64_t)share);
    }
    return excess;
}

/* Where it is not known who shares a site, only the bytes on nodes without a working thread count.
 */
static uint64_t remote_bytes(const struct placement *placement, const struct site_placement *site)
{
    const uint64_t *by_node = site->bytes.by_node;
    node_set working = site->team.nodes | placement->team.nodes;
    uint64_t excess = excess_bytes(by_node, &site->team);

    if (site->fault == FAULT_FIRST_TOUCH)
        return excess;
    if (site->is_shared && site->team.nodes)
        return MIN(excess, excess_bytes(by_node, &placement->team));
    uint64_t away = working ? nodes_sum(by_node, ~working) : 0;
    return away - MIN(away, site->lumped_by_owners);
}

/* A program may have a hundred arrays, of which none matters alone. */
static void drop_small_faults(struct placement *placement)
{
    uint64_t small[FAULT_UNBOUND] = {0};

    for (size_t i = 0; i < placement->sites.count; i++) {
        const struct site_placement *site = &placement->sites.items[i];

        small[site->fault] += matters(placement, site->misplaced) ? 0 : site->misplaced;
    }
    for (size_t i = 0; i < placement->sites.count; i++) {
        struct site_placement *site = &placement->sites.items[i];

        if (!matters(placement, site->misplaced) && !matters(placement, small[site->fault]))
            site->fault = FAULT_NONE;
    }
}

void placement_judge(struct placement *placement, const struct thread_work *work,
                     const struct machine *machine)
{
    struct site_placement *sites = placement->sites.items;

    placement->team = thread_work_team(work, INT64_MIN);
    for (size_t i = 0; i < placement->sites.count; i++) {
        placed_bytes_add(&placement->total, &sites[i].bytes);
        sites[i].only_node = only_node_of(sites[i].lumped);
    }
    for (size_t i = 0; i < placement->sites.count; i++) {
        struct site_placement *site = &sites[i];

        site->team = team_of(placement, site, work);
        site->is_shared = site->bytes.resident >= LARGE_BLOCK &&
                          placed_bytes_are_known(&site->bytes) && !is_private(placement, site);
        if (machine && find_other_node(placement, site, machine))
            site->fault = FAULT_OTHER_NODE;
        else if (find_first_touch(site))
            site->fault = FAULT_FIRST_TOUCH;
    }
    drop_small_faults(placement);
    for (size_t i = 0; i < placement->sites.count; i++) {
        sites[i].bytes.remote = remote_bytes(placement, &sites[i]);
        placement->total.remote += sites[i].bytes.remote;
    }
}
