/* Chooses the moment to explain: an OOM kill, or else the first death or refusal that mattered. */
#include "config.h"

#include <signal.h>

#include "analysis/shortage/inquiry.h"
#include "read/set_end.h"

#define SMALL_PART 16 /* of the largest process's peak */

struct candidate {
    enum incident incident;
    const struct process *process;
    int64_t time;
    uint64_t peak;
};
typedef VEC(struct candidate) candidates_t;

static int compare_times(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;

    return first->time != second->time ? COMPARE(first->time, second->time)
                                       : COMPARE(first->process->index, second->process->index);
}

static uint64_t peak_of(const struct process_heap *heap)
{
    const struct memory_reading *reading = &memory_outcome_of(heap->process)->before;

    return MAX(MAX(heap->highest_resident, heap->process->info.peak_resident), reading->resident);
}

/* Each kill that a cgroup has counted explains one death by SIGKILL: the earliest that it can. The
 * launcher's own SIGKILLs come later. Processes that the filter leaves out take theirs too. */
static bool find_oom_victim(const struct inquiry *inquiry, struct candidate *victim)
{
    const struct replay *whole = &inquiry->analysis->whole;
    struct table claimed = {0};
    candidates_t killed = {0};
    bool has_memory = true;

    VEC_FOR_EACH (process, &whole->scope->input->processes) {
        const struct oom_kills *kills = &memory_outcome_of(process)->kills;

        if (process->info.signal == SIGKILL && kills->after > kills->before)
            has_memory &=
                vec_push(&killed, (struct candidate){INCIDENT_KILLED, process,
                                                     .time = trace_set_exit_time(process)});
    }
    vec_sort(&killed, compare_times);
    VEC_FOR_EACH (each, &killed) {
        const struct oom_kills *kills = &memory_outcome_of(each.process)->kills;
        uint64_t key =
            hash_bytes(node_key_of(each.process), &kills->leaf_id, sizeof kills->leaf_id);
        uint64_t *last = table_get(&claimed, key);

        if (!last && !(last = table_add(&claimed, key, sizeof *last))) {
            has_memory = false;
        } else if (*last < kills->after) {
            *last = MAX(*last, kills->before) + 1;
            if (!victim->process && each.time <= whole->last &&
                whole->live_heap.process_heaps[each.process->index].rank_total)
                *victim = each;
        }
    }
    table_free(&claimed, free);
    free(killed.items);
    return has_memory;
}

/* All traces that stop count as one incident, at the last sign of life. `latest` is when the last
 * of them must have been dead, since it missed a reading. */
static struct candidate find_cut_off(const struct replay *whole, int64_t *latest)
{
    struct candidate found = {INCIDENT_CUT_OFF, .time = INT64_MIN};

    *latest = INT64_MIN;
    VEC_FOR_EACH (heap, &whole->live_heap.by_end) {
        uint64_t interval = memory_outcome_of(heap->process)->before.interval;
        int64_t time = set_end_last_known(heap->process), dead = INT64_MAX;

        if (!process_is_cut_off(heap->process) || heap->is_replaced || time > whole->last)
            continue;
        if (!interval || __builtin_add_overflow(time, interval, &dead))
            dead = INT64_MAX;
        *latest = MAX(*latest, dead);
        found.time = MAX(found.time, time);
        if (!found.process || peak_of(heap) > found.peak) {
            found.process = heap->process;
            found.peak = peak_of(heap);
        }
    }
    return found;
}

static bool list_candidates(const struct replay *whole, candidates_t *all)
{
    int64_t dead;
    struct candidate cut_off = find_cut_off(whole, &dead);
    bool has_memory = true;

    VEC_FOR_EACH (heap, &whole->live_heap.by_end) {
        const struct process *process = heap->process;
        uint64_t refusal = process->has_start ? memory_outcome_of(process)->refusal.time : 0;
        int64_t time = process_event_time(process, refusal);

        if (refusal && time <= whole->last && time >= whole->first)
            has_memory &=
                vec_push(all, (struct candidate){INCIDENT_REFUSED, process, time, UINT64_MAX});
        if (!process->info.signal || gaps_is_routine_death(process) || heap->end > whole->last)
            continue;
        has_memory &=
            vec_push(all, (struct candidate){INCIDENT_KILLED, process, heap->end, peak_of(heap)});
        /* The others may have been cut off for its death. */
        if (cut_off.process && heap->end >= cut_off.time && heap->end <= dead)
            cut_off.time = heap->end + (heap->end < INT64_MAX);
    }
    has_memory &= !cut_off.process || vec_push(all, cut_off);
    vec_sort(all, compare_times);
    return has_memory;
}

static bool is_from_outside(const struct candidate *candidate)
{
    int signal = candidate->process->info.signal;

    return candidate->incident == INCIDENT_CUT_OFF ||
           (candidate->incident == INCIDENT_KILLED && (signal == SIGKILL || signal == SIGTERM));
}

/* A run may go on well after a refusal, or after a script has killed a small helper. */
static struct candidate first_that_mattered(const struct replay *whole, const candidates_t *all)
{
    uint64_t while_after = (uint64_t)time_between(whole->origin, whole->last) / 10;
    struct candidate chosen = all->items[0];

    VEC_FOR_EACH (later, all)
        if (later.incident != INCIDENT_REFUSED &&
            (uint64_t)time_between(chosen.time, later.time) > while_after &&
            (chosen.incident == INCIDENT_REFUSED ? is_from_outside(&later)
                                                 : chosen.peak < later.peak / SMALL_PART))
            chosen = later;
    return chosen;
}

static bool has_running(const struct replay *whole)
{
    VEC_FOR_EACH (heap, &whole->live_heap.by_end)
        if (heap->process->info.ending == LITL_ENDING_RUNNING && !heap->process->kept.has_until &&
            heap->end <= whole->last)
            return true;
    return false;
}

/* The second half of the life of the large processes, which a script may have started late. */
static struct stretch stretch_before(const struct replay *whole, int64_t time)
{
    int64_t start = time;
    uint64_t largest = 0;

    VEC_FOR_EACH (heap, &whole->live_heap.by_end)
        largest = MAX(largest, heap->end >= time ? peak_of(heap) : 0);
    VEC_FOR_EACH (heap, &whole->live_heap.by_end) {
        const struct process *process = heap->process;

        if ((heap->end >= time || process_is_cut_off(process)) && !heap->is_replaced &&
            peak_of(heap) >= largest / 4)
            start = MIN(start, process->has_start
                                   ? process_event_time(process, (uint64_t)process->start)
                                   : whole->origin);
    }
    int64_t middle = (int64_t)((uint64_t)start + (uint64_t)time_between(start, time) / 2);
    return (struct stretch){true, time, MAX(middle, whole->first), MAX(time, whole->first)};
}

bool inquiry_choose_incident(struct inquiry *inquiry)
{
    const struct replay *whole = &inquiry->analysis->whole;
    struct shortage *result = inquiry->result;
    struct candidate chosen = {INCIDENT_NONE};
    candidates_t all = {0};
    bool has_memory = find_oom_victim(inquiry, &chosen) && list_candidates(whole, &all);

    inquiry->is_oom = chosen.process;
    if (!chosen.process && all.count)
        chosen = first_that_mattered(whole, &all);
    free(all.items);
    if (!inquiry->is_oom && has_running(whole) &&
        (!chosen.process || chosen.incident == INCIDENT_REFUSED))
        chosen = (struct candidate){INCIDENT_RUNNING, .time = whole->last};
    if (!has_memory || !chosen.incident)
        return has_memory;
    inquiry->stretch = stretch_before(whole, MIN(chosen.time, whole->last));
    result->incident = chosen.incident;
    result->process = chosen.process;
    result->time = analysis_elapsed(inquiry->analysis, inquiry->stretch.incident);
    result->is_overwritten = chosen.time < whole->first && whole->kept_from != INT64_MIN;
    if (chosen.incident == INCIDENT_REFUSED)
        result->refused = memory_outcome_of(chosen.process)->refusal.size;
    return true;
}
