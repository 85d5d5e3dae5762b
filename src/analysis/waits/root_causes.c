/* Charges each moment of a wait to the thread at the end of its chain: the first, from the waiting
 * thread on, that is not waiting itself at that moment.
 *
 * Waits become known out of order, so their starts and ends are buffered, and then swept by time.
 * The waiting threads form trees, and each root answers for the load of its tree. */
#include "config.h"

#include "analysis/waits/search.h"

/* With this many starts and ends, the earlier half is swept. */
#define LINKS_MAX (1 << 16)

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

/* Any two neighbours then exceed `most`, so about half are left at most. */
static void merge_short_stretches(struct search *search, struct wait_cause *cause)
{
    struct stretch *items = cause->stretches.items, *kept = items;
    uint64_t most = cause->ns / (search->stretch_limit / 4);

    for (size_t i = 1; i < cause->stretches.count; i++)
        if (kept->ns + items[i].ns <= most)
            stretch_merge(kept, &items[i], &search->random);
        else
            *++kept = items[i];
    cause->stretches.count = (size_t)(kept + 1 - items);
    cause->is_sampled = true;
}

void root_causes_charge(struct search *search, struct waiter *root, struct stretch stretch)
{
    struct wait_cause *cause = &root->cause;

    if (!stretch.ns)
        return;
    if (cause->stretches.count >= search->stretch_limit)
        merge_short_stretches(search, cause);
    cause->ns += stretch.ns;
    search_check(search, vec_push(&cause->stretches, stretch));
}

/* Before a thread's load changes, or it starts to wait. */
static void charge_load(struct search *search, struct waiter *root, int64_t time)
{
    if (root->load)
        root_causes_charge(search, root,
                           (struct stretch){root->thread, root->loaded_since, time,
                                            root->load * ns_between(root->loaded_since, time)});
    root->loaded_since = time;
}

/* The load may be negative, modulo 2^64. */
static void add_load(struct search *search, struct waiter *waiter, uint64_t load, int64_t time)
{
    for (; waiter->awaited; waiter = waiter->awaited)
        waiter->load += load;
    charge_load(search, waiter, time);
    waiter->load += load;
}

static const struct waiter *root_of(const struct waiter *waiter)
{
    while (waiter->awaited)
        waiter = waiter->awaited;
    return waiter;
}

/* A wait that would close a cycle, as in a deadlock, passes on no load but its own. */
static void take_link(struct search *search, const struct wait_link *link)
{
    struct waiter *waiter = link->waiter;
    uint64_t load = waiter->is_wanted;

    if (link->is_start && !waiter->awaited && root_of(link->cause) != waiter) {
        charge_load(search, waiter, link->time);
        waiter->awaited = link->cause;
        load += waiter->load;
    } else if (!link->is_start && waiter->awaited == link->cause) {
        waiter->awaited = NULL;
        waiter->loaded_since = link->time;
        load += waiter->load;
    }
    add_load(search, link->cause, link->is_start ? load : -load, link->time);
}

/* A negative shift gives what orders the links of one time: ends come before starts. */
static inline size_t digit_of(const struct wait_link *link, int64_t least, int shift)
{
    return shift < 0 ? link->is_start : ns_between(least, link->time) >> shift & (DIGITS - 1);
}

/* A radix sort, since qsort would take a third of the whole analysis. */
static bool sort_links(struct search *search)
{
    size_t count = search->links.count;
    int64_t least = INT64_MAX, most = INT64_MIN;

    if (!vec_reserve(&search->links, 2 * count))
        return false;
    struct wait_link *from = search->links.items, *to = from + count;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, from[i].time);
        most = MAX(most, from[i].time);
    }
    for (int shift = -DIGIT_BITS; shift < 0 || (shift < 64 && ns_between(least, most) >> shift);
         shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {0};
        struct wait_link *sorted = to;

        for (size_t i = 0; i < count; i++)
            places[digit_of(&from[i], least, shift) + 1]++;
        for (size_t i = 1; i < DIGITS; i++)
            places[i] += places[i - 1];
        for (size_t i = 0; i < count; i++)
            to[places[digit_of(&from[i], least, shift)]++] = from[i];
        to = from;
        from = sorted;
    }
    memmove(search->links.items, from, count * sizeof *from);
    return true;
}

static void sweep(struct search *search, size_t count)
{
    if (!count || !search_check(search, sort_links(search)))
        return;
    struct wait_link *links = search->links.items;
    for (size_t i = 0; i < count; i++)
        take_link(search, &links[i]);
    search->swept_until = links[count - 1].time;
    search->links.count -= count;
    memmove(links, links + count, search->links.count * sizeof *links);
}

void root_causes_add(struct search *search, struct waiter *waiter, struct waiter *cause,
                     int64_t start, int64_t end)
{
    if (search->links.count >= LINKS_MAX)
        sweep(search, LINKS_MAX / 2);
    if (start < search->swept_until && waiter->is_wanted) {
        struct stretch late = search_clip(search, cause, start, MIN(end, search->swept_until));

        search->unfollowed_ns += late.ns;
        root_causes_charge(search, cause, late);
    }
    if ((start = MAX(start, search->swept_until)) < end)
        search_check(search,
                     vec_push(&search->links, ((struct wait_link){start, waiter, cause, true})) &&
                         vec_push(&search->links, ((struct wait_link){end, waiter, cause, false})));
}

void root_causes_finish(struct search *search)
{
    sweep(search, search->links.count);
}
