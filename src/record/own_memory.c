/* A list of bitmaps, one for each 128 MiB of addresses that the recorder has used. */
#include "config.h"

#include "record/own_memory.h"

#include <errno.h>

#include "base/bytes.h"
#include "record/sys.h"

#define GRAIN_BITS 12
#define ZONE_GRAINS ((uintptr_t)1 << 15)
#define WORD_BITS (8 * sizeof(uintptr_t))
#define ZONE_WORDS (ZONE_GRAINS / WORD_BITS)

enum plane { OWN, DROPPED, PLANES };

struct zone {
    struct zone *_Atomic next;
    uintptr_t first; /* grain */
    _Atomic uintptr_t words[PLANES][ZONE_WORDS];
};

static struct zone *_Atomic zones;

/* Most processes need no more, and so make no system call for this. */
static struct zone first_zones[2];
static atomic_uint zones_made;

/* One that a rival's makes needless is not worth giving back. */
static struct zone *make_zone(uintptr_t first)
{
    unsigned number = zones_made++;
    int saved = errno;
    struct zone *zone =
        number < COUNT_OF(first_zones) ? &first_zones[number] : sys_map_unlisted(sizeof *zone);

    errno = saved;
    if (zone)
        zone->first = first;
    return zone;
}

static struct zone *find_zone(uintptr_t first, bool adds)
{
    struct zone *made = NULL;

    for (struct zone *_Atomic *link = &zones;;) {
        struct zone *zone = *link;

        if (!zone && (!adds || (!made && !(made = make_zone(first)))))
            return NULL;
        if (!zone && atomic_compare_exchange_strong(link, &zone, made))
            return made;
        if (zone->first == first)
            return zone;
        link = &zone->next;
    }
}

static void change(enum plane plane, const void *start, size_t size, bool is_set)
{
    uintptr_t grain = (uintptr_t)start >> GRAIN_BITS;
    uintptr_t end = round_up((uintptr_t)start + size, sys_page_size()) >> GRAIN_BITS;
    struct zone *zone = NULL;

    for (uintptr_t count; grain < end; grain += count) {
        count = MIN(end - grain, WORD_BITS - grain % WORD_BITS);
        if (!zone || grain % ZONE_GRAINS == 0)
            zone = find_zone(grain - grain % ZONE_GRAINS, is_set);
        if (!zone)
            continue;
        _Atomic uintptr_t *word = &zone->words[plane][grain % ZONE_GRAINS / WORD_BITS];
        uintptr_t bits = (((uintptr_t)2 << (count - 1)) - 1) << grain % WORD_BITS;
        if (is_set)
            *word |= bits;
        else if (*word & bits)
            *word &= ~bits;
    }
}

static atomic_bool has_dropped;

void own_memory_add(const void *start, size_t size)
{
    if (has_dropped)
        change(DROPPED, start, size, false);
    change(OWN, start, size, true);
}

void own_memory_remove(const void *start, size_t size)
{
    change(OWN, start, size, false);
}

void own_memory_drop_on_fork(const void *start, size_t size)
{
    has_dropped = true;
    change(DROPPED, start, size, true);
}

void own_memory_after_fork(void)
{
    for (struct zone *zone = has_dropped ? zones : NULL; zone; zone = zone->next)
        for (size_t i = 0; i < ZONE_WORDS; i++)
            if (zone->words[DROPPED][i])
                zone->words[OWN][i] &= ~atomic_exchange(&zone->words[DROPPED][i], 0);
}

/* The first grain from `at` on that is as wanted, or ZONE_GRAINS. */
static uintptr_t seek(const struct zone *zone, uintptr_t at, bool is_own)
{
    for (; at < ZONE_GRAINS; at += WORD_BITS - at % WORD_BITS) {
        uintptr_t word = zone->words[OWN][at / WORD_BITS];

        if ((word = (is_own ? word : ~word) >> at % WORD_BITS))
            return at + (uintptr_t)__builtin_ctzll(word);
    }
    return ZONE_GRAINS;
}

bool own_memory_find(uintptr_t address, uintptr_t *start, uintptr_t *end)
{
    for (uintptr_t grain = address >> GRAIN_BITS;;) {
        const struct zone *nearest = NULL;

        for (const struct zone *zone = zones; zone; zone = zone->next)
            if (zone->first + ZONE_GRAINS > grain && (!nearest || zone->first < nearest->first))
                nearest = zone;
        if (!nearest)
            return false;
        uintptr_t at = seek(nearest, grain - MIN(grain, nearest->first), true);
        if (at < ZONE_GRAINS) {
            *start = (nearest->first + at) << GRAIN_BITS;
            *end = (nearest->first + seek(nearest, at + 1, false)) << GRAIN_BITS;
            return true;
        }
        grain = nearest->first + ZONE_GRAINS;
    }
}
