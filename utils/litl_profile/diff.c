/* litl_profile diff: what got slower from one run to another. */
#include "config.h"

#include "analysis/regions/changes.h"
#include "utils/litl_profile/flat.h"

struct runs {
    struct region_profile older, newer;
};

/* Each note says which run it is about. */
static struct region_profile read_side(const struct profile_query *query, struct profile_run run,
                                       const char *name)
{
    struct view own = {0};
    struct profile_query side = *query;

    side.view = &own;
    struct region_profile profile = profile_read(&side, run, DETAIL_REGIONS);
    profile_explain_empty(&side, &profile);
    VEC_FOR_EACH (note, &own.notes.list)
        notes_add(&query->view->notes, "in the %s run, %s", name, note);
    must(!own.notes.has_failed);
    notes_free(&own.notes);
    query->view->gaps |= own.gaps;
    if (query->view->is_json) {
        view_begin(query->view, name, '{');
        flat_describe_run(query->view, &profile);
        view_end(query->view, '}');
    }
    return profile;
}

static void put_summary(struct view *view, const struct runs *runs)
{
    uint64_t before = regions_run_time(&runs->older), after = regions_run_time(&runs->newer);
    size_t old_size = runs->older.compared_count, new_size = runs->newer.compared_count;

    view_number(view, "run_ns_change", UNIT_TIME_CHANGE, after - before);
    view_say(view, "The run took %s instead of %s: %s %s.", TIME(after), TIME(before),
             SHARE(after > before ? after - before : before - after, before),
             after > before ? "longer" : "shorter");
    if (old_size == new_size || !old_size || !new_size || !after)
        return;
    double speedup = (double)before / (double)after;
    view_say(view,
             "It had %s rank%s instead of %s. If the problem is the same, that is %.0f%% of the "
             "ideal speed.",
             COUNT(new_size), PLURAL(new_size), COUNT(old_size),
             100 * speedup * (double)old_size / (double)new_size);
}

static void put_change(struct view *view, const struct region_change *change)
{
    const struct region_totals *older = &change->older.totals, *newer = &change->newer.totals;

    view_row(view, (uint64_t[]){(uint64_t)change->change, change->older.mean, change->newer.mean,
                                newer->exclusive - older->exclusive, newer->calls - older->calls,
                                older->exclusive, newer->exclusive, older->inclusive,
                                newer->inclusive, older->calls, newer->calls});
    if (change->region)
        profile_name_region(view, change->region);
    else
        view_name(view, "name", "(outside all spans)");
    view_end_row(view);
}

/* The largest changes either way are kept. Text leaves out what has not changed. */
static void choose_rows(struct profile_query *query, region_changes_t *changes, size_t *left_out)
{
    struct region_change *items = changes->items;
    size_t count = 0, slower = 0, faster = 0;

    VEC_FOR_EACH (change, changes)
        if ((change.region ? profile_shows(query, change.region)
                           : !query->rows.names.patterns.count) &&
            (query->view->is_json || change.change ||
             change.older.totals.exclusive != change.newer.totals.exclusive))
            items[count++] = change;
    while (slower + faster < MIN(count, query->limit))
        if ((double)items[slower].change >= -(double)items[count - 1 - faster].change)
            slower++;
        else
            faster++;
    if (faster)
        memmove(items + slower, items + count - faster, faster * sizeof *items);
    changes->count = slower + faster;
    *left_out = count - changes->count;
}

static void put_changes(struct profile_query *query, const struct runs *runs,
                        enum region_source source)
{
    bool has_one_size = runs->older.compared_count == runs->newer.compared_count;
    bool is_spans = source == FROM_SPANS;
    const struct heading headings[] = {
        {"mean_ns_change", "change", UNIT_TIME_CHANGE},
        {"old_mean_ns", "old", UNIT_TIME},
        {"new_mean_ns", "new", UNIT_TIME},
        {"exclusive_ns_change", has_one_size ? NULL : "all ranks", UNIT_TIME_CHANGE},
        {is_spans ? "calls_change" : NULL, is_spans ? "calls" : NULL, UNIT_COUNT_CHANGE},
        {"old_exclusive_ns", NULL, UNIT_TIME},
        {"new_exclusive_ns", NULL, UNIT_TIME},
        {"old_inclusive_ns", NULL, UNIT_TIME},
        {"new_inclusive_ns", NULL, UNIT_TIME},
        {is_spans ? "old_calls" : NULL, NULL, UNIT_COUNT},
        {is_spans ? "new_calls" : NULL, NULL, UNIT_COUNT}};
    region_changes_t changes = {0};
    size_t left_out;

    /* Samples that only one run has say nothing of a change. */
    if (is_spans ||
        (runs->older.tables[source].list.count && runs->newer.tables[source].list.count))
        must(changes_find(&changes, &runs->older, &runs->newer, source));
    choose_rows(query, &changes, &left_out);
    if (changes.count || query->view->is_json) {
        view_break(query->view);
        view_table(query->view, is_spans ? "regions" : "functions", headings, COUNT_OF(headings),
                   is_spans ? "region, by a rank's mean exclusive time"
                            : "function, by a rank's mean CPU time");
        for (size_t i = 0; i < changes.count; i++)
            put_change(query->view, &changes.items[i]);
        view_end_table(query->view, left_out);
    }
    free(changes.items);
}

/* Of the modules that give time. 0 if it is not known. */
static unsigned modules_of(const struct trace_set *input)
{
    unsigned tracers = 0;

    VEC_FOR_EACH (process, &input->processes)
        tracers |= process->tracers;
    return tracers & ~(1u << TRACER_MALLOC);
}

int profile_diff(struct profile_query *query)
{
    struct runs runs = {.older = read_side(query, query->older, "old")};

    runs.newer = read_side(query, query->run, "new");
    put_summary(query->view, &runs);
    put_changes(query, &runs, FROM_SPANS);
    put_changes(query, &runs, FROM_SAMPLES);
    if (modules_of(query->older.input) != modules_of(query->run.input))
        notes_add(&query->view->notes, "the runs were traced with different modules, so a region "
                                       "may be missing from one only for that reason.");
    regions_free(&runs.older);
    regions_free(&runs.newer);
    return 0;
}
