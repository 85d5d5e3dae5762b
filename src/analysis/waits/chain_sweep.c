/* Sweeps the starts and ends of each slice of waits in their order. The waiting threads form trees,
 * and each root answers for the load of its tree. */
#include "config.h"

#include "analysis/waits/root_causes.h"

#define DIGIT_BITS_MOST 11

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
    uint64_t load = waiter->is_wanted;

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
    uint64_t load = waiter->is_wanted;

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

/* Sorts items by `bits` of their upper halves, and gives where they are then. */
static uint64_t *radix_sort(uint64_t *from, uint64_t *to, size_t count, unsigned bits)
{
    unsigned passes = (bits + DIGIT_BITS_MOST - 1) / DIGIT_BITS_MOST;
    unsigned digit_bits = (bits + passes - 1) / passes;
    uint32_t mask = (1u << digit_bits) - 1, places[1 << DIGIT_BITS_MOST];

    for (unsigned shift = 32; passes--; shift += digit_bits) {
        uint64_t *sorted = to;

        memset(places, 0, (mask + 1) * sizeof *places);
        for (size_t i = 0; i < count; i++)
            places[from[i] >> shift & mask]++;
        for (uint32_t i = 0, sum = 0, each; i <= mask; i++, sum += each) {
            each = places[i];
            places[i] = sum;
        }
        for (size_t i = 0; i < count; i++)
            to[places[from[i] >> shift & mask]++] = from[i];
        to = from;
        from = sorted;
    }
    return from;
}

/* Gives the numbers by time, in the lower halves. */
static const uint64_t *sort_slice(const struct slice *slice, uint64_t *room)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(ns_between(slice->from, slice->until) | 1);
    size_t count = 2 * slice->count;
    uint64_t *items = room;

    for (unsigned shift = 0; shift < bits; shift += 32) {
        for (size_t i = 0; i < count; i++) {
            uint32_t number = (uint32_t)(shift ? items[i] : i);

            items[i] = ns_between(slice->from, time_of(slice, number)) >> shift << 32 | number;
        }
        items =
            radix_sort(items, items == room ? room + count : room, count, MIN(bits - shift, 32));
    }
    return items;
}

static int compare_links(const void *a, const void *b)
{
    const struct wait_link *first = *(const struct wait_link *const *)a,
                           *second = *(const struct wait_link *const *)b;

    if (first->start != second->start)
        return COMPARE(first->start, second->start);
    return first->waiter != second->waiter ? COMPARE(first->waiter, second->waiter)
                                           : COMPARE(first->cause, second->cause);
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
    for (size_t i = 0; i < count; i++) {
        uint32_t number = (uint32_t)items[i];
        int64_t time = time_of(slice, number);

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

    if (!causes->received.count)
        return;
    size_t *places = calloc(causes->slice_count + 1, sizeof *places);
    if (search_check(search, places && vec_reserve(&causes->sorted, causes->received.count))) {
        VEC_FOR_EACH (link, &causes->received)
            places[link.slice + 1]++;
        for (size_t i = 1; i < causes->slice_count; i++)
            places[i] += places[i - 1];
        VEC_FOR_EACH (link, &causes->received)
            causes->sorted.items[places[link.slice]++] = link;
        for (size_t i = 0, first = 0; i < causes->slice_count; first = places[i++]) {
            int64_t from = (int64_t)((uint64_t)causes->from + i * causes->width);
            uint64_t width = MIN(causes->width, ns_between(from, causes->until));

            sweep_slice(search, &(struct slice){causes->sorted.items + first, places[i] - first,
                                                from, (int64_t)((uint64_t)from + width)});
        }
    }
    causes->received.count = 0;
    free(places);
}
