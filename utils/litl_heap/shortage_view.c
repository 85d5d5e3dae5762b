/* The overview's tables of limits, and of the ranks and sites that held the memory. */
#include "config.h"

#include "utils/litl_heap/shortage_view.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

static void put_trend(struct view *view, const struct trend *trend)
{
    static const char *const shapes[] = {"flat", "levelled", "jump", "uneven", "unseen", "steady"};

    view_begin(view, "growth", '{');
    view_string(view, "shape", shapes[trend->shape]);
    view_number(view, "bytes", UNIT_BYTES, trend->rise);
    view_number(view, "span_ns", UNIT_TIME, trend->span);
    view_number(view, "bytes_per_second", UNIT_BYTES, trend->rate);
    view_number(view, "jump_bytes", UNIT_BYTES, trend->jump);
    view_number(view, "stall_ns", UNIT_TIME, trend->stall);
    view_end(view, '}');
    if (trend->shape != TREND_FLAT)
        view_remark(view, "%s", trend_phrase(trend).text);
}

static void put_limit(struct view *view, const struct shortage *shortage,
                      const struct limit_use *use)
{
    static const char *const kinds[] = {"none", "node", "cgroup", "slurm", "address_space", "data"};

    view_row(view,
             (uint64_t[]){use->used, use->limit, share_of(use->used, use->limit), use->traced});
    view_name(view, "name", limit_phrase(use).text);
    view_string(view, "kind", kinds[use->kind]);
    view_string(view, "host", use->process->info.host);
    if (use->kind == LIMIT_CGROUP && use->process->cgroup)
        view_string(view, "cgroup", use->process->cgroup);
    view_number(view, "processes", UNIT_COUNT, use->process_count);
    view_flag(view, "focus", use->is_focus);
    view_flag(view, "measured", use->is_measured);
    view_number(view, "shared_bytes", UNIT_BYTES, use->shared);
    view_number(view, "cache_bytes", UNIT_BYTES, use->cache);
    view_number(view, "oom_kills", UNIT_COUNT, use->oom_kills);
    view_number(view, "refused_bytes", UNIT_BYTES, use->refused);
    put_trend(view, &use->trend);
    if (use->refused)
        view_remark(view, "refused %s more", BYTES(use->refused));
    if (use->time_left)
        view_number(view, "time_left_ns", UNIT_TIME, use->time_left);
    if (shortage_foresees(shortage, use)) {
        view_remark(view,
                    shortage->incident == INCIDENT_RUNNING
                        ? "will reach the limit in %s"
                        : "would have reached the limit %s later",
                    TIME(use->time_left));
    }
    view_end_row(view);
}

static void explain_share(struct view *view, const struct limit_use *use)
{
    uint64_t rest = use->used - MIN(use->traced, use->used);
    const char *bound = use->has_estimate ? "up to " : "";

    if (use->kind >= LIMIT_ADDRESS_SPACE)
        view_say(view,
                 "Its heap and mappings explain %s of that; the rest is code, static data, "
                 "stacks and the allocator's.",
                 SHARE(use->used - rest, use->used));
    else if (!use->is_measured)
        view_say(view, "That counts only the traced processes.");
    else if (rest <= use->used / 20)
        view_say(view, "The traced processes explain %s%s of that.", bound,
                 SHARE(use->used - rest, use->used));
    else if (use->shared < use->used / 100)
        view_say(view,
                 "The traced processes explain %s%s of that; the rest is other processes', "
                 "the kernel's, or was touched unseen.",
                 bound, SHARE(use->used - rest, use->used));
    else
        view_say(view,
                 "The traced processes explain %s%s of that, and %s is in tmpfs or shared memory.",
                 bound, SHARE(use->used - rest, use->used), BYTES(use->shared));
}

/* An alert has given the account if it matters most. */
static void explain_focus(struct view *view, const struct shortage *shortage)
{
    explain_share(view, shortage->focus);
    if (!*shortage->account.text)
        return;
    const struct process *process = shortage->ranks.items->process;
    bool has_rank = process->info.rank >= 0;
    char number[24];

    if (shortage->bulk != BULK_IN_PROCESSES)
        view_say(view, "%c%s", toupper(*shortage->account.text), shortage->account.text + 1);
    snprintf(number, sizeof number, "%lld",
             has_rank ? (long long)process->info.rank : (long long)process->info.pid);
    advise_command(view, "litl_heap resident",
                   (struct given_option[]){{has_rank ? "rank" : "pid", number}, {0}}, NULL, 0);
}

/* The focus is shown wherever it comes. */
static void put_limits(struct view *view, const struct shortage *shortage, size_t rows)
{
    static const struct heading headings[] = {{"used_bytes", "used", UNIT_BYTES},
                                              {"limit_bytes", "limit", UNIT_BYTES},
                                              {"share", "share", UNIT_SHARE},
                                              {"traced_bytes", "traced", UNIT_BYTES}};
    const struct limit_use *uses = shortage->limits.items,
                           *middle = uses + shortage->limits.count / 2;
    size_t count = shortage->limits.count, shown = 0;

    view_number(view, "limit_count", UNIT_COUNT, count);
    view_number(view, "near_count", UNIT_COUNT, shortage->near_count);
    if (shortage->verdict == VERDICT_UNKNOWN && !view->is_json) {
        view_say(view, "Its limits are not in the trace; litl-ng records them from 0.8.0 on.");
        return;
    }
    view_table(view, "limits", headings, COUNT_OF(headings), "limit of");
    for (size_t i = 0; i < count; i++)
        if (i < rows || uses[i].is_focus) {
            put_limit(view, shortage, &uses[i]);
            shown++;
        }
    view_end_table(view, count - shown);
    if (count > shown)
        view_say(view, "%s of the %s %s at 90%% or more, and the median is %s.",
                 COUNT(shortage->near_count), COUNT(count),
                 shortage->near_count == 1 ? "is" : "are", SHARE(middle->used, middle->limit));
    if (count > 1)
        view_say(view, "What follows is about %s.", limit_phrase(shortage->focus).text);
    explain_focus(view, shortage);
}

/* The largest, and among the rest those that grow fastest. Text leaves out growth that is slight.
 */
static bool is_shown(const struct view *view, const struct shortage *shortage,
                     const struct holder *holder, size_t place, size_t rows)
{
    return place < rows || (holder->growth_place && holder->growth_place <= rows &&
                            (view->is_json || holder->trend.rise >= shortage->focus->traced / 200));
}

static void put_ranks(struct view *view, const struct shortage *shortage, size_t rows)
{
    static const struct heading headings[] = {{"resident_bytes", "resident", UNIT_BYTES},
                                              {"live_bytes", "live", UNIT_BYTES}};
    size_t shown = 0;

    view_break(view);
    view_table(view, "ranks", headings, COUNT_OF(headings), "held by");
    for (size_t i = 0; i < shortage->ranks.count; i++) {
        const struct holder *rank = &shortage->ranks.items[i];
        char name[300];

        if (!is_shown(view, shortage, rank, i, rows))
            continue;
        snprintf(name, sizeof name, "%s%s%.64s%s", process_phrase(rank->process).text,
                 rank->is_in_focus ? "" : ", on ",
                 rank->is_in_focus ? "" : rank->process->info.host,
                 rank->is_estimate      ? " (estimated)"
                 : rank->is_lower_bound ? " (lower bound)"
                                        : "");
        view_row(view, (uint64_t[]){rank->resident, rank->live});
        view_name(view, "name", view->is_json ? process_phrase(rank->process).text : name);
        command_process_ids(view, rank->process);
        view_string(view, "host", rank->process->info.host);
        view_flag(view, "focus", rank->is_in_focus);
        view_flag(view, "estimated", rank->is_estimate);
        view_flag(view, "lower_bound", rank->is_lower_bound);
        put_trend(view, &rank->trend);
        view_end_row(view);
        shown++;
    }
    view_end_table(view, shortage->ranks.count - shown);
}

static void put_sites(struct view *view, const struct shortage *shortage, size_t rows)
{
    static const struct heading headings[] = {{"live_bytes", "live", UNIT_BYTES},
                                              {"share", "share", UNIT_SHARE}};

    view_break(view);
    view_table(view, "sites", headings, COUNT_OF(headings), "site");
    for (size_t i = 0; i < shortage->sites.count; i++) {
        const struct holder *site = &shortage->sites.items[i];

        if (!is_shown(view, shortage, site, i, rows))
            continue;
        view_row(view, (uint64_t[]){site->live, share_of(site->live, shortage->live)});
        view_site(view, site->site);
        if (!shortage->has_late_sites)
            put_trend(view, &site->trend);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

static void put_incident(struct view *view, const struct shortage *shortage)
{
    static const char *const incidents[] = {"none", "killed", "cut_off", "refused", "running"};
    static const char *const verdicts[] = {"unknown", "partial", "far",        "possible",
                                           "near",    "ulimit",  "oom_nearby", "oom"};

    view_string(view, "incident", incidents[shortage->incident]);
    view_string(view, "verdict", verdicts[shortage->verdict]);
    view_flag(view, "not_oom", shortage->is_not_oom);
    view_number(view, "time_ns", UNIT_TIME, shortage->time);
    view_flag(view, "beyond_sites", shortage->bulk != BULK_IN_SITES);
    if (*shortage->account.text)
        view_string(view, "account", shortage->account.text);
    if (!shortage->process) {
        view_say(view, "Memory now (%s):", TIME(shortage->time));
        return;
    }
    struct phrase who = process_phrase(shortage->process);
    view_string(view, "name", who.text);
    command_process_ids(view, shortage->process);
    if (shortage->incident == INCIDENT_CUT_OFF)
        view_say(view, "Memory where the trace stops (%s):", TIME(shortage->time));
    else
        view_say(view, "Memory when %s was %s%s (%s):", who.text,
                 shortage->refused ? "refused " : "killed",
                 shortage->refused ? BYTES(shortage->refused) : "", TIME(shortage->time));
}

/* With memory far from its limit, who held it matters only for a job that ran out of time. */
static bool wants_holders(const struct shortage *shortage)
{
    int signal = shortage->process ? shortage->process->info.signal : 0;

    return shortage_is_suspect(shortage) || shortage->incident != INCIDENT_KILLED ||
           signal == SIGKILL || signal == SIGTERM || shortage_foresees(shortage, shortage->focus);
}

void shortage_show(const struct query *query, const struct shortage *shortage, size_t rows)
{
    struct view *view = query->view;

    if (!shortage->incident ||
        (!view->is_json && shortage->verdict == VERDICT_UNKNOWN && !wants_holders(shortage)))
        return;
    view_break(view);
    view_begin(view, "shortage", '{');
    put_incident(view, shortage);
    put_limits(view, shortage, rows);
    if (view->is_json || (wants_holders(shortage) && shortage->ranks.count > 1))
        put_ranks(view, shortage, rows);
    if (view->is_json || (wants_holders(shortage) && shortage->sites.count))
        put_sites(view, shortage, rows);
    view_end(view, '}');
    if (shortage->is_overwritten)
        notes_add(&view->notes, "some processes are kept only from after the first death, and "
                                "count as they were then; --rank or --pid may give more.");
    if (shortage->has_late_sites && (view->is_json || wants_holders(shortage)))
        notes_add(&view->notes, "a summary has no sites for that moment: they are each process's "
                                "last, or those of its peak if it went on to finish.");
}
