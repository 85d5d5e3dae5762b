/* The page's data on time: it runs the analyses, and writes the regions and their flame graphs. */
#include "config.h"

#include "utils/report/time_data.h"

#include "analysis/parts/wire.h"
#include "utils/litl_profile/overview.h"
#include "utils/litl_profile/waits_view.h"

#define REGIONS_MAX 300
#define FLAME_NODES 8000
#define FLAME_NAME_BYTES ((size_t)384 << 10)
/* The most that rows, names, tables and the matrix's cells take, beside what a timeline sizes. */
#define FIXED_BYTES ((size_t)2200000)

static int compare_regions(const void *a, const void *b)
{
    const struct region *first = *(const struct region *const *)a,
                        *second = *(const struct region *const *)b;
    int order = larger_first(first->totals.exclusive, second->totals.exclusive);

    return order ? order : COMPARE(first->number, second->number);
}

static void put_regions(struct view *view, const struct region_profile *profile)
{
    const struct region_table *table = &profile->tables[regions_main_source(profile)];
    VEC(const struct region *) sorted = {0};

    VEC_FOR_EACH (region, &table->list)
        must_push(&sorted, region);
    vec_sort(&sorted, compare_regions);
    view_flag(view, "is_sampled", regions_main_source(profile) == FROM_SAMPLES);
    view_number(view, "region_count", UNIT_COUNT, sorted.count);
    sorted.count = MIN(sorted.count, REGIONS_MAX);
    view_begin(view, "regions", '[');
    VEC_FOR_EACH (region, &sorted) {
        view_begin(view, NULL, '{');
        page_put_text(view, "name", region->name);
        view_number(view, "calls", UNIT_COUNT, region->totals.calls);
        view_number(view, "inclusive_ns", UNIT_TIME, region->totals.inclusive);
        view_number(view, "exclusive_ns", UNIT_TIME, region->totals.exclusive);
        view_number(view, "mean_ns", UNIT_TIME, region->exclusive.mean);
        view_number(view, "most_ns", UNIT_TIME, region->exclusive.most);
        view_string(
            view, "most_rank",
            profile_rank_words(profile->ranks.items[region->exclusive.most_rank].process).text);
        view_end(view, '}');
    }
    view_end(view, ']');
    free(sorted.items);
}

/* Paths that differ only in their call sites become one. */
static void add_flame(struct flames *flames, struct calls *calls, const struct region_table *table,
                      const char *kind)
{
    if (table->paths.count < 2)
        return;
    uint32_t *nodes = must_alloc(table->paths.count, sizeof *nodes);
    for (size_t i = 1; i < table->paths.count; i++) {
        const struct path_node *path = &table->paths.items[i];

        nodes[i] =
            tree_child(&flames->tree, nodes[path->parent], calls_label(calls, path->region->name));
        tree_count(&flames->tree, nodes[i], path->totals.exclusive, 0);
    }
    flames_keep(flames, kind, 0, FLAME_NODES);
    free(nodes);
}

static void put_flames(struct view *view, const struct region_profile *profile)
{
    struct flames flames = {0};

    add_flame(&flames, profile->calls, &profile->tables[FROM_SPANS], "spans");
    add_flame(&flames, profile->calls, &profile->tables[FROM_SAMPLES], "samples");
    page_put_flames(view, &flames, profile->calls, FLAME_NAME_BYTES);
    flames_free(&flames);
}

static void put_figures(struct view *view, const struct region_profile *profile)
{
    view_number(view, "run_ns", UNIT_TIME, page_elapsed(profile->start, profile->end));
    view_number(view, "rank_count", UNIT_COUNT, profile->ranks.count);
    view_begin(view, "activities", '[');
    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        view_number(view, NULL, UNIT_TIME, profile->time[activity]);
    view_end(view, ']');
}

/* Only worker 0 has the results by which all must choose their next step. */
static void agree(struct trace_set *input, void *choice, size_t size)
{
    must(!input->workers || wire_broadcast(input->workers, choice, size, true));
}

static void put_time(struct profile_query *query, const struct region_profile *profile,
                     struct timeline *timeline)
{
    struct view *view = query->view;
    const uint64_t *time = profile->time;
    bool may_wait = (time[ACTIVITY_MPI] || time[ACTIVITY_OPENMP] || time[ACTIVITY_LOCKS]) &&
                    profile_has_events(query, "waits");
    struct waits waits = may_wait ? profile_read_waits(query, profile) : (struct waits){0};

    view_begin(view, "time", '{');
    view_begin(view, "overview", '{');
    profile_put_overview(query, profile, &waits);
    view_end(view, '}');
    put_figures(view, profile);
    put_regions(view, profile);
    put_flames(view, profile);
    if (waits.list.count)
        page_put_waits(view, &waits, timeline, query->calls);
    agree(profile->input, &waits.has_calls, sizeof waits.has_calls);
    if (waits.has_calls) {
        page_put_matrix(view, profile->input, profile->filter);
        must(timeline_read_messages(timeline));
    }
    if (timeline->rows.count)
        page_put_timeline(view, timeline);
    view_end(view, '}');
    waits_free(&waits);
}

bool page_put_time(struct view *view, struct trace_set *input, struct filter *filter, size_t room)
{
    struct calls calls = {0};
    struct region_profile profile = {input, filter, &calls, .detail = DETAIL_PATHS};
    struct profile_query query = {{input, filter}, .calls = &calls, .view = view, .limit = 1};

    agree(input, &room, sizeof room);
    struct timeline timeline = page_size_timeline(room - MIN(room, FIXED_BYTES));

    must(profile_has_events(&query, "timelines") ? timeline_read(&timeline, &profile)
                                                 : regions_read(&profile));
    view->gaps |= regions_note_gaps(&profile, &view->notes);
    bool has_time = !profile_explain_empty(&query, &profile);
    agree(input, &has_time, sizeof has_time);
    if (has_time)
        put_time(&query, &profile, &timeline);
    must(!calls.has_failed);
    timeline_free(&timeline);
    regions_free(&profile);
    calls_free(&calls);
    return has_time;
}
