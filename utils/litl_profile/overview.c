/* litl_profile overview: the biggest finding, the time by activity, and what to run next. */
#include "config.h"

#include "utils/litl_profile/overview.h"

#include "base/path.h"
#include "read/totals_reader.h"
#include "utils/litl_profile/flat.h"

/* A recorder cannot time its probes without doubling their cost, but one lies between any two
 * events. If no two are closer than this, the gap is the program's work. */
#define PROBE_COST_MAX_NS 1000

/* Waiting is pure loss, so it leads even where a region is larger: from a twentieth of the run. */
#define NOTABLE_WAIT_PART 20

static const struct region *find_longest(const struct region_table *table)
{
    const struct region *longest = NULL;

    VEC_FOR_EACH (region, &table->list)
        if (!longest || region->totals.exclusive > longest->totals.exclusive)
            longest = region;
    return longest;
}

static uint64_t time_outside(const struct region_profile *profile)
{
    uint64_t time = profile->time[ACTIVITY_COMPUTE];

    VEC_FOR_EACH (region, &profile->tables[FROM_SPANS].list)
        time -= region->activity == ACTIVITY_COMPUTE ? region->totals.exclusive : 0;
    return time;
}

/* These two word a finding, and give the command that says more. */
static const char *word_function(struct out *text, const struct region_profile *profile,
                                 const struct region *function)
{
    const struct location *line = function->hottest_line;

    out_format(text, "%s of the CPU time is in `%.400s`",
               SHARE(function->totals.exclusive, flat_total(profile, FROM_SAMPLES)),
               function->name);
    if (line)
        out_format(text, ", most at %.200s:%u", location_brief_file(line), line->line);
    out_char(text, '.');
    return "tree --samples --bottom-up";
}

static const char *word_regions(struct out *text, const struct region_profile *profile)
{
    const struct region *span = find_longest(&profile->tables[FROM_SPANS]);
    const struct region *function = find_longest(&profile->tables[FROM_SAMPLES]);
    uint64_t total = flat_total(profile, FROM_SPANS), outside = time_outside(profile);

    if (function && (!span || outside > span->totals.exclusive))
        return word_function(text, profile, function);
    if (!span)
        return NULL;
    if (outside > span->totals.exclusive)
        out_format(text,
                   "%s of the run is outside all spans; record with --trace cpu too, to see "
                   "where. ",
                   SHARE(outside, total));
    out_format(text, "%s of the run is in `%.400s`%s, over %s call%s.",
               SHARE(span->totals.exclusive, total), span->name,
               span->totals.exclusive < span->totals.inclusive ? " itself" : "",
               COUNT(span->totals.calls), PLURAL(span->totals.calls));
    return span->activity == ACTIVITY_IO && !totals_find(profile->input, 0) ? "io" : "tree";
}

static void put_activities(struct view *view, const struct region_profile *profile)
{
    static const char *const names[ACTIVITIES][2] = {{"compute_ns", "compute"},
                                                     {"mpi_ns", "MPI"},
                                                     {"openmp_ns", "OpenMP"},
                                                     {"io_ns", "I/O"},
                                                     {"locks_ns", "locks"}};

    view_begin(view, "time", '{');
    for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
        uint64_t time = profile->time[activity];

        view_number(view, names[activity][0], UNIT_TIME, time);
        if (time)
            view_say(view, "  %-10s%12s%8s", names[activity][1], TIME(time),
                     SHARE(time, activities_sum(profile->time)));
    }
    view_end(view, '}');
}

static void put_tracing_cost(struct view *view, const struct region_profile *profile)
{
    const struct profile_counts *counts = &profile->counts;
    uint64_t each = counts->shortest_gap < PROBE_COST_MAX_NS ? counts->shortest_gap : 0;
    uint64_t probes = counts->events * each, cost = probes + counts->flush_time;
    uint64_t total = flat_total(profile, regions_main_source(profile));

    view_begin(view, "tracing", '{');
    view_number(view, "ns", UNIT_TIME, cost);
    view_number(view, "share", UNIT_SHARE, share_of(cost, total));
    view_number(view, "measured_flush_ns", UNIT_TIME, counts->flush_time);
    view_number(view, "estimated_probe_ns", UNIT_TIME, probes);
    view_number(view, "probe_ns", UNIT_TIME, each);
    view_end(view, '}');
    if (!total)
        return;
    view_break(view);
    if (each)
        view_say(view,
                 "Tracing cost about %s, or %s: %s in writing buffers, and %s events at %s ns, "
                 "the shortest time between two.",
                 TIME(cost), SHARE(cost, total), TIME(counts->flush_time), COUNT(counts->events),
                 COUNT(each));
    else
        view_say(view,
                 "Tracing cost %s, or %s, in writing buffers. The events are too far apart to "
                 "show what a probe costs.",
                 TIME(cost), SHARE(cost, total));
}

static void put_finding(struct profile_query *query, const struct region_profile *profile,
                        struct waits *waits)
{
    struct view *view = query->view;
    char *wait = biggest_wait_sentence(query, waits);
    bool is_wait = wait && (waits->deadlock.count ||
                            waits->causes.items->ns >= waits->thread_ns / NOTABLE_WAIT_PART);
    const char *next = is_wait ? "waits" : word_regions(&view->scratch, profile);
    const char *finding = is_wait ? wait : view_scratch_text(view);

    view_string(view, "finding", finding);
    if (next) {
        view_say(view, "%s", finding);
        profile_advise(query, next);
        view_break(view);
    }
    free(wait);
}

/* The time of a job that hangs is mostly that of the hang, so this comes before the finding. */
static void put_ending(struct profile_query *query, const struct profile_counts *counts)
{
    view_string(query->view, "ending",
                counts->running      ? "running"
                : counts->killed     ? "killed"
                : counts->unfinished ? "unfinished"
                : counts->gone_on    ? "went_on"
                                     : "finished");
    if ((!counts->running && !counts->killed && !counts->unfinished) ||
        totals_find(query->run.input, 0))
        return;
    view_say(query->view, "The job %s. If it %s, `where` shows what each thread is inside.",
             counts->running  ? "is still running"
             : counts->killed ? "was killed"
                              : "was killed, or ended without finishing its trace",
             counts->running ? "hangs" : "hung");
    profile_advise(query, "where");
    view_break(query->view);
}

void profile_put_overview(struct profile_query *query, const struct region_profile *profile,
                          struct waits *waits)
{
    put_ending(query, &profile->counts);
    put_finding(query, profile, waits);
    flat_describe_run(query->view, profile);
    put_activities(query->view, profile);
    view_efficiency(query->view, &waits->efficiency);
    flat_tables(query, profile, true);
    put_tracing_cost(query->view, profile);
}

static bool may_wait(const struct region_profile *profile)
{
    return profile->tracers & (1u << TRACER_MPI | 1u << TRACER_OMP | 1u << TRACER_PTHREAD);
}

int profile_overview(struct profile_query *query)
{
    struct region_profile profile = profile_read(query, query->run, DETAIL_REGIONS);
    struct waits waits = may_wait(&profile) && profile_has_events(query, "waits")
                             ? profile_read_waits(query, &profile)
                             : (struct waits){0};

    profile_put_overview(query, &profile, &waits);
    waits_free(&waits);
    regions_free(&profile);
    return 0;
}
