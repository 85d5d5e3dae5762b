/* Compares two moments or two runs by call site. */
#include "config.h"

#include "analysis/heap/results.h"

static struct location *paired_as(const struct heap_diff *diff, struct location *site)
{
    return diff->sides[BEFORE].sites.by_line ? site->whole_line : site;
}

void heap_diff_add(struct heap_diff *diff, enum side side, const struct heap_analysis *analysis,
                   struct calls *calls, unsigned order, bool has_two_runs)
{
    struct diff_side *own = &diff->sides[side];

    /* One of two runs seldom has its source still, and so its variables. */
    own->sites = (struct shares){calls, .by_line = has_two_runs, .order = order};
    FOR_EACH_STACK_TOTAL (at,
                          has_two_runs ? &analysis->whole.live_heap : &analysis->state->live_heap)
        site_match_add(&diff->match, side, paired_as(diff, calls_site(calls, &at->origin)),
                       at->allocated);
    heap_sites(analysis, &own->sites,
               FIGURES(LIVE_BYTES, LIVE_BLOCKS, ALLOCATED_BYTES, ALLOCATED_BLOCKS,
                       has_two_runs ? OF_RUN | PEAK_BYTES : 0));
    calls_check(calls, heap_summarize(analysis, false, &own->summary));
    own->when = analysis_when(analysis);
}

static void add_change(struct heap_diff *diff, const struct share *old, const struct share *new)
{
    const struct share *latest = new ? new : old;
    struct site_change change = {.site = latest->site, .origin = latest->origin};

    if (old && old->site->whole_line != latest->site->whole_line)
        change.moved_from = old->site;
    else if (old && old->heaviest > latest->heaviest)
        change.origin = old->origin;
    if (old)
        memcpy(change.values[BEFORE], old->values, sizeof old->values);
    if (new)
        memcpy(change.values[AFTER], new->values, sizeof new->values);
    calls_check(diff->sides->sites.calls, vec_push(&diff->changes, change));
}

void heap_diff_pair(struct heap_diff *diff, const struct trace_set *before,
                    const struct trace_set *after)
{
    const struct shares *old = &diff->sides[BEFORE].sites, *new = &diff->sides[AFTER].sites;
    /* By the id of a site, the newer shares that have no older one yet. */
    const struct share **unpaired = array_alloc(new->calls->locations.count, sizeof(void *));

    site_match_pair(&diff->match, before, after);
    if (calls_check(new->calls, unpaired && !diff->match.has_failed) && !new->calls->has_failed) {
        for (size_t i = 0; i < new->list.count; i++)
            unpaired[paired_as(diff, new->list.items[i].site)->id] = &new->list.items[i];
        for (size_t i = 0; i < old->list.count; i++) {
            const struct location *partner =
                site_match_partner(&diff->match, BEFORE, paired_as(diff, old->list.items[i].site));

            add_change(diff, &old->list.items[i], partner ? unpaired[partner->id] : NULL);
            if (partner)
                unpaired[partner->id] = NULL;
        }
        for (size_t i = 0; i < new->list.count; i++)
            if (unpaired[paired_as(diff, new->list.items[i].site)->id])
                add_change(diff, NULL, &new->list.items[i]);
    }
    free(unpaired);
}

static int compare_changes(const void *a, const void *b)
{
    const struct site_change *first = a, *second = b;
    int order = larger_first(first->size, second->size);

    for (enum side side = BEFORE; !order && side <= AFTER; side++)
        order = larger_first(first->values[side][DIFF_LIVE], second->values[side][DIFF_LIVE]);
    return order ? order : larger_first(second->site->id, first->site->id);
}

size_t heap_diff_rank(struct heap_diff *diff, unsigned value)
{
    size_t count = 0;

    for (size_t i = 0; i < diff->changes.count; i++) {
        struct site_change *change = &diff->changes.items[i];
        uint64_t growth = change->values[AFTER][value] - change->values[BEFORE][value];

        change->size = (int64_t)growth < 0 ? 0 - growth : growth;
        count += growth != 0;
    }
    vec_sort(&diff->changes, compare_changes);
    return count;
}

void heap_diff_free(struct heap_diff *diff)
{
    for (enum side side = BEFORE; side <= AFTER; side++) {
        shares_free(&diff->sides[side].sites);
        free(diff->sides[side].summary.ranks);
    }
    site_match_free(&diff->match);
    free(diff->changes.items);
}
