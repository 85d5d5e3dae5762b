/* Matches the regions of two runs by name and tracer. */
#include "config.h"

#include "analysis/regions/changes.h"

static const struct region *find_namesake(const struct region_table *table,
                                          const struct region *region)
{
    return table_get(&table->by_name, region_key(region->name, region->tracer));
}

static struct region_side side_of(const struct region *region)
{
    return region ? (struct region_side){region->totals, region->exclusive.mean}
                  : (struct region_side){0};
}

static struct region_side outside_of(const struct region_profile *profile)
{
    struct region_side side = {0};

    VEC_FOR_EACH (rank, &profile->ranks) {
        uint64_t time = activities_sum(rank.time);

        VEC_FOR_EACH (part, &rank.regions[FROM_SPANS])
            time -= part.totals.exclusive;
        side.totals.inclusive = side.totals.exclusive += time;
        side.mean += rank.is_compared ? time : 0;
    }
    side.mean /= MAX(profile->compared_count, 1);
    return side;
}

static bool add_change(region_changes_t *changes, const struct region *region,
                       struct region_side older, struct region_side newer)
{
    return vec_push(
        changes, (struct region_change){region, older, newer, (int64_t)(newer.mean - older.mean)});
}

static int compare_changes(const void *a, const void *b)
{
    const struct region_change *first = a, *second = b;

    if (first->change != second->change)
        return COMPARE(second->change, first->change);
    return strcmp(first->region ? first->region->name : "",
                  second->region ? second->region->name : "");
}

bool changes_find(region_changes_t *changes, const struct region_profile *older,
                  const struct region_profile *newer, enum region_source source)
{
    const struct region_table *before = &older->tables[source], *after = &newer->tables[source];

    VEC_FOR_EACH (region, &after->list)
        if (!add_change(changes, region, side_of(find_namesake(before, region)), side_of(region)))
            return false;
    VEC_FOR_EACH (region, &before->list)
        if (!find_namesake(after, region) &&
            !add_change(changes, region, side_of(region), side_of(NULL)))
            return false;
    if (source == FROM_SPANS && changes->count &&
        !add_change(changes, NULL, outside_of(older), outside_of(newer)))
        return false;
    vec_sort(changes, compare_changes);
    return true;
}
