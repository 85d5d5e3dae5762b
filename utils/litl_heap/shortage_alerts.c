/* Words the verdict on a job's memory. */
#include "config.h"

#include <signal.h>
#include <stdio.h>

#include "utils/litl_heap/shortage_view.h"

#define CGROUP_WIDTH 28 /* which leaves room for the host in a table */

/* The end of a long path is what tells a job from others. */
static struct phrase cgroup_phrase(const char *path)
{
    size_t size = strlen(path);
    const char *last = strrchr(path, '/');
    const char *tail = size > CGROUP_WIDTH ? strchr(path + size - CGROUP_WIDTH + 3, '/') : path;
    struct phrase phrase;

    tail = tail ? tail : last ? last : path;
    snprintf(phrase.text, sizeof phrase.text, "%s%.*s%s", tail == path ? "" : "...", CGROUP_WIDTH,
             tail, strlen(tail) > CGROUP_WIDTH ? "..." : "");
    return phrase;
}

struct phrase limit_phrase(const struct limit_use *use)
{
    const struct process *process = use->process;
    const char *host = *process->info.host ? process->info.host : "an unknown host";
    bool is_named = process->cgroup && process->limits && strcmp(process->cgroup, "/") != 0;
    struct phrase phrase;

    if (use->kind >= LIMIT_ADDRESS_SPACE)
        snprintf(phrase.text, sizeof phrase.text, "the %s of %.100s",
                 use->kind == LIMIT_DATA ? "data" : "address space", process_phrase(process).text);
    else if (use->kind == LIMIT_CGROUP && is_named)
        snprintf(phrase.text, sizeof phrase.text, "cgroup %.64s on %.64s",
                 cgroup_phrase(process->cgroup).text, host);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s %.64s",
                 use->kind == LIMIT_CGROUP  ? "the cgroup on"
                 : use->kind == LIMIT_SLURM ? "the Slurm job on"
                                            : "node",
                 host);
    return phrase;
}

struct phrase trend_phrase(const struct trend *trend)
{
    struct phrase phrase = {""};
    char *text = phrase.text;

    if (trend->stall)
        snprintf(text, sizeof phrase.text, "growing %s by %s/s for %s, then at the limit for %s",
                 trend->shape == TREND_STEADY ? "steadily" : "unevenly", BYTES(trend->rate),
                 TIME(trend->span), TIME(trend->stall));
    else if (trend->shape == TREND_STEADY)
        snprintf(text, sizeof phrase.text, "growing steadily by %s/s for %s%s%s%s",
                 BYTES(trend->rate), TIME(trend->span), trend->jump ? ", then by " : "",
                 trend->jump ? BYTES(trend->jump) : "", trend->jump ? " at once" : "");
    else if (trend->shape == TREND_UNEVEN)
        snprintf(text, sizeof phrase.text, "growing unevenly, by %s in the last %s (%s/s)",
                 BYTES(trend->rise), TIME(trend->span), BYTES(trend->rate));
    else if (trend->shape == TREND_UNSEEN)
        snprintf(text, sizeof phrase.text,
                 "up %s at some time in the %s since its last event (%s/s or more)",
                 BYTES(trend->rise), TIME(trend->span), BYTES(trend->rate));
    else if (trend->shape == TREND_JUMP)
        snprintf(text, sizeof phrase.text, "up %s in one jump, within the last %s",
                 BYTES(trend->rise), TIME(trend->span));
    else if (trend->shape == TREND_LEVELLED)
        snprintf(text, sizeof phrase.text, "level, after rising by %s", BYTES(trend->rise));
    return phrase;
}

/* "at 93.0% of its limit of 4.0 GiB". */
static struct phrase level_phrase(const struct limit_use *use)
{
    struct phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "%s of %s %s", SHARE(use->used, use->limit),
             use->kind == LIMIT_NODE ? "its" : "its limit of", BYTES(use->limit));
    return phrase;
}

static void tell_of_oom(struct notes *alerts, const struct shortage *shortage)
{
    const struct limit_use *use = shortage->focus;
    struct phrase victim = {"a process"};

    if (shortage->verdict == VERDICT_OOM)
        victim = process_phrase(shortage->process);
    else if (use->oom_kills > 1)
        snprintf(victim.text, sizeof victim.text, "%s processes", COUNT(use->oom_kills));
    if (use->share >= SHORTAGE_NEAR)
        notes_add(alerts, "the kernel killed %s for lack of memory: %s was at %s.", victim.text,
                  limit_phrase(use).text, level_phrase(use).text);
    else
        notes_add(alerts,
                  "the kernel killed %s for lack of memory, though %s was seen at only %s; %s may "
                  "have run out.",
                  victim.text, limit_phrase(use).text, level_phrase(use).text,
                  use->kind == LIMIT_CGROUP ? "the node or a cgroup above"
                                            : "a cgroup that it could not see, or a NUMA node,");
}

static void tell_of_nearness(struct notes *alerts, const struct shortage *shortage)
{
    const struct limit_use *use = shortage->focus;
    bool is_cut_off = shortage->incident == INCIDENT_CUT_OFF;

    if (shortage->incident == INCIDENT_RUNNING)
        notes_add(alerts, "%s is at %s.", limit_phrase(use).text, level_phrase(use).text);
    else if (is_cut_off)
        notes_add(alerts, "the trace stops after %s with no signal on record, and %s %s at %s%s.",
                  TIME(shortage->time), limit_phrase(use).text,
                  shortage->verdict == VERDICT_NEAR ? "was" : "was last seen",
                  level_phrase(use).text,
                  shortage->verdict == VERDICT_NEAR       ? ": lack of memory is a likely cause"
                  : shortage->verdict == VERDICT_POSSIBLE ? ": it may have reached that unseen"
                                                          : ": nothing points to lack of memory");
    else if (shortage->verdict == VERDICT_FAR)
        notes_add(alerts, "%s: %s was at only %s.",
                  shortage->is_not_oom ? "the kernel did not kill it for lack of memory"
                                       : "nothing points to lack of memory",
                  limit_phrase(use).text, level_phrase(use).text);
    else
        notes_add(alerts, "%s was then at %s%s.", limit_phrase(use).text, level_phrase(use).text,
                  use->kind == LIMIT_SLURM ? ", which Slurm may enforce"
                  : shortage->is_not_oom   ? ", but the kernel did not kill it for that"
                                           : "");
}

static const struct holder *fastest(const holders_t *holders)
{
    for (size_t i = 0; i < holders->count; i++)
        if (holders->items[i].growth_place == 1)
            return &holders->items[i];
    return NULL;
}

/* The largest site would be a false lead. */
static void tell_of_bulk(const struct shortage *shortage, const char *verb, struct notes *alerts)
{
    const struct limit_use *use = shortage->focus;

    if (shortage->bulk == BULK_ELSEWHERE) {
        bool has_shared = use->shared >= use->used / 100;

        notes_add(alerts, "only %s of that %s seen in the traced processes%s%s.",
                  BYTES(use->traced), verb, has_shared ? "; tmpfs and shared memory had " : "",
                  has_shared ? BYTES(use->shared) : "");
        return;
    }
    if (shortage->live < use->traced / 2)
        notes_add(alerts, "the heap does not explain it: %s %s live there, and %s resident.",
                  BYTES(shortage->live), verb, BYTES(use->traced));
    else
        notes_add(alerts,
                  "the heap does not explain it: much of the %s live there %s not resident.",
                  BYTES(shortage->live), verb);
    if (*shortage->account.text)
        notes_add(alerts, "%s", shortage->account.text);
    else
        notes_add(alerts, "the rest may be static data, stacks or mappings; to see which, record "
                          "with --trace pages and without --summary.");
}

static void tell_of_holders(const struct query *query, const struct shortage *shortage,
                            struct notes *alerts)
{
    const struct holder *rank = shortage->ranks.items, *site = shortage->sites.items;
    const struct holder *growing = fastest(&shortage->sites);
    const char *verb = shortage->incident == INCIDENT_RUNNING ? "is" : "was";

    if (shortage->focus->process_count > 1 && rank)
        notes_add(alerts, "the largest there %s %s, with %s%s resident%s%s.", verb,
                  process_phrase(rank->process).text,
                  rank->is_estimate      ? "about "
                  : rank->is_lower_bound ? "no less than "
                                         : "",
                  BYTES(rank->resident), trend_is_growing(&rank->trend) ? ", " : "",
                  trend_is_growing(&rank->trend) ? trend_phrase(&rank->trend).text : "");
    if (shortage->bulk != BULK_IN_SITES) {
        tell_of_bulk(shortage, verb, alerts);
        site = NULL;
    }
    if (site)
        notes_add(alerts, "%s of the %s live there %s from %.300s%s%s.",
                  SHARE(site->live, shortage->live), BYTES(shortage->live), verb,
                  view_location_text(query->view, site->site), site == growing ? ", " : "",
                  site == growing ? trend_phrase(&site->trend).text : "");
    if (growing && growing != site &&
        growing->trend.rise >= (site ? shortage->live / 100 : shortage->focus->used / 20))
        notes_add(alerts, "%.300s %s %s.", view_location_text(query->view, growing->site), verb,
                  trend_phrase(&growing->trend).text);
}

static void tell_of_time_left(struct notes *alerts, const struct shortage *shortage)
{
    const struct limit_use *soonest = NULL;

    for (size_t i = 0; i < shortage->limits.count; i++) {
        const struct limit_use *use = &shortage->limits.items[i];

        if (use->time_left && (!soonest || use->time_left < soonest->time_left))
            soonest = use;
    }
    if (soonest && shortage_foresees(shortage, soonest))
        notes_add(alerts, "at its present %s/s, %s will reach its limit in %s.",
                  BYTES(soonest->trend.rate), limit_phrase(soonest).text, TIME(soonest->time_left));
}

static void tell_of_peak(const struct query *query, struct notes *alerts)
{
    struct limit_use use;

    must(shortage_nearest_peak(query->analysis, &use));
    if (use.share >= SHORTAGE_NEAR)
        notes_add(alerts, "%s peaked at %s%s.", limit_phrase(&use).text,
                  use.process_count > 1 ? "up to " : "", level_phrase(&use).text);
}

/* A fault such as SIGSEGV explains itself, and needs no word that memory was plenty. */
static bool asks_about_memory(const struct shortage *shortage)
{
    return shortage->incident == INCIDENT_CUT_OFF ||
           (shortage->incident == INCIDENT_KILLED && shortage->process->info.signal == SIGKILL);
}

void shortage_add_alerts(const struct query *query, const struct shortage *shortage,
                         struct notes *alerts)
{
    const struct limit_use *use = shortage->focus;

    if (shortage->verdict >= VERDICT_OOM_NEARBY)
        tell_of_oom(alerts, shortage);
    else if (shortage->verdict == VERDICT_ULIMIT)
        notes_add(alerts, "%s was at %s (ulimit %s), with no room for %s more.",
                  limit_phrase(use).text, level_phrase(use).text,
                  use->kind == LIMIT_DATA ? "-d" : "-v", BYTES(use->refused));
    else if (shortage->verdict == VERDICT_PARTIAL && asks_about_memory(shortage))
        notes_add(alerts,
                  "processes that are not chosen share %s; to learn whether memory ran out, "
                  "ask about the whole job.",
                  limit_phrase(use).text);
    else if (shortage_is_suspect(shortage) ||
             (shortage->verdict == VERDICT_FAR && asks_about_memory(shortage)))
        tell_of_nearness(alerts, shortage);
    if (shortage_is_suspect(shortage))
        tell_of_holders(query, shortage, alerts);
    else
        tell_of_peak(query, alerts);
    if (shortage->incident == INCIDENT_RUNNING)
        tell_of_time_left(alerts, shortage);
}
