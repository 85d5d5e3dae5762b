/* Adds runs of resident pages, and joins them to make room. */
#include "config.h"

#include "preload/pages/runs.h"

#define FIRST_GRAIN 8
#define GRAIN_ACROSS_SIZES 4096                   /* of pages, huge and not */
#define GRAIN_ACROSS_MAPPINGS ((uint64_t)1 << 53) /* more than any address space has */

static void join(struct resident_run *to, const struct resident_run *next)
{
    if (next->resident > to->resident)
        to->is_huge = next->is_huge;
    to->count = next->first + next->count - to->first;
    to->resident += next->resident;
    to->doubtful += next->doubtful;
}

static bool continues(const struct resident_run *last, const struct resident_run *next)
{
    return !next->is_first && last->first + last->count == next->first &&
           last->is_huge == next->is_huge && last->resident == last->count &&
           next->resident == next->count && !last->doubtful == !next->doubtful;
}

static bool may_join(const struct resident_run *last, const struct resident_run *next,
                     uint64_t grain, bool crosses_mappings)
{
    return next->first + next->count - last->first <= grain &&
           (!next->is_first || crosses_mappings) &&
           (last->is_huge == next->is_huge || grain >= GRAIN_ACROSS_SIZES);
}

static void join_all(struct run_list *runs, uint64_t grain, bool crosses_mappings)
{
    size_t kept = 1;

    for (size_t i = 1; i < runs->count; i++)
        if (may_join(&runs->items[kept - 1], &runs->items[i], grain, crosses_mappings))
            join(&runs->items[kept - 1], &runs->items[i]);
        else
            runs->items[kept++] = runs->items[i];
    runs->count = kept;
}

/* The first run of each mapping stays, unless those alone take half of the room. */
static void make_room(struct run_list *runs)
{
    size_t mappings = 0;

    for (size_t i = 0; i < runs->count; i++)
        mappings += runs->items[i].is_first;
    while (runs->count > runs->room / 4 * 3 && runs->grain < GRAIN_ACROSS_MAPPINGS) {
        runs->grain = MAX(2 * runs->grain, FIRST_GRAIN);
        join_all(runs, runs->grain, mappings > runs->room / 2);
    }
    if (runs->count == runs->room)
        join_all(runs, UINT64_MAX, true);
}

void runs_open_mapping(struct run_list *runs)
{
    runs->is_opening = true;
}

void runs_add(struct run_list *runs, struct resident_run run)
{
    struct resident_run *last = runs->items + runs->count - (runs->count > 0);

    if (!run.resident || (runs->count && run.first < last->first + last->count))
        return;
    run.is_first = runs->is_opening;
    runs->is_opening = false;
    if (runs->count && (continues(last, &run) || may_join(last, &run, runs->grain, false))) {
        join(last, &run);
        return;
    }
    if (runs->count == runs->room)
        make_room(runs);
    runs->items[runs->count++] = run;
}

uint64_t runs_share(uint64_t amount, uint64_t part, uint64_t whole)
{
    if (part >= whole || amount >= whole)
        return part >= whole ? amount : part;
    return MIN((uint64_t)((double)amount * ((double)part / (double)whole)), amount);
}

void runs_settle(struct run_list *runs, uint64_t first, uint64_t resident)
{
    struct resident_run *end = runs->items + runs->count, *kept = end;
    uint64_t found = 0, doubtful = 0, passed = 0, taken = 0;

    while (kept > runs->items && kept[-1].first >= first) {
        found += (--kept)->resident;
        doubtful += kept->doubtful;
    }
    uint64_t excess = MIN(found - MIN(resident, found), doubtful);
    for (struct resident_run *run = kept; run < end; run++) {
        uint64_t due = runs_share(excess, passed += run->doubtful, doubtful) - taken;
        uint64_t part = MIN(due, run->doubtful);

        run->resident -= part;
        run->doubtful = 0;
        taken += part;
        if (run->resident)
            *kept++ = *run;
    }
    runs->count = (size_t)(kept - runs->items);
}

uint64_t runs_total(const struct run_list *runs)
{
    uint64_t total = 0;

    for (size_t i = 0; i < runs->count; i++)
        total += runs->items[i].resident;
    return total;
}
