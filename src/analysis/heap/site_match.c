/* Aligns the sites of each function in their order, as diff does lines. What two sites allocate
 * tells whether they are one. Sites that have no names, as when the older program has been
 * overwritten, are aligned likewise within their module. */
#include "config.h"

#include "analysis/heap/site_match.h"

#include "base/path.h"
#include "read/stacks.h"

#define CELLS_MAX ((size_t)1 << 22) /* of one alignment; past it, only equal sites pair */

/* Any pair in the right order counts for more than an unchanged line, which moved code also has. */
enum { SAME_PLACE = 1, SAME_CALLS = 1, IN_ORDER = 2, SAME_SIZE = 8 };

struct run_site {
    struct location *location, *partner;
    struct amount allocated;
    enum side side;
    uint64_t group, place;
};

struct run_sites {
    VEC(struct run_site *) list;
};

static bool check(struct site_match *match, bool has_memory)
{
    match->has_failed |= !has_memory;
    return has_memory;
}

void site_match_add(struct site_match *match, enum side side, struct location *site,
                    struct amount allocated)
{
    struct run_site *own = table_get(&match->sites[side], site->id);

    if (!own && (own = table_add(&match->sites[side], site->id, sizeof *own)))
        *own = (struct run_site){.location = site, .side = side};
    if (check(match, own))
        amount_add(&own->allocated, allocated);
}

/* Puts in `same`, by their paths, the modules whose very build both runs have. */
static void find_same_builds(struct site_match *match, struct table *same,
                             const struct trace_set *own, const struct trace_set *other)
{
    const struct trace_set *inputs[] = {other, own};
    struct table builds = {0};

    for (size_t pass = 0; pass < COUNT_OF(inputs); pass++)
        VEC_FOR_EACH (process, &inputs[pass]->processes)
            VEC_FOR_EACH (module, &process->modules) {
                uint64_t build = hash_string(0, module->build_id);

                if (!pass && *module->build_id)
                    check(match, table_put(&builds, build, same));
                else if (pass && table_get(&builds, build))
                    check(match, table_put(same, hash_string(0, module->path), same));
            }
    table_free(&builds, NULL);
}

/* 0 if nothing speaks for the pair. With as many sites on each side, their order does. */
static uint32_t score(const struct run_site *a, const struct run_site *b, bool is_balanced)
{
    bool has_same_calls = a->allocated.blocks == b->allocated.blocks;
    bool has_same_size = a->allocated.bytes / MAX(a->allocated.blocks, 1) ==
                         b->allocated.bytes / MAX(b->allocated.blocks, 1);
    bool has_same_place = a->location == b->location;

    if (!is_balanced && !has_same_size && !has_same_place &&
        !(has_same_calls && a->allocated.blocks > 1))
        return 0;
    return IN_ORDER + SAME_SIZE * has_same_size + SAME_CALLS * has_same_calls +
           SAME_PLACE * has_same_place;
}

static void pair(struct run_site *a, struct run_site *b)
{
    a->partner = b->location;
    b->partner = a->location;
}

static void align(struct site_match *match, struct run_site **old, size_t old_count,
                  struct run_site **new, size_t new_count)
{
    size_t width = new_count + 1;
    bool is_balanced = old_count == new_count;

    if (!old_count || !new_count || old_count > CELLS_MAX / width)
        return;
    /* The best score for the sites from these two on. */
    uint32_t *best = calloc((old_count + 1) * width, sizeof *best);
    if (!check(match, best))
        return;
    for (size_t i = old_count; i-- > 0;)
        for (size_t n = new_count; n-- > 0;) {
            uint32_t *at = &best[i * width + n];
            uint32_t paired = score(old[i], new[n], is_balanced && i == n) + at[width + 1];

            *at = MAX(paired, MAX(at[1], at[width]));
        }
    for (size_t i = 0, n = 0; i < old_count && n < new_count;) {
        const uint32_t *at = &best[i * width + n];
        uint32_t own = score(old[i], new[n], is_balanced && i == n);

        if (own && *at == own + at[width + 1])
            pair(old[i++], new[n++]);
        else if (*at == at[1])
            n++;
        else
            i++;
    }
    free(best);
}

static int compare_sites(const void *a, const void *b)
{
    const struct run_site *first = *(struct run_site *const *)a,
                          *second = *(struct run_site *const *)b;
    int order = larger_first(second->group, first->group);

    if (!order)
        order = larger_first(second->side, first->side);
    if (!order)
        order = larger_first(second->place, first->place);
    return order ? order : larger_first(second->location->id, first->location->id);
}

/* Frees the list. */
static void align_groups(struct site_match *match, struct run_sites *sites)
{
    struct run_site **list = sites->list.items;

    vec_sort(&sites->list, compare_sites);
    for (size_t first = 0, middle, end; first < sites->list.count; first = end) {
        for (end = middle = first;
             end < sites->list.count && list[end]->group == list[first]->group; end++)
            middle += list[end]->side == BEFORE;
        align(match, list + first, middle - first, list + middle, end - middle);
    }
    free(list);
}

static uint64_t file_key(const struct location *location, enum side side)
{
    return hash_string(0, location->file) + side;
}

static void align_functions(struct site_match *match, const struct run_sites *rebuilt)
{
    struct run_sites named = {0};
    struct table scripts = {0};

    VEC_FOR_EACH (site, &rebuilt->list)
        if (site->location->is_python)
            check(match, table_put(&scripts, file_key(site->location, site->side), site));
    VEC_FOR_EACH (site, &rebuilt->list) {
        const struct location *at = site->location;
        /* Many of Python's files share a name, so only one that has moved goes by that. */
        bool has_stayed = at->is_python && table_get(&scripts, file_key(at, !site->side));

        site->group = hash_string(hash_string(0, at->function),
                                  has_stayed ? at->file : location_brief_file(at));
        site->place = at->line;
        if (*at->function && *at->file)
            check(match, vec_push(&named.list, site));
    }
    align_groups(match, &named);
    table_free(&scripts, NULL);
}

/* What is left over in the modules that have nameless sites. A site with the same name in both runs
 * is no candidate. */
static void align_modules(struct site_match *match, const struct run_sites *rebuilt)
{
    struct run_sites rest = {0};
    struct table nameless = {0};

    VEC_FOR_EACH (site, &rebuilt->list) {
        site->group = hash_string(0, path_base(site->location->module));
        site->place = site->location->offset;
        if (!*site->location->function)
            check(match, table_put(&nameless, site->group, site));
    }
    VEC_FOR_EACH (site, &rebuilt->list) {
        const struct location *at = site->location;

        if (!site->partner && table_get(&nameless, site->group) &&
            !(*at->function && table_get(&match->sites[!site->side], at->id)))
            check(match, vec_push(&rest.list, site));
    }
    align_groups(match, &rest);
    table_free(&nameless, NULL);
}

void site_match_pair(struct site_match *match, const struct trace_set *before,
                     const struct trace_set *after)
{
    struct run_sites rebuilt = {0};
    struct table same = {0};

    find_same_builds(match, &same, before, after);
    find_same_builds(match, &same, after, before);
    for (enum side side = BEFORE; side <= AFTER && before != after; side++)
        for (size_t i = 0; i < match->sites[side].capacity; i++) {
            struct run_site *site = match->sites[side].slots[i].value;

            /* Nothing tells whether a script has been edited. */
            if (site && (site->location->is_python ||
                         (*site->location->module &&
                          !table_get(&same, hash_string(0, site->location->module)))))
                check(match, vec_push(&rebuilt.list, site));
        }
    align_functions(match, &rebuilt);
    align_modules(match, &rebuilt);
    for (size_t i = 0; i < match->sites[BEFORE].capacity; i++) {
        struct run_site *site = match->sites[BEFORE].slots[i].value;
        struct run_site *twin = site ? table_get(&match->sites[AFTER], site->location->id) : NULL;

        if (twin && !twin->partner && !site->partner)
            pair(site, twin);
    }
    free(rebuilt.list.items);
    table_free(&same, NULL);
}

struct location *site_match_partner(const struct site_match *match, enum side side,
                                    const struct location *site)
{
    const struct run_site *own = table_get(&match->sites[side], site->id);

    return own ? own->partner : NULL;
}

void site_match_free(struct site_match *match)
{
    table_free(&match->sites[BEFORE], free);
    table_free(&match->sites[AFTER], free);
}
