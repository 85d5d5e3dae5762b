/* Chooses the limit that the incident is about, and says whether memory is to blame. */
#include "config.h"

#include <signal.h>

#include "analysis/shortage/inquiry.h"

static bool is_under(const struct member *member, const struct shortage *result, size_t place)
{
    const struct limit_use *use = &result->limits.items[place];

    return use->kind >= LIMIT_ADDRESS_SPACE ? use->process == member->heap->process
                                            : member->use == place;
}

/* A signal from a scheduler reaches all nodes, whichever of them was short. */
static bool is_about_one(const struct shortage *result)
{
    return result->incident == INCIDENT_REFUSED ||
           (result->incident == INCIDENT_KILLED && result->process->info.signal != SIGTERM);
}

static bool is_better(const struct limit_use *use, const struct limit_use *other)
{
    return !use->oom_kills != !other->oom_kills ? use->oom_kills : use->share > other->share;
}

static size_t choose_focus(const struct inquiry *inquiry)
{
    const struct shortage *result = inquiry->result;
    const struct limit_use *uses = result->limits.items;
    size_t best = SIZE_MAX;

    for (size_t i = 0; i < result->limits.count; i++)
        if (uses[i].refused && uses[i].process == result->process)
            return i;
    VEC_FOR_EACH (member, &inquiry->members) {
        const struct process *process = member.heap->process;
        bool is_hit = result->incident == INCIDENT_CUT_OFF ? process_is_cut_off(process)
                      : is_about_one(result)               ? process == result->process
                                                           : true;

        if ((is_hit || (uses[member.use].oom_kills && !inquiry->is_oom)) &&
            (best == SIZE_MAX || is_better(&uses[member.use], &uses[best])))
            best = member.use;
    }
    /* Nothing kills for `ulimit -v`, but a running job may be about to meet it. */
    for (size_t i = 0; result->incident == INCIDENT_RUNNING && i < result->limits.count; i++)
        if (best == SIZE_MAX || is_better(&uses[i], &uses[best]))
            best = i;
    return best == SIZE_MAX ? 0 : best;
}

static bool is_near(const struct limit_use *use, double bytes)
{
    return bytes >= (double)use->limit * SHORTAGE_NEAR / 1e6;
}

/* A process that was cut off lived on until some time before its next reading. It may have gone on
 * growing, at up to twice the rate, or have filled what it had been given since the last one. */
static bool may_have_reached(const struct inquiry *inquiry, const struct limit_use *use)
{
    VEC_FOR_EACH (member, &inquiry->members) {
        const struct process *process = member.heap->process;
        const struct memory_reading *reading = &memory_outcome_of(process)->before;
        double rate =
            (double)MAX(reading->rate, use->trend.shape == TREND_STEADY ? use->trend.rate : 0);
        bool is_read = reading->interval && (use->is_measured || reading->resident) &&
                       process_event_time(process, reading->time) >= inquiry->stretch.from;
        const uint64_t *allocated = &member.sample->allocated.bytes[TREND_STEPS];
        uint64_t fresh = allocated[0] - MIN(allocated[0], allocated[-1]);

        if (!member.is_in_focus || !process_is_cut_off(process))
            continue;
        if (is_read ? is_near(use, (double)use->used + (double)fresh +
                                       2 * rate * (double)reading->interval / 1e9)
                    : is_near(use, (double)use->allocated))
            return true;
    }
    return false;
}

static bool has_hidden_members(const struct inquiry *inquiry, const struct limit_use *use)
{
    const struct heap_scope *scope = &inquiry->analysis->scope;
    uint64_t key = shared_limit_of(use->process).key;

    VEC_FOR_EACH (process, &scope->input->processes)
        if (!filter_wants_process(scope->filter, process) && shared_limit_of(process).key == key)
            return true;
    return false;
}

static enum verdict judge(const struct inquiry *inquiry, const struct limit_use *use)
{
    if (inquiry->is_oom)
        return VERDICT_OOM;
    if (use->refused)
        return VERDICT_ULIMIT;
    if (use->oom_kills)
        return VERDICT_OOM_NEARBY;
    if (!use->limit)
        return VERDICT_UNKNOWN;
    if (use->share >= SHORTAGE_NEAR)
        return VERDICT_NEAR;
    if (!use->is_measured && has_hidden_members(inquiry, use))
        return VERDICT_PARTIAL;
    return inquiry->result->incident == INCIDENT_CUT_OFF && may_have_reached(inquiry, use)
               ? VERDICT_POSSIBLE
               : VERDICT_FAR;
}

static int compare_nearest(const void *a, const void *b)
{
    const struct limit_use *first = a, *second = b;
    int order = larger_first(first->share, second->share);

    order = order ? order : COMPARE(second->is_focus, first->is_focus);
    order = order ? order : larger_first(first->used, second->used);
    order = order ? order : COMPARE(first->process->index, second->process->index);
    return order ? order : COMPARE(first->kind, second->kind);
}

void inquiry_judge(struct inquiry *inquiry)
{
    struct shortage *result = inquiry->result;
    size_t focus = choose_focus(inquiry);
    uint64_t most = 0;

    for (size_t i = 0; i < inquiry->members.count; i++) {
        struct member *member = &inquiry->members.items[i];

        member->is_in_focus = is_under(member, result, focus);
        if (member->is_in_focus && result->incident == INCIDENT_CUT_OFF &&
            process_is_cut_off(member->heap->process) && member_resident(member) >= most) {
            most = member_resident(member) + 1;
            result->process = member->heap->process;
        }
    }
    result->limits.items[focus].is_focus = true;
    result->verdict = judge(inquiry, &result->limits.items[focus]);
    if (result->incident == INCIDENT_KILLED && result->process->info.signal == SIGKILL) {
        const struct memory_outcome *memory = memory_outcome_of(result->process);

        result->is_not_oom = memory->after.time && memory->kills.before &&
                             memory->kills.before == memory->kills.after;
    }
    vec_sort(&result->limits, compare_nearest);
    for (size_t i = 0; i < result->limits.count; i++) {
        result->near_count += result->limits.items[i].share >= SHORTAGE_NEAR;
        if (result->limits.items[i].is_focus)
            result->focus = &result->limits.items[i];
    }
}
