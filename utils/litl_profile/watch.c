/* litl_profile watch: where a running job's threads are, and what has taken its time. */
#include "config.h"

#include "utils/litl_profile/watch.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/filter/known_gaps.h"
#include "analysis/regions/followed_regions.h"
#include "utils/common/view_kept.h"
#include "utils/litl_profile/flat.h"

struct profile_watch {
    const struct profile_subcommand *subcommand;
    struct profile_query *query;
    struct followed_regions job;

    /* Of the last screen. The table has each region's exclusive time, by its region_key. */
    uint64_t time[ACTIVITIES], cpu_time;
    struct table regions[REGION_SOURCES];
};

struct watched_row {
    const struct region *region;
    uint64_t recent;
};
typedef VEC(struct watched_row) watched_rows_t;

static void put_activities(struct profile_watch *watch, struct view *view,
                           const struct region_profile *profile, uint64_t recent[REGION_SOURCES])
{
    static const struct {
        const char *key, *title;
    } names[ACTIVITIES] = {{"compute_ns", "compute"},
                           {"mpi_ns", "MPI"},
                           {"openmp_ns", "OpenMP"},
                           {"io_ns", "I/O"},
                           {"locks_ns", "locks"}};
    uint64_t total = flat_total(profile, FROM_SPANS), cpu = flat_total(profile, FROM_SAMPLES);
    uint64_t gains[ACTIVITIES];

    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        gains[activity] = gain_since(watch->time[activity], profile->time[activity]);
    recent[FROM_SPANS] = activities_sum(gains);
    recent[FROM_SAMPLES] = gain_since(watch->cpu_time, cpu);
    view_number(view, "thread_ns", UNIT_TIME, total);
    view_number(view, "cpu_ns", UNIT_TIME, cpu);
    view_number(view, "mpi_share", UNIT_SHARE, share_of(profile->time[ACTIVITY_MPI], total));
    view_number(view, "recent_mpi_share", UNIT_SHARE,
                share_of(gains[ACTIVITY_MPI], recent[FROM_SPANS]));
    for (int is_recent = 1; is_recent >= 0; is_recent--) {
        const uint64_t *times = is_recent ? gains : profile->time;

        view_begin(view, is_recent ? "recent_activities" : "activities", '{');
        for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
            view_number(view, names[activity].key, UNIT_TIME, times[activity]);
            if (profile->time[activity])
                out_format(&view->scratch, "  %s %s", names[activity].title,
                           SHARE(times[activity], activities_sum(times)));
        }
        view_end(view, '}');
        const char *shares = view_scratch_text(view);
        if (total)
            view_say(view, "%-9s%s", is_recent ? "Recently:" : "In all:",
                     activities_sum(times) ? shares : "  nothing new");
    }
    memcpy(watch->time, profile->time, sizeof watch->time);
    watch->cpu_time = cpu;
}

static void put_places(struct screen *screen, const thread_places_t *places, size_t others)
{
    static const struct heading headings[] = {{"for_ns", "for", UNIT_TIME}};
    struct view *view = screen->view;
    size_t shown = MIN(places->count, screen_rows(screen, others));

    if (!places->count && !view->is_json)
        return;
    view_break(view);
    view_table(view, "threads", headings, COUNT_OF(headings), "thread, and the span that it is in");
    for (const struct thread_place *at = places->items; at && at < places->items + shown; at++) {
        const struct thread *thread = at->thread;
        bool is_main = (int64_t)thread->info.tid == thread->process->info.pid;

        view_row(view, &at->time);
        profile_rank_ids(view, thread->process);
        view_number(view, "tid", UNIT_COUNT, thread->info.tid);
        view_flag(view, "polling", at->is_polling);
        if (at->name)
            view_string(view, "span", at->name);
        out_text(&view->scratch, profile_rank_words(thread->process).text);
        if (!is_main)
            out_format(&view->scratch, ", thread %" PRIu64, thread->info.tid);
        out_format(&view->scratch, ": %s%.1000s", at->is_polling ? "polling with " : "",
                   at->name ? at->name : "(no span)");
        const char *text = view_scratch_text(view);
        if (!view->is_json)
            view_name(view, NULL, text);
        view_end_row(view);
    }
    view_end_table(view, places->count - shown);
}

static int compare_rows(const void *a, const void *b)
{
    const struct watched_row *first = a, *second = b;
    int order = larger_first(first->recent, second->recent);

    if (!order)
        order = larger_first(first->region->totals.exclusive, second->region->totals.exclusive);
    if (!order)
        order = larger_first(first->region->totals.inclusive, second->region->totals.inclusive);
    return order ? order : strcmp(first->region->name, second->region->name);
}

static int compare_totals(const void *a, const void *b)
{
    return compare_rows(&(struct watched_row){((const struct watched_row *)a)->region, 0},
                        &(struct watched_row){((const struct watched_row *)b)->region, 0});
}

/* It also keeps their times for the next screen. */
static watched_rows_t list_rows(struct profile_watch *watch, const struct region_profile *profile,
                                enum region_source source, bool by_recent)
{
    watched_rows_t rows = {0};

    VEC_FOR_EACH (region, &profile->tables[source].list) {
        uint64_t key = region_key(region->name, region->tracer);
        uint64_t *last = table_get(&watch->regions[source], key);

        must(last || (last = table_add(&watch->regions[source], key, sizeof *last)));
        if (profile_shows(watch->query, region))
            must_push(&rows,
                      (struct watched_row){region, gain_since(*last, region->totals.exclusive)});
        *last = region->totals.exclusive;
    }
    vec_sort(&rows, by_recent ? compare_rows : compare_totals);
    return rows;
}

static void put_rows(struct screen *screen, const struct region_profile *profile,
                     enum region_source source, const watched_rows_t *rows, uint64_t recent,
                     size_t others)
{
    bool is_spans = source == FROM_SPANS;
    const struct heading headings[] = {
        {"recent_ns", "recently", UNIT_TIME},
        {"recent_share", "share", UNIT_SHARE},
        {"exclusive_ns", is_spans ? "exclusive" : "own CPU", UNIT_TIME},
        {"share", "share", UNIT_SHARE},
        {"inclusive_ns", NULL, UNIT_TIME},
        {is_spans ? "calls" : "samples", is_spans ? "calls" : NULL, UNIT_COUNT}};
    struct view *view = screen->view;
    size_t shown = MIN(rows->count, screen_rows(screen, others));
    uint64_t total = flat_total(profile, source);

    if (!rows->count && !view->is_json)
        return;
    view_break(view);
    view_table(view, is_spans ? "regions" : "functions", headings, COUNT_OF(headings),
               is_spans ? "region" : "function");
    for (const struct watched_row *row = rows->items; row && row < rows->items + shown; row++) {
        const struct region_totals *totals = &row->region->totals;

        view_row(view, (uint64_t[]){row->recent, share_of(row->recent, recent), totals->exclusive,
                                    share_of(totals->exclusive, total), totals->inclusive,
                                    totals->calls});
        profile_name_region(view, row->region);
        view_end_row(view);
    }
    view_end_table(view, rows->count - shown);
}

static void put_profile(struct profile_watch *watch, struct screen *screen,
                        const struct region_profile *profile, const thread_places_t *places)
{
    watched_rows_t spans = list_rows(watch, profile, FROM_SPANS, !screen->is_last);
    watched_rows_t samples = list_rows(watch, profile, FROM_SAMPLES, !screen->is_last);
    uint64_t recent[REGION_SOURCES];

    profile_explain_empty(watch->query, profile);
    put_activities(watch, screen->view, profile, recent);
    put_places(screen, places, !!spans.count + !!samples.count);
    put_rows(screen, profile, FROM_SPANS, &spans, recent[FROM_SPANS], !!samples.count);
    put_rows(screen, profile, FROM_SAMPLES, &samples, recent[FROM_SAMPLES], 0);
    free(spans.items);
    free(samples.items);
}

static int take(void *context, struct follower *follower)
{
    must(followed_regions_take(&((struct profile_watch *)context)->job, follower));
    return 0;
}

static int draw(void *context, struct screen *screen, struct follower *follower)
{
    struct profile_watch *watch = context;
    struct profile_query *query = watch->query;
    struct region_profile profile = {follower->set, query->run.filter, .calls = query->calls};
    thread_places_t places = {0};

    must(!follower_peek(follower) && followed_regions_sum(&watch->job, &profile, &places));
    query->view = screen->view;
    screen->view->gaps |= known_gaps(follower->set, query->run.filter, GAPS_OF_CALLS,
                                     "some calls are missing", &screen->view->notes);
    put_profile(watch, screen, &profile, &places);
    free(places.items);
    regions_free(&profile);
    return 0;
}

/* What goes by the address of a name must not outlast the set. */
static int draw_whole(void *context, struct screen *screen, struct trace_set *whole)
{
    struct profile_watch *watch = context;
    struct profile_query *query = watch->query;
    struct filter filter;

    must(filter_borrow(&filter, query->run.filter));
    query->view = screen->view;
    calls_forget(query->calls);
    int result = profile_check_summaries(watch->subcommand, (struct profile_run){whole, &filter});
    if (!result)
        result = kept_window_impose(whole, &filter);
    if (!result) {
        view_kept(screen->view, whole, &filter);
        struct region_profile profile =
            profile_read(query, (struct profile_run){whole, &filter}, DETAIL_REGIONS);

        put_profile(watch, screen, &profile, &(thread_places_t){0});
        regions_free(&profile);
    }
    filter_give_back(&filter, &whole->report);
    table_free(&query->rows.matches, NULL);
    calls_forget(query->calls);
    return result;
}

static void forget(void *context)
{
    followed_regions_free(&((struct profile_watch *)context)->job);
}

int profile_watch(struct profile_request *request)
{
    struct profile_query *query = &request->query;
    struct profile_watch own = {request->subcommand, query, .job.filter = query->run.filter};
    struct watch watch = {{query->run.input, query->run.filter, .symbols = &request->symbols},
                          request->watch,
                          request->is_json,
                          query->has_limit ? query->limit : 0,
                          query->limit,
                          &own,
                          take,
                          draw,
                          forget,
                          draw_whole};

    symbols_attach(&request->symbols, query->run.input);
    int result = request->names
                     ? filter_read_names(query->run.filter, request->names, NULL, query->run.input)
                     : 0;
    if (!result)
        result = watch_run(&watch, request->paths, request->path_count);
    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        table_free(&own.regions[source], free);
    return result;
}
