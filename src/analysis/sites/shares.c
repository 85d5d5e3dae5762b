/* Groups and ranks shares. */
#include "config.h"

#include "analysis/sites/shares.h"

/* A function with fewer callers says enough about itself. */
#define MANY_CALLERS 4
#define PARTS_AHEAD 32

void shares_add(struct shares *shares, const struct origin *origin,
                const uint64_t values[SHARE_VALUES])
{
    struct calls *calls = shares->calls;
    uint64_t any = 0;

    for (unsigned i = 0; i < SHARE_VALUES; i++)
        any |= values[i];
    if (!any)
        return;
    struct location *site = shares->by_stack ? NULL : calls_site(calls, origin);
    uint64_t key = !site             ? calls_stack_key(calls, origin)
                   : shares->by_line ? site->whole_line->id
                                     : site->id;
    uintptr_t number = (uintptr_t)table_get(&shares->numbers, key);
    if (calls->has_failed ||
        (!number &&
         !calls_check(calls,
                      vec_push(&shares->list,
                               (struct share){.site = calls->stack.items[0], .origin = *origin}) &&
                          table_put(&shares->numbers, key, (void *)(number = shares->list.count)))))
        return;
    struct share *share = &shares->list.items[number - 1];
    if (site && site != share->site)
        share->site = calls_join(calls, share->site, site);
    for (unsigned i = 0; i < SHARE_VALUES; i++) {
        share->values[i] = shares->largest >> i & 1 ? MAX(share->values[i], values[i])
                                                    : share->values[i] + values[i];
        shares->totals[i] += values[i];
    }
    if (shares->keeps_parts && values[shares->order])
        calls_check(calls, vec_push(&shares->parts, (struct share_part){share->site, *origin,
                                                                        values[shares->order]}));
    if (values[shares->order] > share->heaviest && !(origin->flags & ORIGIN_IS_SUM)) {
        share->heaviest = values[shares->order];
        share->origin = *origin;
    }
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *first = a, *second = b;
    int order = larger_first(first->key, second->key);

    for (size_t i = 0; !order && i < SHARE_VALUES; i++)
        order = larger_first(first->values[i], second->values[i]);
    if (!order)
        order = COMPARE(first->site->id, second->site->id);
    return order ? order : COMPARE(first->origin.stack, second->origin.stack);
}

void shares_sort(struct shares *shares)
{
    table_free(&shares->numbers, NULL);
    for (size_t i = 0; i < shares->list.count; i++)
        shares->list.items[i].key = shares->list.items[i].values[shares->order];
    vec_sort(&shares->list, compare_shares);
    while (shares->drops_zeros && shares->list.count &&
           !shares->list.items[shares->list.count - 1].key)
        shares->list.count--;
}

void shares_keep_leaders(struct shares *shares, size_t count)
{
    struct shares kept = {.calls = shares->calls};

    for (shares->order = SHARE_VALUES; shares->order-- > 0;) {
        shares_sort(shares);
        for (size_t i = 0; i < MIN(shares->list.count, count); i++)
            if (!table_get(&kept.numbers, shares->list.items[i].site->id))
                calls_check(shares->calls,
                            table_put(&kept.numbers, shares->list.items[i].site->id, shares) &&
                                vec_push(&kept.list, shares->list.items[i]));
    }
    shares_free(shares);
    *shares = kept;
}

struct share shares_heaviest_stack(const struct shares *shares, const struct share *share,
                                   size_t *count)
{
    struct shares stacks = {.calls = shares->calls, .by_stack = true};

    for (size_t i = 0, ahead = 0; i < shares->parts.count; i++) {
        const struct share_part *parts = shares->parts.items;

        if (parts[i].site != share->site)
            continue;
        for (ahead = MAX(ahead, i); ahead < MIN(i + PARTS_AHEAD, shares->parts.count); ahead++)
            if (parts[ahead].site == share->site)
                calls_prefetch(&parts[ahead].origin);
        shares_add(&stacks, &parts[i].origin, (uint64_t[SHARE_VALUES]){parts[i].value});
    }
    const struct share *first = NULL;
    for (const struct share *at = stacks.list.items;
         at && at < stacks.list.items + stacks.list.count; at++)
        if (!first || compare_shares(at, first) < 0)
            first = at;
    struct share heaviest = first ? *first : *share;
    *count = stacks.list.count;
    shares_free(&stacks);
    return heaviest;
}

bool shares_likely_wrapper(const struct shares *shares)
{
    const struct location *site = shares->list.count ? shares->list.items->site : NULL;
    const struct location *callers[MANY_CALLERS];
    size_t count = 0;

    if (!site || !*site->function || site->is_wrapper)
        return false;
    for (size_t i = 0; i < shares->parts.count && count < MANY_CALLERS; i++) {
        const struct share_part *part = &shares->parts.items[i];
        const struct location *caller =
            part->site == site ? calls_caller(shares->calls, &part->origin) : NULL;
        bool is_new = caller && caller->whole_function != site->whole_function;

        for (size_t n = 0; is_new && n < count; n++)
            is_new = callers[n] != caller->whole_function;
        if (is_new)
            callers[count++] = caller->whole_function;
    }
    return count == MANY_CALLERS;
}

void shares_free(struct shares *shares)
{
    table_free(&shares->numbers, NULL);
    free(shares->list.items);
    free(shares->parts.items);
}
