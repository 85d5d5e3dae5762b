/* Sweeps the starts and ends of each slice of waits in their order. The waiting threads form trees,
 * and each root answers for the load of its tree. */
#include "config.h"

#include "analysis/waits/root_causes.h"

#define DIGIT_BITS_MOST 11
#define DIGITS (1 << DIGIT_BITS_MOST)

/* Before a thread's load changes, or it starts to wait. */
static inline void charge_load(struct search *search, struct chain_node *root, int64_t time)
{
    chain_node_charge(search, root, root->loaded_since, time,
                      root->load * ((uint64_t)time - (uint64_t)root->loaded_since));
    root->loaded_since = time;
}

/* The load may be negative, modulo 2^64. */
static inline void add_load(struct search *search, struct chain_node *node, uint64_t load,
                            int64_t time)
{
    for (; node->awaited; node = node->awaited)
        node->load += load;
    charge_load(search, node, time);
    node->load += load;
}

/* A wait that would close a cycle, as in a deadlock, passes on no load but its own. */
static inline void start_wait(struct search *search, const struct wait_link *link, int64_t time)
{
    struct chain_node *waiter = &search->causes->nodes[link->waiter];
    struct chain_node *cause = &search->causes->nodes[link->cause], *root = cause;
    uint64_t load = waiter->is_wanted & !link->is_spin;

    while (root->awaited)
        root = root->awaited;
    if (!waiter->awaited && root != waiter) {
        charge_load(search, waiter, time);
        waiter->awaited = cause;
        load += waiter->load;
    }
    add_load(search, cause, load, time);
}

static inline void end_wait(struct search *search, const struct wait_link *link, int64_t time)
{
    struct chain_node *waiter = &search->causes->nodes[link->waiter];
    struct chain_node *cause = &search->causes->nodes[link->cause];
    uint64_t load = waiter->is_wanted & !link->is_spin;

    if (waiter->awaited == cause) {
        waiter->awaited = NULL;
        waiter->loaded_since = time;
        load += waiter->load;
    }
    add_load(search, cause, -load, time);
}

/* The ends of a slice's waits are numbered first, and then their starts. */
struct slice {
    struct wait_link *links;
    size_t count;
    int64_t from, until;
};

static inline int64_t time_of(const struct slice *slice, uint32_t number)
{
    return number < slice->count ? MIN(slice->links[number].end, slice->until)
                                 : MAX(slice->links[number - slice->count].start, slice->from);
}

/* Sorts by that many digits of the items' upper halves. Gives which of the two arrays has them. */
ALWAYS_INLINE uint64_t *sort_by_digits(uint64_t *items, uint64_t *spare, size_t count,
                                       unsigned digits, unsigned bits)
{
    uint32_t mask = (1u << bits) - 1, places[3][DIGITS], sums[3] = {0};

    for (unsigned digit = 0; digit < digits; digit++)
        memset(places[digit], 0, (mask + 1) * sizeof **places);
    for (size_t i = 0; i < count; i++) {
        uint64_t key = items[i] >> 32;

        for (unsigned digit = 0; digit < digits; digit++, key >>= bits)
            places[digit][key & mask]++;
    }
    for (uint32_t i = 0; i <= mask; i++)
        for (unsigned digit = 0; digit < digits; digit++) {
            uint32_t equal = places[digit][i];

            places[digit][i] = sums[digit];
            sums[digit] += equal;
        }
    for (unsigned digit = 0, shift = 32; digit < digits; digit++, shift += bits) {
        uint64_t *sorted = spare;

        for (size_t i = 0; i < count; i++)
            sorted[places[digit][items[i] >> shift & mask]++] = items[i];
        spare = items;
        items = sorted;
    }
    return items;
}

static uint64_t *sort_items(uint64_t *items, uint64_t *spare, size_t count, unsigned bits)
{
    return bits > 2 * DIGIT_BITS_MOST ? sort_by_digits(items, spare, count, 3, (bits + 2) / 3)
                                      : sort_by_digits(items, spare, count, 2, (bits + 1) / 2);
}

/* Gives the numbers by time, in the lower halves. The upper ones have the time within the slice; if
 * it is wide, only the upper half of that. */
static const uint64_t *sort_slice(const struct slice *slice, uint64_t *items)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(ns_between(slice->from, slice->until) | 1);
    const int64_t from = slice->from, until = slice->until;
    const struct wait_link *links = slice->links;
    size_t count = slice->count;

    for (size_t i = 0; i < count; i++) {
        items[i] = ((uint64_t)MIN(links[i].end, until) - (uint64_t)from) << 32 | i;
        items[count + i] =
            ((uint64_t)MAX(links[i].start, from) - (uint64_t)from) << 32 | (count + i);
    }
    uint64_t *sorted = sort_items(items, items + 2 * count, 2 * count, MIN(bits, 32));
    if (bits <= 32)
        return sorted;
    for (size_t i = 0; i < 2 * count; i++)
        items[i] =
            ns_between(from, time_of(slice, (uint32_t)sorted[i])) >> 32 << 32 | (uint32_t)sorted[i];
    return sort_items(items, items + 2 * count, 2 * count, bits - 32);
}

static int compare_links(const void *a, const void *b)
{
    const struct wait_link *first = *(const struct wait_link *const *)a,
                           *second = *(const struct wait_link *const *)b;

    if (first->start != second->start)
        return COMPARE(first->start, second->start);
    if (first->waiter != second->waiter)
        return COMPARE(first->waiter, second->waiter);
    return first->cause != second->cause ? COMPARE(first->cause, second->cause)
                                         : COMPARE(first->is_spin, second->is_spin);
}

/* Which of the waits that start together closes a cycle must not depend on how they were found.
 * Gives how many there are. */
static size_t start_together(struct search *search, const struct slice *slice,
                             const uint64_t *items, size_t left, int64_t time)
{
    struct root_causes *causes = search->causes;

    causes->tied.count = 0;
    for (size_t i = 0; i < left && time_of(slice, (uint32_t)items[i]) == time; i++)
        if (!search_check(
                search, vec_push(&causes->tied, &slice->links[(uint32_t)items[i] - slice->count])))
            return left;
    vec_sort(&causes->tied, compare_links);
    VEC_FOR_EACH (link, &causes->tied)
        start_wait(search, link, time);
    return causes->tied.count;
}

static void sweep_slice(struct search *search, const struct slice *slice)
{
    size_t count = 2 * slice->count;

    if (!count || !search_check(search, vec_reserve(&search->causes->order, 2 * count)))
        return;
    const uint64_t *items = sort_slice(slice, search->causes->order.items);
    bool is_wide = ns_between(slice->from, slice->until) > UINT32_MAX;

    for (size_t i = 0; i < count; i++) {
        uint32_t number = (uint32_t)items[i];
        int64_t time = unlikely(is_wide) ? time_of(slice, number)
                                         : (int64_t)((uint64_t)slice->from + (items[i] >> 32));

        if (number < slice->count)
            end_wait(search, &slice->links[number], time);
        else if (i + 1 < count && unlikely(items[i + 1] >> 32 == items[i] >> 32))
            i += start_together(search, slice, items + i, count - i, time) - 1;
        else
            start_wait(search, &slice->links[number - slice->count], time);
    }
}

void root_causes_sweep(struct search *search)
{
    struct root_causes *causes = search->causes;

    for (size_t i = 0; i < causes->own_count; i++) {
        struct slice_links *own = &causes->slices.items[i];
        int64_t from = (int64_t)((uint64_t)causes->from + (causes->first_own + i) * causes->width);
        uint64_t width = MIN(causes->width, ns_between(from, causes->until));

        sweep_slice(search, &(struct slice){own->links.items, own->links.count, from,
                                            (int64_t)((uint64_t)from + width)});
        own->links.count = 0;
        /* A burst may fall in any slice, and must not leave all of them large. */
        if (own->links.capacity > 8 * causes->slice_waits) {
            free(own->links.items);
            *own = (struct slice_links){0};
        }
    }
}
