/* litl_profile where: what each thread of a hung, running or killed job is inside. */
#include "config.h"

#include "analysis/waits/where.h"

#include <inttypes.h>

#include "base/range_list.h"
#include "utils/litl_profile/waits_view.h"

#define RANGES_SHOWN 12
#define SPANS_SHOWN 12

static const char *span_text(const struct profile_query *query, const struct entered_span *span)
{
    call_write(&query->view->scratch, span->name, span->site, "");
    return view_scratch_text(query->view);
}

static const struct entered_span *innermost(const struct thread_place *place)
{
    return place->inside.count ? &place->inside.items[place->inside.count - 1] : NULL;
}

static void put_json_thread(const struct profile_query *query, const struct thread_place *place,
                            int64_t origin)
{
    struct view *view = query->view;

    view_begin(view, NULL, '{');
    view_thread_ids(view, place->thread);
    view_begin(view, "inside", '[');
    VEC_FOR_EACH (span, &place->inside)
        view_string(view, NULL, span.name);
    view_end(view, ']');
    view_number(view, "since_ns", UNIT_TIME, ns_between(origin, place->since));
    view_number(view, place->is_at_least ? "for_at_least_ns" : "for_ns", UNIT_TIME, place->ns);
    if (place->inside.count)
        view_call_site(view, innermost(place)->site);
    if (place->previous.name && (!place->inside.count || place->is_polling))
        view_string(view, place->is_polling ? "polling" : "after", place->previous.name);
    view_begin(view, "waits_for", '[');
    for (size_t i = 0; i < place->awaited_count; i++) {
        view_begin(view, NULL, '{');
        if (place->awaited[i].thread)
            view_thread_ids(view, place->awaited[i].thread);
        else
            view_number(view, "rank", UNIT_COUNT, (uint64_t)place->awaited[i].rank);
        view_end(view, '}');
    }
    view_end(view, ']');
    view_flag(view, "waits_for_more", place->awaits_more);
    view_flag(view, "waits_for_any", place->awaits_any && place->awaited_count);
    view_flag(view, "is_deadlocked", place->is_deadlocked);
    view_number(view, "group", UNIT_COUNT, place->group);
    view_end(view, '}');
}

static void put_cycle(const struct profile_query *query, const struct where *where)
{
    const struct cycle_step *cycle = where->cycle.items;
    size_t count = where->cycle.count;
    struct view *view = query->view;

    view_flag(view, "deadlock", count);
    view_begin(view, "cycle", '[');
    if (count)
        view_say(view, "Deadlock:");
    for (size_t i = 0; i < count; i++) {
        const struct entered_span *span = &cycle[i].call;

        view_begin(view, NULL, '{');
        view_thread_ids(view, cycle[i].thread);
        view_string(view, "call", span->name);
        view_call_site(view, span->site);
        view_end(view, '}');
        if (i < query->limit)
            view_say(view, "  %s waits in %s for %s", thread_words(cycle[i].thread).text,
                     span_text(query, span),
                     count > 1 ? thread_words(cycle[(i + 1) % count].thread).text : "itself");
    }
    if (count > query->limit)
        view_say(view, "  ... and so on round a cycle of %s%s", COUNT(count), view->more);
    view_end(view, ']');
}

/* "ranks 0-3,7", or "12 threads of ranks 0-3". */
static void write_members(struct out *out, const struct thread_place *places, size_t count)
{
    struct range_list list = {.limit = RANGES_SHOWN};
    size_t ranks = 0, mains = 0;

    for (size_t i = 0; i < count; i++) {
        const litl_process_info_t *info = &places[i].thread->process->info;

        ranks += info->rank >= 0 && (!i || info->rank != places[i - 1].thread->process->info.rank);
        mains += places[i].thread->info.tid == (uint64_t)info->pid;
    }
    if (count == 1) {
        out_text(out, thread_words(places->thread).text);
        return;
    }
    if (ranks != count || mains != count)
        out_format(out, "%s threads%s", COUNT(count), ranks ? " of " : "");
    out_format(out, "%s%s", ranks ? "rank" : "", ranks > 1 ? "s" : "");
    for (size_t i = 0; i < count && list.ranges <= RANGES_SHOWN;) {
        int64_t first = places[i++].thread->process->info.rank, last = first;

        while (i < count && first >= 0 && places[i].thread->process->info.rank - last <= 1)
            last = places[i++].thread->process->info.rank;
        if (first >= 0)
            range_list_add(&list, (uint64_t)first, (uint64_t)last);
    }
    out_format(out, "%s%s", list.ranges ? " " : "", list.text);
    if (list.ranges > RANGES_SHOWN)
        out_format(out, " (%s in all)", COUNT(ranks));
}

static bool awaits_alike(const struct thread_place *a, const struct thread_place *b)
{
    bool is_alike = a->awaited_count == b->awaited_count;

    for (size_t i = 0; is_alike && i < a->awaited_count; i++)
        is_alike = a->awaited[i].rank == b->awaited[i].rank &&
                   a->awaited[i].thread == b->awaited[i].thread;
    return is_alike;
}

static void say_awaited(struct view *view, const struct thread_place *place, bool is_for_all)
{
    for (size_t i = 0; i < place->awaited_count; i++) {
        out_text(&view->scratch, !i ? "" : place->awaits_any ? " or " : ", ");
        if (place->awaited[i].thread)
            out_text(&view->scratch, thread_words(place->awaited[i].thread).text);
        else
            out_format(&view->scratch, "rank %" PRId64, place->awaited[i].rank);
    }
    view_say(view, "    %s%s for %s%s", is_for_all ? "waiting" : thread_words(place->thread).text,
             is_for_all ? "" : " waits", view_scratch_text(view),
             place->awaits_more ? ", ..." : "");
}

static void say_group(const struct profile_query *query, const struct thread_place *places,
                      size_t count, int64_t origin)
{
    struct view *view = query->view;
    const struct thread_place *longest = places;
    bool is_alike = true;

    for (size_t i = 1; i < count; i++) {
        longest = places[i].since < longest->since ? &places[i] : longest;
        is_alike &= awaits_alike(places, &places[i]);
    }
    view_break(view);
    write_members(&view->scratch, places, count);
    out_format(&view->scratch, ", since %s", TIME(ns_between(origin, longest->since)));
    if (!longest->is_at_least)
        out_format(&view->scratch, " (for %s%s)", count > 1 ? "up to " : "", TIME(longest->ns));
    else if (longest->ns)
        out_format(&view->scratch, " (%s at least %s)", count > 1 ? "the first for" : "for",
                   TIME(longest->ns));
    view_say(view, "%s%s", view_scratch_text(view), places->is_deadlocked ? ", deadlocked" : "");
    size_t hidden =
        query->has_limit ? 0 : places->inside.count - MIN(places->inside.count, SPANS_SHOWN);
    if (hidden)
        view_say(view, "    in %s outer spans%s", COUNT(hidden), view->more);
    for (size_t i = hidden; i < places->inside.count; i++)
        view_say(view, "    in %s", span_text(query, &places->inside.items[i]));
    if (places->is_polling && places->previous.name)
        view_say(view, "    last seen polling with %s", span_text(query, &places->previous));
    else if (!places->inside.count)
        view_say(view, "    in no span%s%s", places->previous.name ? ", after " : "",
                 places->previous.name ? span_text(query, &places->previous) : "");
    for (size_t i = 0; i < (is_alike ? 1 : MIN(count, 3)); i++)
        if (places[i].awaited_count)
            say_awaited(view, &places[i], is_alike);
    if (!is_alike && count > 3)
        view_say(view, "    ... (--json lists all)");
}

int profile_where(struct profile_query *query)
{
    int64_t origin = trace_set_origin(query->run.input);
    struct view *view = query->view;
    struct where where = {0};
    size_t groups = 0;

    must(!where_find(&where, query->run.input, query->run.filter, query->calls));
    view_take_notes(view, &where.notes, where.gaps);
    put_cycle(query, &where);
    if (!where.has_spans)
        notes_add(&view->notes, "the trace has no spans. Record some with: litl_record --trace "
                                "mpi,omp,pthread,io -- COMMAND");
    else if (!where.cycle.count)
        view_say(view,
                 where.is_over ? "The program has finished." : "The trace shows no deadlock.");
    view_begin(view, "threads", '[');
    const struct thread_place *places = where.threads.items;
    for (size_t first = 0, end = 0; first < where.threads.count; first = end) {
        for (; end < where.threads.count && places[end].group == places[first].group; end++)
            if (view->is_json && groups < query->limit)
                put_json_thread(query, &places[end], origin);
        if (groups++ < query->limit && where.has_spans)
            say_group(query, places + first, end - first, origin);
    }
    view_end(view, ']');
    if (groups > query->limit)
        view_say(view, "... %s more places%s", COUNT(groups - query->limit), view->more);
    where_free(&where);
    return 0;
}
