/* Groups and ranks shares. */
#include "config.h"

#include "analysis/heap/shares.h"

static uint64_t key_of(struct shares *shares, const struct origin *origin)
{
    struct calls *calls = shares->calls;
    uint64_t key = 1;

    if (!shares->by_stack)
        return calls_site(calls, origin)->id;
    calls_unfold(calls, origin);
    for (size_t i = 0; i < calls->stack.count; i++) {
        key = (key + calls->stack.items[i]->id) * 0x9e3779b97f4a7c15u;
        key ^= key >> 31;
    }
    return key;
}

void shares_add(struct shares *shares, const struct origin *origin,
                const uint64_t values[SHARE_VALUES])
{
    static const uint64_t zeros[SHARE_VALUES];
    struct calls *calls = shares->calls;

    if (!memcmp(values, zeros, sizeof zeros))
        return;
    uint64_t key = key_of(shares, origin);
    uintptr_t number = (uintptr_t)table_get(&shares->numbers, key);
    if (calls->has_failed ||
        (!number &&
         !calls_check(calls,
                      vec_push(&shares->list,
                               (struct share){.site = calls->stack.items[0], .origin = *origin}) &&
                          table_put(&shares->numbers, key, (void *)(number = shares->list.count)))))
        return;
    struct share *share = &shares->list.items[number - 1];
    for (unsigned i = 0; i < SHARE_VALUES; i++) {
        share->values[i] = shares->largest >> i & 1 ? MAX(share->values[i], values[i])
                                                    : share->values[i] + values[i];
        shares->totals[i] += values[i];
    }
    if (shares->keeps_parts && values[shares->order])
        calls_check(calls, vec_push(&shares->parts, (struct share_part){share->site, *origin,
                                                                        values[shares->order]}));
    if (values[shares->order] > share->heaviest) {
        share->heaviest = values[shares->order];
        share->origin = *origin;
    }
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *first = a, *second = b;
    int order = larger_first(first->heaviest, second->heaviest);

    for (size_t i = 0; !order && i < SHARE_VALUES; i++)
        order = larger_first(first->values[i], second->values[i]);
    if (!order)
        order = larger_first(second->site->id, first->site->id);
    return order ? order : larger_first(second->origin.stack, first->origin.stack);
}

void shares_sort(struct shares *shares)
{
    table_free(&shares->numbers, NULL);
    for (size_t i = 0; i < shares->list.count; i++)
        shares->list.items[i].heaviest = shares->list.items[i].values[shares->order];
    vec_sort(&shares->list, compare_shares);
    while (shares->drops_zeros && shares->list.count &&
           !shares->list.items[shares->list.count - 1].heaviest)
        shares->list.count--;
}

struct shares shares_of_site(const struct shares *shares, const struct location *site)
{
    struct shares stacks = {.calls = shares->calls, .by_stack = true};

    for (size_t i = 0; i < shares->parts.count; i++)
        if (shares->parts.items[i].site == site)
            shares_add(&stacks, &shares->parts.items[i].origin,
                       (uint64_t[SHARE_VALUES]){shares->parts.items[i].value});
    shares_sort(&stacks);
    return stacks;
}

void shares_free(struct shares *shares)
{
    table_free(&shares->numbers, NULL);
    free(shares->list.items);
    free(shares->parts.items);
}
