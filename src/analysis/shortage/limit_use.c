/* Sums the processes under each limit, and corrects the sum by what the kernel has said. */
#include "config.h"

#include "analysis/shortage/inquiry.h"

#define FULL_PART 25

/* What goes into a limit_use. */
struct tally {
    struct series resident;
    uint64_t unseen, most_unseen, quiet, unsure;
    const struct memory_reading *before, *after;
    int64_t before_time, after_time;
    uint64_t victim; /* the resident memory of the process that the kernel killed */
    uint64_t own;    /* of their resident memory: what their heaps and mappings can be */
    uint64_t gap;    /* the part of `unsure` that counts */
};

struct kill_count {
    uint64_t before, after;
};

static bool is_reading_of(const struct memory_reading *reading, const struct limit_use *use)
{
    return reading->time && use->kind == (reading->cgroup_id ? LIMIT_CGROUP : LIMIT_NODE);
}

/* The latest before the incident is best, and then the earliest after it. */
static void offer_readings(const struct inquiry *inquiry, struct tally *tally,
                           const struct limit_use *use, const struct process *process)
{
    const struct memory_outcome *memory = memory_outcome_of(process);
    int64_t now = inquiry->stretch.incident,
            time = process_event_time(process, memory->before.time);
    uint64_t distance = (uint64_t)(time <= now ? time_between(time, now) : time_between(now, time));

    if (!process->has_start)
        return;
    if (is_reading_of(&memory->before, use) &&
        (distance <= inquiry_span(inquiry) / 4 || distance / 2 <= memory->before.interval) &&
        (!tally->before || (tally->before_time > now ? time < tally->before_time
                                                     : time <= now && time > tally->before_time))) {
        tally->before = &memory->before;
        tally->before_time = time;
    }
    time = process_event_time(process, memory->after.time);
    if (is_reading_of(&memory->after, use) && time >= now &&
        (!tally->after || time < tally->after_time)) {
        tally->after = &memory->after;
        tally->after_time = time;
    }
}

/* The processes of a leaf all tell of the same kills. With no leaf, the count is the whole node's,
 * and may be of any job. */
static bool count_kills(struct table *leaves, struct limit_use *use, const struct process *process)
{
    const struct oom_kills *kills = &memory_outcome_of(process)->kills;
    uint64_t key = hash_bytes(node_key_of(process), &kills->leaf_id, sizeof kills->leaf_id);
    struct kill_count *count = table_get(leaves, key);

    if (kills->after <= kills->before || !kills->leaf_id)
        return true;
    if (!count && !(count = table_add(leaves, key, sizeof *count)))
        return false;
    use->oom_kills -= count->after - count->before;
    count->before = count->after ? MIN(count->before, kills->before) : kills->before;
    count->after = MAX(count->after, kills->after);
    use->oom_kills += count->after - count->before;
    return true;
}

static void add_member(const struct inquiry *inquiry, struct limit_use *use, struct tally *tally,
                       const struct member *member)
{
    const struct process *process = member->heap->process;
    uint64_t resident = member_resident(member);

    use->process_count++;
    use->traced += resident;
    use->allocated += MAX(resident, series_last(&member->sample->allocated));
    series_add(&tally->resident, &member->resident);
    tally->unsure += member->unsure;
    tally->own += MIN(resident, series_last(&member->sample->allocated));
    if (inquiry->is_oom && process == inquiry->result->process)
        tally->victim = MAX(resident, 1);
    offer_readings(inquiry, tally, use, process);
}

static uint64_t traced_at(const struct inquiry *inquiry, const struct tally *tally, int64_t time)
{
    if (time > inquiry->stretch.until)
        return 0;
    uint64_t passed =
        time > inquiry->stretch.from ? (uint64_t)time_between(inquiry->stretch.from, time) : 0;
    return tally->resident
        .bytes[MIN(passed / (inquiry_span(inquiry) / TREND_STEPS + 1), TREND_STEPS)];
}

/* The processes' sum counts shared pages many times, and lacks all else in the cgroup. So a reading
 * is the base, and they only add what they have gained since. The cgroup's peak includes the cache,
 * and is a measure only when the kernel had run out of cache to drop. */
static void measure(const struct inquiry *inquiry, struct limit_use *use, struct tally *tally)
{
    const struct memory_reading *before = tally->before, *after = tally->after;
    const struct memory_reading *nearest = before ? before : after;

    use->used = use->traced;
    if (before) {
        uint64_t then = MAX(traced_at(inquiry, tally, tally->before_time), before->used);

        use->used = before->used + use->traced - MIN(then, use->traced);
    }
    if (after && tally->victim)
        use->used = MAX(use->used, after->used + tally->victim);
    if (after && after->peak)
        use->used = (tally->victim || use->oom_kills) && after->peak >= use->limit - use->limit / 32
                        ? after->peak
                        : MIN(use->used, after->peak);
    use->is_measured = before || (after && (tally->victim || use->oom_kills));
    if (nearest && use->is_measured) {
        use->shared = MAX(nearest->shared, after ? after->shared : 0);
        use->cache = (after && tally->victim ? after : nearest)->cache;
    }
    if (use->kind == LIMIT_CGROUP || use->kind == LIMIT_NODE)
        use->used = MIN(use->used, use->limit);
    tally->gap = MIN(tally->unsure, use->used - MIN(use->used, tally->own + use->shared));
}

/* The processes that are known to have touched more share what the kernel's figure leaves room for.
 * Without one, those that were killed with no further event are taken at their peaks. */
static void settle_member(struct limit_use *use, struct tally *tally, struct member *member)
{
    uint64_t added = member->quiet ? member->unsure : 0;

    if (use->is_measured)
        added = (uint64_t)MIN(
            (double)member->unsure * (double)tally->gap / (double)MAX(tally->unsure, 1), 1e18);
    member->is_estimate = added > member_resident(member) / 16;
    use->has_estimate |= member->is_estimate;
    member->unseen += added;
    member->is_lower_bound |= !member->is_estimate && member->unsure - MIN(added, member->unsure) >
                                                          member_resident(member) / 16;
    use->traced += added;
    use->used += use->is_measured ? 0 : added;
    tally->unseen += member->unseen;
    if (member->unseen > tally->most_unseen) {
        tally->most_unseen = member->unseen;
        tally->quiet = member->quiet;
    }
}

/* Only a limit that was reached can have held growth up. */
static unsigned find_full(const struct limit_use *use, const struct tally *tally)
{
    uint64_t last = series_last(&tally->resident) + tally->unseen;
    unsigned step = TREND_STEPS + 1;

    if (!use->limit || use->used < use->limit - use->limit / FULL_PART)
        return 0;
    while (step && tally->resident.bytes[step - 1] + use->limit / FULL_PART >= last)
        step--;
    return step < TREND_STEPS ? step : 0;
}

static void finish(struct limit_use *use)
{
    double left = 1e9 * (double)(use->limit - use->used) / (double)MAX(use->trend.rate, 1);

    use->share = share_of(use->used + MIN(use->refused, UINT64_MAX - use->used), use->limit);
    if (use->trend.shape == TREND_STEADY && use->used < use->limit && !use->oom_kills &&
        !use->refused && !use->trend.stall && left < 1e18)
        use->time_left = (uint64_t)left + 1;
}

static bool add_own_limit(struct inquiry *inquiry, const struct member *member,
                          struct limit_use use)
{
    if (!use.limit || !use.used)
        return true;
    use.process = member->heap->process;
    use.process_count = 1;
    use.is_measured = true;
    use.traced = use.allocated = series_last(&member->sample->allocated);
    use.trend = trend_of(&member->sample->allocated, inquiry_scope(inquiry, NULL));
    finish(&use);
    return vec_push(&inquiry->result->limits, use);
}

/* What a process has mapped is known at a refusal, and at each reading of litl_record's command. */
static bool add_own_limits(struct inquiry *inquiry, const struct member *member)
{
    const struct process *process = member->heap->process;
    const struct memory_outcome *memory = memory_outcome_of(process);
    struct memory_refusal state = memory->refusal;

    if (inquiry->result->incident != INCIDENT_REFUSED || !state.time) {
        if (!process->limits)
            return true;
        state = (struct memory_refusal){.address_space = memory->before.address_space,
                                        .address_space_limit = process->limits->address_space,
                                        .data = memory->before.data,
                                        .data_limit = process->limits->data};
    }
    bool by_addresses = refusal_passes(state.size, state.address_space, state.address_space_limit);
    bool by_data = refusal_passes(state.size, state.data, state.data_limit);
    return add_own_limit(inquiry, member,
                         (struct limit_use){LIMIT_ADDRESS_SPACE, .limit = state.address_space_limit,
                                            .used = state.address_space,
                                            .refused = by_addresses ? state.size : 0}) &&
           add_own_limit(inquiry, member,
                         (struct limit_use){LIMIT_DATA, .limit = state.data_limit,
                                            .used = state.data,
                                            .refused = by_data ? state.size : 0});
}

static bool group_members(struct inquiry *inquiry)
{
    struct shortage *result = inquiry->result;
    struct table places = {0}, leaves = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < inquiry->members.count; i++) {
        const struct process *process = inquiry->members.items[i].heap->process;
        struct shared_limit limit = shared_limit_of(process);
        uintptr_t place = (uintptr_t)table_get(&places, limit.key);

        has_memory =
            place || (vec_push(&result->limits,
                               (struct limit_use){.kind = limit.kind, .process = process}) &&
                      table_put(&places, limit.key, (void *)(place = result->limits.count)));
        if (!has_memory)
            break;
        struct limit_use *use = &result->limits.items[inquiry->members.items[i].use = place - 1];
        if (!use->limit || memory_outcome_of(process)->before.time)
            use->limit = limit.bytes;
        has_memory = count_kills(&leaves, use, process);
    }
    table_free(&places, NULL);
    table_free(&leaves, free);
    return has_memory;
}

bool inquiry_list_limits(struct inquiry *inquiry)
{
    struct tally *tallies =
        group_members(inquiry) ? array_alloc(inquiry->result->limits.count, sizeof *tallies) : NULL;
    struct limit_use *uses = inquiry->result->limits.items;
    bool has_memory = true;

    if (!tallies)
        return false;
    VEC_FOR_EACH (member, &inquiry->members)
        add_member(inquiry, &uses[member.use], &tallies[member.use], &member);
    for (size_t i = 0; i < inquiry->result->limits.count; i++)
        measure(inquiry, &uses[i], &tallies[i]);
    for (size_t i = 0; i < inquiry->members.count; i++) {
        struct member *member = &inquiry->members.items[i];

        settle_member(&uses[member->use], &tallies[member->use], member);
    }
    for (size_t i = 0; i < inquiry->result->limits.count; i++) {
        uses[i].full_at = find_full(&uses[i], &tallies[i]);
        uses[i].trend = trend_with_unseen(&tallies[i].resident, inquiry_scope(inquiry, &uses[i]),
                                          tallies[i].unseen, tallies[i].quiet);
        finish(&uses[i]);
    }
    free(tallies);
    VEC_FOR_EACH (member, &inquiry->members)
        has_memory = has_memory && add_own_limits(inquiry, &member);
    return has_memory;
}
