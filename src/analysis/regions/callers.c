/* Follows all paths towards the root together, a level at a time, so that it can leave out the
 * small branches without ever making them. */
#include "config.h"

#include "analysis/regions/callers.h"

struct climb {
    uint32_t leaf, callee; /* among the paths; the second is 0 at the start */
    uint32_t node;         /* among the callers */
};

static bool climb_once(path_nodes_t *callers, struct table *children, const struct path_node *paths,
                       struct climb *climb)
{
    const struct path_node *callee = &paths[climb->callee], *leaf = &paths[climb->leaf];
    uint32_t path = climb->callee ? callee->parent : climb->leaf;
    const struct path_node node = {paths[path].region, callee->site, .parent = climb->node};
    uint64_t key = path_key(node.parent, node.region, node.site);
    uintptr_t place = (uintptr_t)table_get(children, key);

    climb->callee = path;
    if (!node.region && !node.site)
        return true;
    if (!place && !(vec_push(callers, node) &&
                    table_put(children, key, (void *)(place = callers->count - 1))))
        return false;
    climb->node = (uint32_t)place;
    callers->items[place].totals.inclusive += leaf->totals.exclusive;
    callers->items[place].totals.calls += leaf->totals.calls;
    return true;
}

bool callers_find(path_nodes_t *callers, const path_nodes_t *paths, uint64_t smallest)
{
    struct climb *climbs = array_alloc(paths->count, sizeof *climbs);
    struct table children = {0};
    size_t count = 0;
    bool has_memory = climbs && (!paths->count || vec_push(callers, *paths->items));

    for (uint32_t i = 1; has_memory && i < paths->count; i++)
        if (paths->items[i].totals.exclusive || paths->items[i].totals.calls)
            climbs[count++].leaf = i;
    while (has_memory && count && callers->count < CALLERS_MAX) {
        size_t kept = 0;

        for (size_t i = 0; has_memory && i < count; i++)
            has_memory = climb_once(callers, &children, paths->items, &climbs[i]);
        for (size_t i = 0; i < count; i++)
            if (climbs[i].callee && callers->items[climbs[i].node].totals.inclusive >= smallest)
                climbs[kept++] = climbs[i];
        count = kept;
    }
    table_free(&children, NULL);
    free(climbs);
    return has_memory;
}
