/* litl_profile flat: a row for each region, and for each sampled function. */
#include "config.h"

#include "utils/litl_profile/flat.h"

struct region_row {
    const struct region *region;
    uint64_t key;
};
typedef VEC(struct region_row) region_list_t;

static uint64_t rank_by(const struct region *region, enum region_order order)
{
    const struct region_totals *totals = &region->totals;

    return (uint64_t[]){totals->exclusive, totals->inclusive, totals->calls,
                        totals->allocated}[order];
}

static int compare_rows(const void *a, const void *b)
{
    const struct region_row *rows[] = {a, b};
    const struct region *first = rows[0]->region, *second = rows[1]->region;
    int result = larger_first(rows[0]->key, rows[1]->key);

    if (!result)
        result = larger_first(first->totals.inclusive, second->totals.inclusive);
    if (!result)
        result = strcmp(first->name, second->name);
    return result ? result : COMPARE(first->tracer, second->tracer);
}

static region_list_t sort_rows(struct profile_query *query, const struct region_table *table)
{
    region_list_t list = {0};

    VEC_FOR_EACH (region, &table->list)
        if (profile_shows(query, region))
            must_push(&list, (struct region_row){region, rank_by(region, query->order)});
    vec_sort(&list, compare_rows);
    return list;
}

uint64_t flat_total(const struct region_profile *profile, enum region_source source)
{
    uint64_t total = 0;

    if (source == FROM_SPANS)
        return activities_sum(profile->time);
    VEC_FOR_EACH (region, &profile->tables[source].list)
        total += region->totals.exclusive;
    return total;
}

void flat_describe_run(struct view *view, const struct region_profile *profile)
{
    uint64_t length = regions_run_time(profile);
    uint64_t threads = profile->counts.threads, ranks = profile->compared_count;
    bool has_ranks = ranks && profile->ranks.items->process->info.rank >= 0;

    view_number(view, "run_ns", UNIT_TIME, length);
    view_number(view, "rank_count", UNIT_COUNT, ranks);
    view_number(view, "thread_count", UNIT_COUNT, threads);
    view_number(view, "thread_ns", UNIT_TIME, flat_total(profile, FROM_SPANS));
    view_number(view, "cpu_ns", UNIT_TIME, flat_total(profile, FROM_SAMPLES));
    view_number(view, "events", UNIT_COUNT, profile->counts.events);
    view_number(view, "unended_spans", UNIT_COUNT, profile->counts.unended);
    view_number(view, "ends_without_begin", UNIT_COUNT, profile->counts.unbegun);
    if (threads)
        view_say(view, "%s in %s %s%s; %s thread%s, for %s in all: the total for shares.",
                 TIME(length), COUNT(ranks), has_ranks ? "rank" : "process",
                 ranks == 1  ? ""
                 : has_ranks ? "s"
                             : "es",
                 COUNT(threads), PLURAL(threads), TIME(flat_total(profile, FROM_SPANS)));
}

/* A column of nothing but zeros, or of one rank, is left out of text. */
struct columns {
    bool has_percentiles, has_spread, has_allocated;
};

static void put_spread(struct view *view, const char *key, const struct region_profile *profile,
                       const struct time_spread *spread)
{
    view_begin(view, key, '{');
    view_number(view, "least_ns", UNIT_TIME, spread->least);
    view_number(view, "mean_ns", UNIT_TIME, spread->mean);
    view_number(view, "most_ns", UNIT_TIME, spread->most);
    if (spread->rank_count) {
        view_begin(view, "most_in", '{');
        profile_rank_ids(view, profile->ranks.items[spread->most_rank].process);
        view_end(view, '}');
    }
    view_end(view, '}');
}

void flat_put_spreads(struct view *view, const struct region_profile *profile,
                      const struct time_spread *inclusive, const struct time_spread *exclusive)
{
    put_spread(view, "inclusive_by_rank", profile, inclusive);
    put_spread(view, "exclusive_by_rank", profile, exclusive);
}

static void end_row(struct view *view, const struct region_profile *profile,
                    const struct region *region)
{
    flat_put_spreads(view, profile, &region->inclusive, &region->exclusive);
    view_end_row(view);
}

/* Text has the spread of the time that orders the rows. */
static const struct time_spread *spread_of(const struct profile_query *query,
                                           const struct region *region)
{
    return query->order == BY_INCLUSIVE ? &region->inclusive : &region->exclusive;
}

#define SPREAD_HEADINGS(columns)                                 \
    {NULL, (columns).has_spread ? "least" : NULL, UNIT_TIME},    \
        {NULL, (columns).has_spread ? "mean" : NULL, UNIT_TIME}, \
    {                                                            \
        NULL, (columns).has_spread ? "most" : NULL, UNIT_TIME    \
    }

static void put_regions(struct profile_query *query, const struct region_profile *profile,
                        region_list_t list, struct columns columns)
{
    const struct heading headings[] = {
        {"exclusive_ns", "exclusive", UNIT_TIME},
        {"share", "share", UNIT_SHARE},
        {"inclusive_ns", "inclusive", UNIT_TIME},
        {"calls", "calls", UNIT_COUNT},
        {"shortest_ns", NULL, UNIT_TIME},
        {"p50_ns", columns.has_percentiles ? "median" : NULL, UNIT_TIME},
        {"p90_ns", NULL, UNIT_TIME},
        {"p99_ns", columns.has_percentiles ? "p99" : NULL, UNIT_TIME},
        {"longest_ns", NULL, UNIT_TIME},
        SPREAD_HEADINGS(columns),
        {"allocated_bytes", columns.has_allocated ? "allocated" : NULL, UNIT_BYTES},
        {"unended", NULL, UNIT_COUNT}};
    size_t shown = MIN(list.count, query->limit);
    uint64_t total = flat_total(profile, FROM_SPANS);

    view_table(query->view, "regions", headings, COUNT_OF(headings), "region");
    for (size_t i = 0; i < shown; i++) {
        const struct region *region = list.items[i].region;
        const struct region_totals *totals = &region->totals;
        const struct durations *durations = &region->durations;
        const struct time_spread *spread = spread_of(query, region);

        view_row(
            query->view,
            (uint64_t[]){totals->exclusive, share_of(totals->exclusive, total), totals->inclusive,
                         totals->calls, durations->shortest, durations_percentile(durations, 50),
                         durations_percentile(durations, 90), durations_percentile(durations, 99),
                         durations_longest(durations), spread->least, spread->mean, spread->most,
                         totals->allocated, region->unended});
        profile_name_region(query->view, region);
        end_row(query->view, profile, region);
    }
    view_end_table(query->view, list.count - shown);
}

static void put_functions(struct profile_query *query, const struct region_profile *profile,
                          region_list_t list, struct columns columns)
{
    const struct heading headings[] = {{"exclusive_ns", "own CPU", UNIT_TIME},
                                       {"share", "share", UNIT_SHARE},
                                       {"inclusive_ns", "inclusive", UNIT_TIME},
                                       {"samples", "samples", UNIT_COUNT},
                                       SPREAD_HEADINGS(columns)};
    struct view *view = query->view;
    size_t shown = MIN(list.count, query->limit);
    uint64_t total = flat_total(profile, FROM_SAMPLES);

    view_table(view, "functions", headings, COUNT_OF(headings), "function, at its hottest line");
    for (size_t i = 0; i < shown; i++) {
        const struct region *region = list.items[i].region;
        const struct region_totals *totals = &region->totals;
        const struct time_spread *spread = spread_of(query, region);

        view_row(view, (uint64_t[]){totals->exclusive, share_of(totals->exclusive, total),
                                    totals->inclusive, totals->calls, spread->least, spread->mean,
                                    spread->most});
        if (view->is_json || !region->hottest_line)
            view_name(view, "name", region->name);
        if (region->hottest_line && region->hottest_line->is_python && !view->is_json) {
            out_format(&view->scratch, "%s at line %u", region->name, region->hottest_line->line);
            view_name(view, NULL, view_scratch_text(view));
        } else if (region->hottest_line) {
            view_site(view, region->hottest_line);
        }
        end_row(view, profile, region);
    }
    view_end_table(view, list.count - shown);
}

void flat_tables(struct profile_query *query, const struct region_profile *profile, bool is_brief)
{
    struct columns columns = {!is_brief, !is_brief && profile->compared_count > 1, false};
    size_t count = 0;

    for (enum region_source source = 0; source < REGION_SOURCES; source++) {
        region_list_t list = sort_rows(query, &profile->tables[source]);

        VEC_FOR_EACH (row, &list)
            columns.has_allocated |= !is_brief && row.region->totals.allocated;
        if (list.count || query->view->is_json) {
            view_break(query->view);
            (source == FROM_SPANS ? put_regions : put_functions)(query, profile, list, columns);
        }
        count += list.count;
        free(list.items);
    }
    if (!profile_explain_empty(query, profile) && !count)
        notes_add(&query->view->notes, "no region or function matches --name.");
    if (count && columns.has_spread) {
        view_break(query->view);
        view_say(query->view, "Least, mean and most are of each rank's %s time.",
                 query->order == BY_INCLUSIVE ? "inclusive" : "exclusive");
    }
}

int profile_flat(struct profile_query *query)
{
    struct region_profile profile = profile_read(query, query->run, DETAIL_REGIONS);

    flat_describe_run(query->view, &profile);
    flat_tables(query, &profile, false);
    regions_free(&profile);
    return 0;
}
