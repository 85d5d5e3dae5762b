/* litl_profile ranks: the imbalance, the work that makes it, and the ranks that stand out. */
#include "config.h"

#include "analysis/regions/imbalance.h"
#include "utils/litl_profile/flat.h"

static void put_summary(struct view *view, const struct imbalance *imbalance)
{
    const struct rank_load *loads = imbalance->ranks.items;
    size_t count = imbalance->ranks.count;
    uint64_t most = count ? loads->busy : 0, excess = most - MIN(imbalance->mean, most);

    view_begin(view, "busy", '{');
    view_number(view, "least_ns", UNIT_TIME, count ? loads[count - 1].busy : 0);
    view_number(view, "median_ns", UNIT_TIME, imbalance->median);
    view_number(view, "mean_ns", UNIT_TIME, imbalance->mean);
    view_number(view, "most_ns", UNIT_TIME, most);
    view_end(view, '}');
    view_number(view, "imbalance", UNIT_SHARE, share_of(excess, most));
    view_number(view, "outlier_count", UNIT_COUNT, imbalance->outlier_count);
    if (count > 1)
        view_say(view,
                 "The busiest, %s, is busy for %s, against a mean of %s: an even load would save "
                 "%s of its time.",
                 profile_rank_words(loads->rank->process).text, TIME(most), TIME(imbalance->mean),
                 SHARE(excess, most));
    else if (count)
        notes_add(&view->notes, "there is only one rank, so there is nothing to compare.");
}

static void put_rank(struct view *view, const struct rank_load *load, uint64_t mean)
{
    const uint64_t *time = load->rank->time;

    view_row(view,
             (uint64_t[]){load->busy, load->busy - mean, time[ACTIVITY_COMPUTE], time[ACTIVITY_MPI],
                          time[ACTIVITY_OPENMP], time[ACTIVITY_IO], time[ACTIVITY_LOCKS]});
    profile_rank_ids(view, load->rank->process);
    view_string(view, "host", load->rank->process->info.host);
    view_flag(view, "outlier", load->is_outlier);
    if (load->cause)
        view_string(view, "region", load->cause->name);
    out_text(&view->scratch, profile_rank_words(load->rank->process).text);
    if (*load->rank->process->info.host)
        out_format(&view->scratch, " on %.64s", load->rank->process->info.host);
    if (load->cause)
        out_format(&view->scratch, ": %s %.200s", load->busy > mean ? "more" : "less",
                   load->cause->name);
    const char *text = view_scratch_text(view);
    if (!view->is_json)
        view_name(view, NULL, text);
    view_end_row(view);
}

/* A list that is too long keeps its two ends. */
static void put_ranks(const struct profile_query *query, const struct region_profile *profile,
                      const struct imbalance *imbalance, bool only_outliers)
{
    const uint64_t *time = profile->time;
    const struct heading headings[] = {
        {"busy_ns", "busy", UNIT_TIME},
        {"over_mean_ns", "over mean", UNIT_TIME_CHANGE},
        {"compute_ns", NULL, UNIT_TIME},
        {"mpi_ns", time[ACTIVITY_MPI] ? "MPI" : NULL, UNIT_TIME},
        {"openmp_ns", time[ACTIVITY_OPENMP] ? "OpenMP" : NULL, UNIT_TIME},
        {"io_ns", time[ACTIVITY_IO] ? "I/O" : NULL, UNIT_TIME},
        {"locks_ns", time[ACTIVITY_LOCKS] ? "locks" : NULL, UNIT_TIME}};
    size_t count = only_outliers ? imbalance->outlier_count : imbalance->ranks.count;
    size_t left_out = count - MIN(count, query->limit), first_out = (count - left_out + 1) / 2;

    /* Text that has every rank needs no second list. */
    if (!query->view->is_json &&
        (!count || (only_outliers && imbalance->ranks.count <= query->limit)))
        return;
    view_break(query->view);
    view_table(query->view, only_outliers ? "outliers" : "ranks", headings, COUNT_OF(headings),
               only_outliers ? "outlier" : "rank");
    for (size_t i = 0, n = 0; i < imbalance->ranks.count; i++) {
        const struct rank_load *load = &imbalance->ranks.items[i];

        if (only_outliers && !load->is_outlier)
            continue;
        if (n == first_out && left_out)
            view_say(query->view, "  ... %s more%s", COUNT(left_out),
                     query->view->more ? query->view->more : "");
        if (n < first_out || n >= first_out + left_out)
            put_rank(query->view, load, imbalance->mean);
        n++;
    }
    view_end_table(query->view, 0);
}

static void put_work_name(struct view *view, const struct uneven_work *work,
                          const struct process *process)
{
    if (view->is_json) {
        profile_name_region(view, work->region);
        view_flag(view, "before", work->is_lead_in);
        if (work->site)
            view_site(view, work->site);
        profile_rank_ids(view, process);
        return;
    }
    if (work->is_lead_in || !work->site)
        out_format(&view->scratch, "%s%.400s%s", work->is_lead_in ? "the code before " : "",
                   work->region->name, work->site ? " in " : "");
    if (work->site)
        location_write(&view->scratch, work->site, true);
    out_format(&view->scratch, " (%s)", profile_rank_words(process).text);
    view_name(view, NULL, view_scratch_text(view));
}

static void put_work(const struct profile_query *query, const struct region_profile *profile,
                     const struct imbalance *imbalance, enum region_source source)
{
    static const struct heading headings[] = {{"excess_ns", "excess", UNIT_TIME},
                                              {"least_ns", "least", UNIT_TIME},
                                              {"mean_ns", "mean", UNIT_TIME},
                                              {"most_ns", "most", UNIT_TIME}};
    size_t count = imbalance->work[source].count, shown = MIN(count, query->limit);

    if (!count && !query->view->is_json)
        return;
    view_break(query->view);
    view_table(query->view, source == FROM_SPANS ? "regions" : "functions", headings,
               COUNT_OF(headings),
               source == FROM_SPANS ? "region (who has most)" : "sampled function (who has most)");
    for (size_t i = 0; i < shown; i++) {
        const struct uneven_work *work = &imbalance->work[source].items[i];
        const struct time_spread *spread = &work->spread;

        view_row(query->view, (uint64_t[]){spread->most - spread->mean, spread->least, spread->mean,
                                           spread->most});
        put_work_name(query->view, work, profile->ranks.items[spread->most_rank].process);
        view_end_row(query->view);
    }
    view_end_table(query->view, count - shown);
}

int profile_ranks(struct profile_query *query)
{
    struct region_profile profile = profile_read(query, query->run, DETAIL_PATHS);
    struct imbalance imbalance = {0};

    must(imbalance_find(&imbalance, &profile));
    flat_describe_run(query->view, &profile);
    if (!profile_explain_empty(query, &profile) || query->view->is_json) {
        put_summary(query->view, &imbalance);
        put_work(query, &profile, &imbalance, FROM_SPANS);
        put_work(query, &profile, &imbalance, FROM_SAMPLES);
        put_ranks(query, &profile, &imbalance, true);
        put_ranks(query, &profile, &imbalance, false);
    }
    imbalance_free(&imbalance);
    regions_free(&profile);
    return 0;
}
