/* litl_profile waits and path: who waited for whom, and what the run's length depends on. */
#include "config.h"

#include "utils/litl_profile/waits_view.h"

#define CAUSES_SHOWN 5

static bool explain_no_calls(struct view *view, const struct waits *waits)
{
    if (!waits->has_calls)
        notes_add(&view->notes,
                  "the trace has no calls of MPI, OpenMP or pthreads. Record them with: "
                  "litl_record --trace mpi,omp,pthread -- COMMAND");
    return !waits->has_calls;
}

static void put_kinds(struct view *view, const struct waits *waits)
{
    static const struct heading headings[] = {{"ns", "waited", UNIT_TIME},
                                              {"share", "of run", UNIT_SHARE}};

    view_break(view);
    view_table(view, "kinds", headings, COUNT_OF(headings), "kind");
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        uint64_t ns = waits->kind_ns[kind];

        if (!ns)
            continue;
        view_row(view, (uint64_t[]){ns, share_of(ns, waits->thread_ns)});
        view_name(view, "kind", view->is_json ? wait_names[kind].key : wait_names[kind].words);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

static void put_causes(const struct profile_query *query, const struct waits *waits)
{
    static const struct heading headings[] = {{"ns", "waited", UNIT_TIME},
                                              {"share", "of run", UNIT_SHARE}};
    struct view *view = query->view;
    size_t count =
        MIN(waits->causes.count, view->is_json || query->has_limit ? query->limit : CAUSES_SHOWN);

    view_break(view);
    view_table(view, "causes", headings, COUNT_OF(headings), "for");
    for (size_t i = 0; i < count; i++) {
        const struct wait_cause *cause = &waits->causes.items[i];

        view_row(view, (uint64_t[]){cause->ns, share_of(cause->ns, waits->thread_ns)});
        view_name(view, "who", thread_words(cause->thread).text);
        view_thread_ids(view, cause->thread);
        view_end_row(view);
    }
    view_end_table(view, waits->causes.count - count);
}

static void put_wait(const struct profile_query *query, const struct wait_record *wait,
                     int64_t origin)
{
    struct view *view = query->view;
    const struct location *site = call_site(query->calls, wait->thread, wait->stack);

    view_row(view, (uint64_t[]){wait->ns, wait->count, wait->longest_ns,
                                ns_between(origin, wait->longest_start)});
    if (view->is_json) {
        view_string(view, "kind", wait_names[wait->kind].key);
        view_thread_ids(view, wait->thread);
        if (wait->cause && wait->cause->process->info.rank >= 0)
            view_number(view, "caused_by", UNIT_COUNT, (uint64_t)wait->cause->process->info.rank);
        else
            json_literal(&view->json, "caused_by", "null");
        if (wait->cause)
            view_number(view, "caused_by_tid", UNIT_COUNT, wait->cause->info.tid);
        view_string(view, "call", wait->call);
        view_call_site(view, site);
    } else {
        out_format(&view->scratch, "%s: %s%s%s in ", wait_names[wait->kind].words,
                   thread_words(wait->thread).text, wait->cause ? " for " : "",
                   wait->cause ? thread_words(wait->cause).text : "");
        call_write(&view->scratch, wait->call, site, "");
        view_name(view, NULL, view_scratch_text(view));
    }
    view_end_row(view);
}

void view_waits(const struct profile_query *query, const struct waits *waits)
{
    static const struct heading headings[] = {{"ns", "waited", UNIT_TIME},
                                              {"count", "times", UNIT_COUNT},
                                              {"longest_ns", "longest", UNIT_TIME},
                                              {"longest_at_ns", NULL, UNIT_TIME}};
    struct view *view = query->view;
    size_t count = MIN(waits->list.count, query->limit);
    int64_t origin = trace_set_origin(query->run.input);

    if (!count && !view->is_json)
        return;
    if (waits->causes.count || view->is_json)
        put_causes(query, waits);
    view_break(view);
    view_table(view, "waits", headings, COUNT_OF(headings), "wait");
    for (size_t i = 0; i < count; i++)
        put_wait(query, &waits->list.items[i], origin);
    view_end_table(view, waits->list.count - count);
}

static struct waits read_with_total(const struct profile_query *query)
{
    struct region_profile profile = {query->run.input, query->run.filter, .calls = query->calls};
    struct waits waits = profile_read_waits(query, NULL);

    if (waits.has_thread_ns)
        return waits;
    must(regions_read(&profile));
    waits.thread_ns = activities_sum(profile.time);
    regions_free(&profile);
    return waits;
}

int profile_waits(struct profile_query *query)
{
    struct waits waits = read_with_total(query);
    struct view *view = query->view;
    size_t count = MIN(waits.list.count, query->limit);

    if (!explain_no_calls(view, &waits) && !say_biggest_wait(query, &waits) && !count)
        view_say(view, "No waits were found.");
    if (count)
        view_say(view, "Shares are of the threads' %s in all.", TIME(waits.thread_ns));
    view_number(view, "waited_ns", UNIT_TIME, waits.ns);
    view_number(view, "thread_ns", UNIT_TIME, waits.thread_ns);
    view_number(view, "uncertain_ns", UNIT_TIME, waits.uncertain_ns);
    if (count || view->is_json)
        put_kinds(view, &waits);
    view_waits(query, &waits);
    view_efficiency(view, &waits.efficiency);
    waits_free(&waits);
    return 0;
}

static int compare_lengths(const void *a, const void *b)
{
    const struct stretch *first = a, *second = b;

    return first->ns != second->ns ? larger_first(first->ns, second->ns)
                                   : COMPARE(first->start, second->start);
}

/* Uses up the path, which work_find has sorted by thread. */
static void put_path_threads(const struct profile_query *query, struct waits *waits)
{
    static const struct heading headings[] = {{"ns", "time", UNIT_TIME},
                                              {"share", "of path", UNIT_SHARE}};
    struct stretch *sums = waits->path.items;
    struct view *view = query->view;
    size_t count = 0;

    VEC_FOR_EACH (stretch, &waits->path)
        if (count && sums[count - 1].thread == stretch.thread)
            sums[count - 1].ns += stretch.ns;
        else
            sums[count++] = stretch;
    waits->path.count = count;
    vec_sort(&waits->path, compare_lengths);
    view_break(view);
    view_table(view, "threads", headings, COUNT_OF(headings), "on");
    for (size_t i = 0; i < MIN(count, query->limit); i++) {
        view_row(view, (uint64_t[]){sums[i].ns, share_of(sums[i].ns, waits->path_ns)});
        view_name(view, "who", thread_words(sums[i].thread).text);
        view_thread_ids(view, sums[i].thread);
        view_end_row(view);
    }
    view_end_table(view, count - MIN(count, query->limit));
}

int profile_path(struct profile_query *query)
{
    static const struct heading headings[] = {{"ns", "time", UNIT_TIME},
                                              {"share", "of path", UNIT_SHARE}};
    struct waits waits = profile_read_path(query);
    struct view *view = query->view;
    struct work_list works = waits.works;
    size_t count = MIN(works.list.count, query->limit);

    if (!explain_no_calls(view, &waits) && !count)
        view_say(view, "No part of the critical path passes the filters.");
    if (count) {
        work_write(&view->scratch, works.list.items, "`");
        view_say(view, "The critical path takes %s, and %s of it is in %s.", TIME(waits.path_ns),
                 SHARE(works.list.items->ns, waits.path_ns), view_scratch_text(view));
    }
    if (waits.is_path_sampled)
        notes_add(&view->notes,
                  "the path changes threads too often to keep whole: its length is exact, and its "
                  "parts are estimated from %s stretches.",
                  COUNT(waits.path.count));
    view_number(view, "path_ns", UNIT_TIME, waits.path_ns);
    view_flag(view, "is_estimate", waits.is_path_sampled);
    if (count || view->is_json) {
        view_break(view);
        view_table(view, "regions", headings, COUNT_OF(headings), "in");
        for (size_t i = 0; i < count; i++) {
            const struct work *work = &works.list.items[i];

            view_row(view, (uint64_t[]){work->ns, share_of(work->ns, waits.path_ns)});
            view_work(view, work);
            view_end_row(view);
        }
        view_end_table(view, works.list.count - count);
        put_path_threads(query, &waits);
    }
    waits_free(&waits);
    return 0;
}
