/* What each process, rank and site held at the incident. */
#include "config.h"

#include "analysis/shortage/inquiry.h"

/* The kernel's peak is what a killed process held at its end, unless the readings show that it had
 * been as high before and had come down. */
static uint64_t resident_at_death(const struct member *member)
{
    const struct process_heap *heap = member->heap;
    uint64_t peak = heap->process->info.peak_resident, highest = heap->highest_resident;
    uint64_t last = series_last(&member->resident);

    if (!heap->process->info.signal ||
        (process_peak_may_be_older(heap) && peak > last + series_last(&member->sample->allocated)))
        return 0;
    return peak > highest + highest / 16 || last >= highest - highest / 16 ? peak : 0;
}

/* A block that was filled and then left alone is no sign of growth. */
static void add_settled(const struct inquiry *inquiry, struct member *member, int64_t last_event)
{
    const struct process *process = member->heap->process;
    const struct memory_reading *reading = &memory_outcome_of(process)->before;
    int64_t since = process_event_time(process, reading->level_since);

    if (!process->has_start || !reading->level_since || reading->level_since == reading->time ||
        process_event_time(process, reading->time) <= last_event ||
        since > inquiry_time_of_step(inquiry, TREND_STEPS - TREND_STEPS / 4))
        return;
    for (size_t i = 0; i <= TREND_STEPS; i++)
        if (inquiry_time_of_step(inquiry, i) >= since)
            member->resident.bytes[i] = MAX(member->resident.bytes[i], reading->resident);
}

/* Resident memory is read only in hooks, and a program may fill a block long after it got it. */
static void add_unseen(const struct inquiry *inquiry, struct member *member)
{
    const struct process *process = member->heap->process;
    const struct memory_reading *reading = &memory_outcome_of(process)->before;
    int64_t now = inquiry->stretch.incident, read = process_event_time(process, reading->time);
    int64_t last_event =
        process->latest == INT64_MIN ? INT64_MIN : sync_time(&process->line, process->latest);

    add_settled(inquiry, member, last_event);
    uint64_t seen = series_last(&member->resident), sure = seen;
    uint64_t most = last_event <= now ? resident_at_death(member) : 0;

    if (last_event <= now && last_event != INT64_MIN)
        member->quiet = (uint64_t)time_between(last_event, now);
    if (process->has_start && read > last_event && read <= now)
        sure = MAX(sure, reading->resident);
    if (member->heap->end <= now)
        sure = MAX(sure, most);
    if (last_event <= now)
        most = MAX(most, reading->resident);
    else
        most = MIN(process->info.peak_resident, series_last(&member->sample->allocated));
    member->is_lower_bound =
        last_event <= now && !most && series_last(&member->sample->allocated) > seen + seen / 16;
    member->unseen = sure - seen;
    member->unsure = most - MIN(most, sure);
}

bool inquiry_list_members(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->samples.count; i++) {
        const struct process_sample *sample = &inquiry->samples.items[i];
        struct member member = {sample,
                                &inquiry->analysis->whole.live_heap.process_heaps[sample->index],
                                .resident = sample->resident};

        add_unseen(inquiry, &member);
        if (!vec_push(&inquiry->members, member))
            return false;
    }
    return true;
}

struct sum {
    struct holder holder;
    struct series series;
    uint64_t largest, unseen, most_unseen, quiet;
};

struct sums {
    VEC(struct sum) list;
    struct table places; /* from 1 */
};

/* Null when out of memory. */
static struct sum *find_sum(struct sums *sums, uint64_t key)
{
    uintptr_t place = (uintptr_t)table_get(&sums->places, key);

    if (!place && !(vec_push(&sums->list, (struct sum){0}) &&
                    table_put(&sums->places, key, (void *)(place = sums->list.count))))
        return NULL;
    return &sums->list.items[place - 1];
}

static uint64_t order_of(const struct holder *holder)
{
    return holder->site ? holder->site->id : holder->process->index;
}

static int compare_live(const void *a, const void *b)
{
    const struct holder *first = a, *second = b;
    int order = COMPARE(second->is_in_focus, first->is_in_focus);

    order = order ? order : larger_first(first->live, second->live);
    return order ? order : COMPARE(order_of(first), order_of(second));
}

static int compare_resident(const void *a, const void *b)
{
    const struct holder *first = a, *second = b;

    return first->is_in_focus == second->is_in_focus && first->resident != second->resident
               ? larger_first(first->resident, second->resident)
               : compare_live(a, b);
}

/* Spans differ, so a rate counts as the rise that it would give over the whole stretch. */
struct grower {
    struct holder *holder;
    double growth;
};

static int compare_growth(const void *a, const void *b)
{
    const struct grower *first = a, *second = b;

    return first->growth != second->growth ? COMPARE(second->growth, first->growth)
                                           : COMPARE(first->holder, second->holder);
}

static bool rank_growth(const struct inquiry *inquiry, holders_t *holders)
{
    VEC(struct grower) growers = {0};
    bool has_memory = true;

    for (size_t i = 0; i < holders->count; i++) {
        const struct trend *trend = &holders->items[i].trend;
        double growth = trend->shape == TREND_STEADY
                            ? (double)trend->rate * (double)inquiry_span(inquiry) / 1e9
                            : (double)trend->rise;

        if (trend_is_growing(trend))
            has_memory &= vec_push(
                &growers, (struct grower){&holders->items[i], growth + (double)trend->jump});
    }
    vec_sort(&growers, compare_growth);
    for (size_t i = 0; i < growers.count; i++)
        growers.items[i].holder->growth_place = i + 1;
    free(growers.items);
    return has_memory;
}

/* Frees the sums. */
static bool finish(const struct inquiry *inquiry, struct sums *sums, holders_t *holders,
                   bool by_live)
{
    bool has_memory = true;

    VEC_FOR_EACH (sum, &sums->list) {
        sum.holder.trend = trend_with_unseen(
            &sum.series,
            inquiry_scope(inquiry, sum.holder.is_in_focus ? inquiry->result->focus : NULL),
            sum.unseen, sum.quiet);
        if (sum.holder.live || !sum.holder.site)
            has_memory &= vec_push(holders, sum.holder);
    }
    free(sums->list.items);
    table_free(&sums->places, NULL);
    vec_sort(holders, by_live ? compare_live : compare_resident);
    return has_memory && rank_growth(inquiry, holders);
}

static void add_member(struct sum *sum, const struct member *member, bool is_of_addresses)
{
    uint64_t resident = member_resident(member);

    if (!sum->holder.process || resident > sum->largest) {
        sum->holder.process = member->heap->process;
        sum->largest = resident;
    }
    sum->holder.resident += resident;
    sum->holder.live += member->sample->live;
    sum->holder.is_estimate |= member->is_estimate;
    sum->holder.is_lower_bound |= member->is_lower_bound;
    sum->holder.is_in_focus |= member->is_in_focus;
    if (is_of_addresses || !resident) {
        series_add(&sum->series, &member->sample->allocated);
        return;
    }
    series_add(&sum->series, &member->resident);
    sum->unseen += member->unseen;
    if (member->unseen > sum->most_unseen) {
        sum->most_unseen = member->unseen;
        sum->quiet = member->quiet;
    }
}

bool inquiry_list_holders(struct inquiry *inquiry)
{
    struct shortage *result = inquiry->result;
    struct process *const *processes = inquiry->analysis->scope.input->processes.items;
    bool is_of_addresses = result->focus && result->focus->kind >= LIMIT_ADDRESS_SPACE;
    struct sums ranks = {0}, sites = {0};
    bool has_memory = true;

    VEC_FOR_EACH (member, &inquiry->members) {
        struct sum *sum = find_sum(&ranks, member.heap->rank_total->process->index);

        if ((has_memory &= sum != NULL))
            add_member(sum, &member, is_of_addresses);
    }
    VEC_FOR_EACH (stack, &inquiry->stacks) {
        const struct location *site = calls_site(
            inquiry->calls, &(struct origin){processes[stack.process], .stack = stack.stack});
        struct sum *sum = find_sum(&sites, (uintptr_t)site);

        if (!(has_memory &= sum != NULL))
            break;
        series_add(&sum->series, &stack.live);
        sum->holder =
            (struct holder){.site = site, .live = series_last(&sum->series), .is_in_focus = true};
        result->live += series_last(&stack.live);
    }
    has_memory &= finish(inquiry, &ranks, &result->ranks, is_of_addresses);
    return finish(inquiry, &sites, &result->sites, true) && has_memory;
}
