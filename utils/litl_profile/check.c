/* litl_profile check: whether times and the efficiency stay within limits, and what is to blame. */
#include "config.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "analysis/common/nearest_names.h"
#include "analysis/filter/kept_window.h"
#include "read/gaps.h"
#include "utils/common/cluster.h"
#include "utils/common/verdict.h"
#include "utils/litl_profile/check_paths.h"
#include "utils/litl_profile/waits_view.h"

enum { BASELINE, RUN };

struct checked_run {
    struct region_profile profile;
    struct waits waits;
};

struct check {
    struct profile_query *query;
    struct verdicts verdicts;
    struct checked_run runs[2];
};

static bool has_true_clocks(const struct region_profile *profile)
{
    VEC_FOR_EACH (process, &profile->input->processes)
        if (filter_wants_process(profile->filter, process) &&
            gaps_clock_order(process) == CLOCK_CANNOT_ORDER)
            return false;
    return true;
}

/* Null if there is none. */
static const char *find_obstacle(const struct profile_query *query,
                                 const struct region_profile *profile)
{
    const struct profile_counts *counts = &profile->counts;
    struct kept_window window = kept_window(profile->input, profile->filter);

    if (counts->running)
        return "a process is still running; --pid or --rank chooses others";
    if (counts->killed || counts->unfinished)
        return "a process did not finish; --pid or --rank chooses others";
    if (window.until != INT64_MAX && !query->has_until)
        return "the program went on after the trace ends; --until chooses an end";
    if ((window.from != INT64_MIN || window.is_attached) && !query->has_from)
        return "the trace lacks the start of the run; --from 0 judges the part that it has";
    if (window.lacks_threads && !query->has_from)
        return "the trace lacks some threads; --from 0 judges those that it has";
    if (!counts->events || !profile->ranks.count || profile->end <= profile->start)
        return "there is no event to judge, or none passes the filters";
    return has_true_clocks(profile) ? NULL : "the clock does not measure time that passes";
}

/* All workers take part. */
static void read_run(struct check *check, unsigned side, struct view *view)
{
    struct checked_run *run = &check->runs[side];
    struct profile_query query = *check->query;
    bool wants_times = false, wants_waits = false;
    char incomplete[sizeof(struct phrase) + 40];

    VEC_FOR_EACH (limit, &query.limits->list)
        *(limit.unit == UNIT_TIME ? &wants_times : &wants_waits) = true;
    query.run = side == BASELINE ? query.older : query.run;
    query.view = view;
    run->profile = profile_read(&query, query.run, wants_times ? DETAIL_PATHS : DETAIL_REGIONS);
    if (wants_waits && profile_has_events(&query, "efficiencies"))
        run->waits = profile_read_waits(&query, &run->profile);
    const char *obstacle = find_obstacle(&query, &run->profile);
    if (obstacle)
        verdicts_doubt(&check->verdicts, side == BASELINE, obstacle);
    snprintf(incomplete, sizeof incomplete, "the trace is incomplete: %s",
             gaps_phrase(view->gaps).text);
    if (view->gaps)
        verdicts_doubt(&check->verdicts, side == BASELINE, incomplete);
}

/* Where modules have regions of one name, they nest, so the longest stands for them. */
static const struct region *find_named(const struct region_table *table, const char *name)
{
    const struct region *found = NULL;

    VEC_FOR_EACH (region, &table->list)
        if (!strcmp(region->name, name) &&
            (!found || region->inclusive.most > found->inclusive.most))
            found = region;
    return found;
}

static int refuse_region(const struct check *check, unsigned side, const char *name)
{
    const struct region_profile *profile = &check->runs[side].profile;
    struct names names = {.wanted = name, .wanted_size = strlen(name)};

    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        VEC_FOR_EACH (region, &profile->tables[source].list)
            if (strcmp(region->name, name) != 0)
                names_offer(&names, region->name);
    return report_failure(
        &check->verdicts.input->report, ENOENT, "the %s has no region \"%s\"; %s%s",
        side == RUN ? "run" : "baseline", name,
        names.count ? "the nearest are " : "no span or sample is in it, or passes the filters",
        names_list(&names));
}

/* Finds the one name that a pattern stands for. */
static int find_by_pattern(const struct check *check, const char *pattern, struct timed *timed)
{
    const struct region_table *table = &timed->profile->tables[timed->source];
    const char *name = NULL;

    VEC_FOR_EACH (region, &table->list) {
        if (fnmatch(pattern, region->name, 0))
            continue;
        if (name && strcmp(name, region->name) != 0)
            return report_failure(&check->verdicts.input->report, EINVAL,
                                  "\"%s\" matches both \"%s\" and \"%s\"; give each its own limit",
                                  pattern, name, region->name);
        name = region->name;
    }
    timed->region = name ? find_named(table, name) : NULL;
    return 0;
}

/* The baseline's region must come from the same source: CPU time is not time. */
static int find_regions(const struct check *check, const struct limit *limit, struct timed timed[2])
{
    char *name = limit->name ? strndup(limit->name, limit->name_size) : NULL;
    struct timed *now = &timed[RUN], *before = &timed[BASELINE];
    int result = 0;

    must(name || !limit->name);
    *now = (struct timed){&check->runs[RUN].profile,
                          .source = regions_main_source(&check->runs[RUN].profile)};
    for (enum region_source source = 0; name && !result && !now->region && source < REGION_SOURCES;
         source++) {
        now->source = source;
        if (!(now->region = find_named(&now->profile->tables[source], name)))
            result = find_by_pattern(check, name, now);
    }
    if (name && !result && !now->region)
        result = refuse_region(check, RUN, name);
    *before = (struct timed){check->verdicts.baseline ? &check->runs[BASELINE].profile : NULL,
                             .source = now->source};
    if (now->region && before->profile &&
        !(before->region = find_named(&before->profile->tables[now->source], now->region->name)))
        result = refuse_region(check, BASELINE, now->region->name);
    free(name);
    return result;
}

static uint64_t time_of_a_sample(const struct region_profile *profile)
{
    uint64_t time = 0, samples = 0;

    VEC_FOR_EACH (region, &profile->tables[FROM_SAMPLES].list)
        if (region->totals.calls) {
            time += region->totals.exclusive;
            samples += region->totals.calls;
        }
    return time / MAX(samples, 1);
}

static struct estimate measure_time(struct timed timed)
{
    if (!timed.region)
        return (struct estimate){.value = timed.profile ? regions_run_time(timed.profile) : 0};
    return (struct estimate){timed.region->inclusive.most,
                             timed.source == FROM_SAMPLES ? time_of_a_sample(timed.profile) : 0};
}

static int judge_time(struct check *check, const struct limit *limit)
{
    struct view *view = check->query->view;
    struct timed timed[2];
    int result = find_regions(check, limit, timed);

    if (result)
        return result;
    const struct region_profile *profile = timed[RUN].profile;
    const struct region *region = timed[RUN].region;
    const struct process *slowest = region && profile->compared_count > 1
                                        ? profile->ranks.items[region->inclusive.most_rank].process
                                        : NULL;
    char subject[600] = "the run's time";

    if (region)
        snprintf(subject, sizeof subject, "the %stime in `%.400s`%s%s%s",
                 timed[RUN].source == FROM_SAMPLES ? "CPU " : "", region->name,
                 slowest ? ", longest on " : "", slowest ? profile_rank_words(slowest).text : "",
                 slowest ? "," : "");
    struct judged judged = {"time", subject, .now = measure_time(timed[RUN]),
                            .before = measure_time(timed[BASELINE])};
    bool has_failed = verdict_begin(&check->verdicts, limit, judged);
    if (region)
        view_string(view, "region", region->name);
    if (slowest)
        profile_rank_ids(view, slowest);
    if (has_failed)
        check_put_paths(check->query, timed[RUN], timed[BASELINE],
                        judged.now.value > judged.before.value);
    verdict_end(&check->verdicts);
    return 0;
}

/* The factors multiply, so the one to blame is the lowest, or has kept least of the baseline's. */
static void put_factor(struct view *view, const struct efficiency *now,
                       const struct efficiency *before)
{
    bool is_fall = before->is_known && now->parallel < before->parallel;
    bool has_ideal = now->has_ideal && (!is_fall || before->has_ideal);
    const struct factor {
        const char *key, *words;
        uint64_t now, before;
        bool counts;
    } factors[] = {{"load_balance", "load balance", now->load_balance, before->load_balance, true},
                   {"communication", "communication", now->communication, before->communication,
                    !has_ideal},
                   {"serialisation", "serialisation", now->serialisation, before->serialisation,
                    has_ideal},
                   {"transfer", "transfer", now->transfer, before->transfer, has_ideal}},
      *worst = factors;

    for (const struct factor *at = factors; at < factors + COUNT_OF(factors); at++)
        if (at->counts &&
            (is_fall ? at->now * worst->before < worst->now * at->before : at->now < worst->now))
            worst = at;
    view_string(view, "factor", worst->key);
    if (is_fall)
        view_say(view, "Of its factors, %s has fallen most: from %s to %s.", worst->words,
                 words_for(UNIT_SHARE, worst->before).text, words_for(UNIT_SHARE, worst->now).text);
    else
        view_say(view, "Of its factors, %s is the lowest: %s.", worst->words,
                 words_for(UNIT_SHARE, worst->now).text);
}

static int judge_efficiency(struct check *check, const struct limit *limit)
{
    struct waits *waits = &check->runs[RUN].waits;
    const struct efficiency *now = &waits->efficiency,
                            *before = &check->runs[BASELINE].waits.efficiency;
    struct judged judged = {"efficiency", "the parallel efficiency",
                            .now = {.value = now->parallel}, .before = {.value = before->parallel}};

    if (!now->is_known || (check->verdicts.baseline && !before->is_known))
        return report_failure(&check->verdicts.input->report, ENOENT,
                              "the %s has no efficiency; that needs the full traces of all ranks "
                              "of a job, from litl_record --trace mpi",
                              now->is_known ? "baseline" : "run");
    if (verdict_begin(&check->verdicts, limit, judged)) {
        put_factor(check->query->view, now, before);
        say_biggest_wait(check->query, waits);
        view_efficiency(check->query->view, now);
        view_waits(check->query, waits);
    }
    verdict_end(&check->verdicts);
    return 0;
}

static int judge(struct check *check)
{
    int result = 0;

    verdicts_open(&check->verdicts);
    VEC_FOR_EACH (limit, &check->query->limits->list)
        if (!result)
            result = (limit.unit == UNIT_TIME ? judge_time : judge_efficiency)(check, &limit);
    check->query->has_failed = result || !verdicts_close(&check->verdicts);
    return result;
}

int profile_check(struct profile_query *query)
{
    bool has_baseline = query->limits->baseline.count;
    struct check check = {query,
                          .verdicts = {query->view, query->run.input,
                                       .baseline = has_baseline ? query->older.input : NULL}};
    struct view unseen = {0};

    if (has_baseline)
        read_run(&check, BASELINE, &unseen);
    read_run(&check, RUN, query->view);
    verdicts_take_baseline_notes(&check.verdicts, &unseen);
    int result = cluster_shows(query->run.input) ? judge(&check) : 0;
    for (struct checked_run *run = check.runs; run < check.runs + 2; run++) {
        waits_free(&run->waits);
        regions_free(&run->profile);
    }
    verdicts_free(&check.verdicts);
    return result;
}
