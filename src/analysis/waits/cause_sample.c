/* The stretches that are charged to root causes: all of them, or a weighted sample that does not
 * depend on the order in which they come. */
#include "config.h"

#include "analysis/waits/root_causes.h"

/* Past the first number of stretches, about the second are kept, or the third for each thread. */
#define STRETCHES_WHOLE (1 << 17)
#define STRETCHES_KEPT (1 << 16)
#define STRETCHES_PER_THREAD 256

void cause_sample_thin(struct search *search)
{
    struct root_causes *causes = search->causes;
    uint64_t wanted = MAX(STRETCHES_KEPT, (uint64_t)STRETCHES_PER_THREAD * search->waiter_count);
    size_t kept = 0;

    if (search->agreed.stretches > MAX(STRETCHES_WHOLE, wanted))
        causes->threshold = MAX(causes->threshold, search->agreed.stretch_ns / wanted);
    if (causes->threshold / 2 <= causes->thinned_at)
        return;
    /* No branch, since chance decides. */
    VEC_FOR_EACH (stretch, &causes->sample) {
        causes->sample.items[kept] = stretch;
        kept += is_in_sample(&stretch, causes->threshold);
    }
    causes->sample.count = kept;
    causes->thinned_at = causes->threshold;
}

void cause_sample_put(const struct search *search, uint32_t thread, struct packet *packet)
{
    VEC_FOR_EACH (stretch, &search->causes->sample)
        if (stretch.thread == thread && is_in_sample(&stretch, search->causes->threshold))
            packet_put(packet, &stretch, sizeof stretch);
}

static int compare_stretches(const void *a, const void *b)
{
    const struct stretch *first = a, *second = b;

    if (first->start != second->start)
        return COMPARE(first->start, second->start);
    return first->end != second->end ? COMPARE(first->end, second->end)
                                     : COMPARE(first->ns, second->ns);
}

/* Makes them add up to the cause's total again. */
static void weigh(struct wait_cause *cause, uint64_t threshold)
{
    double whole = 0, sum = 0;
    uint64_t given = 0;

    VEC_FOR_EACH (stretch, &cause->stretches)
        whole += (double)MAX(stretch.ns, threshold);
    for (size_t i = 0; i < cause->stretches.count; i++) {
        struct stretch *stretch = &cause->stretches.items[i];

        sum += (double)MAX(stretch->ns, threshold);
        uint64_t reached = (uint64_t)MIN(sum / whole * (double)cause->ns, 1.8e19);
        stretch->ns = MIN(MAX(reached, given), cause->ns) - given;
        given += stretch->ns;
    }
}

void cause_sample_take(struct search *search, struct wait_cause *cause, uint64_t stretches)
{
    struct workers *workers = search->rounds.workers;

    for (unsigned i = 0; i < workers->count; i++)
        for (struct charged_stretch each; packet_take(&workers->from[i], &each, sizeof each);)
            search_check(
                search, vec_push(&cause->stretches,
                                 ((struct stretch){cause->thread, each.start, each.end, each.ns})));
    sort_unless_sorted(cause->stretches.items, cause->stretches.count, sizeof(struct stretch),
                       compare_stretches);
    if ((cause->is_sampled = cause->stretches.count < stretches))
        weigh(cause, search->causes->threshold);
}
