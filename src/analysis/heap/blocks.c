/* Grows and sorts a set of blocks, both without a second copy of it. */
#include "config.h"

#include "analysis/heap/blocks.h"

#include "analysis/common/arrays.h"

#define ROOMY_BUCKETS_EACH 4
#define ADDED_SLOTS_MAX 256
#define FEW_BLOCKS 64
#define ROOMY_BUCKETS_MIN 65536 /* past a few blocks */

/* A power of two. */
static size_t buckets_for(const struct blocks *blocks, size_t slots)
{
    size_t roomy = slots < FEW_BLOCKS
                       ? slots * ROOMY_BUCKETS_EACH
                       : MAX(MIN(slots, blocks->roomy) * ROOMY_BUCKETS_EACH, ROOMY_BUCKETS_MIN - 1);
    /* Every table is fresh memory, so roomy ones grow fourfold. */
    if (roomy >= ROOMY_BUCKETS_MIN)
        roomy = (size_t)1 << ((63 - __builtin_clzll(roomy)) | 1);
    size_t most = MAX(MAX(slots, MIN(roomy, blocks->roomy / 2)), 7);

    return (size_t)2 << (63 - __builtin_clzll(most));
}

static bool make_buckets(struct blocks *blocks, size_t count)
{
    uint32_t *buckets =
        count <= SIZE_MAX / sizeof *buckets ? malloc(count * sizeof *buckets) : NULL;

    if (!buckets)
        return false;
    free(blocks->buckets);
    array_prefer_huge_pages(buckets);
    /* A fresh page that is read first faults twice, and the second time interrupts every thread. */
    blocks->buckets = memset(buckets, 0, count * sizeof *buckets);
    blocks->mask = (uint32_t)(count - 1);
    blocks->shift = 4 + (uint32_t)__builtin_ctzll(count);
    for (size_t i = 0; i < blocks->slots.count; i++) {
        uint32_t *bucket = blocks_bucket(blocks, blocks->slots.items[i].address);

        if (!blocks->slots.items[i].address)
            continue;
        blocks->slots.items[i].next = *bucket;
        *bucket = (uint32_t)i + 1;
    }
    return true;
}

/* Several at a time, so that a growing heap seldom leaves the quick way. */
bool blocks_add_slots(struct blocks *blocks)
{
    size_t count = blocks->slots.count, wanted = count + MIN(1 + count / 8, ADDED_SLOTS_MAX);
    size_t buckets = buckets_for(blocks, wanted - 1), capacity = blocks->slots.capacity;

    if (wanted > INT32_MAX ||
        ((!blocks->buckets || buckets - 1 > blocks->mask) && !make_buckets(blocks, buckets)) ||
        (wanted > capacity &&
         !vec_reserve(&blocks->slots, blocks_capacity_for(blocks, wanted, sizeof(struct block)))))
        return false;
    if (blocks->slots.capacity != capacity)
        array_prefer_huge_pages(blocks->slots.items);
    for (size_t i = count; i < wanted; i++)
        blocks->slots.items[i] = (struct block){.next = i + 1 < wanted ? (uint32_t)i + 2 : 0};
    blocks->slots.count = wanted;
    blocks->spare = (uint32_t)count + 1;
    return true;
}

bool blocks_adopt_slots(struct blocks *blocks, const struct blocks *original)
{
    blocks->spare = original->spare;
    blocks->count = original->count;
    blocks->roomy = MIN(blocks->roomy, ROOMY_BUCKETS_MIN); /* more would cost a short replay more */
    return !original->buckets || make_buckets(blocks, buckets_for(blocks, blocks->slots.count));
}

static void sort_few(struct block *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct block moving = items[i];
        size_t at = i;

        for (; at && items[at - 1].address > moving.address; at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

/* In place, by the highest eight bits in which the addresses differ: at most eight levels deep. */
static void sort_many(struct block *items, size_t count)
{
    uint32_t next[256] = {0}, ends[256];
    uint64_t differing = 0;
    bool is_sorted = true;

    for (size_t i = 1; i < count; i++) {
        differing |= items[i].address ^ items[0].address;
        is_sorted &= items[i].address >= items[i - 1].address;
    }
    if (is_sorted || count <= 32) {
        sort_few(items, is_sorted ? 0 : count);
        return;
    }
    int shift = MAX(56 - __builtin_clzll(differing), 0);
    for (size_t i = 0; i < count; i++)
        next[items[i].address >> shift & 255]++;
    for (uint32_t digit = 0, start = 0; digit < 256; start = ends[digit++]) {
        ends[digit] = start + next[digit];
        next[digit] = start;
    }
    for (uint32_t digit = 0; digit < 256; digit++)
        while (next[digit] < ends[digit]) {
            struct block moving = items[next[digit]];
            uint32_t home = next[moving.address >> shift & 255];

            items[next[digit]] = items[home];
            items[home] = moving;
            next[moving.address >> shift & 255]++;
        }
    for (uint32_t digit = 0, start = 0; digit < 256; start = ends[digit++])
        sort_many(items + start, ends[digit] - start);
}

void blocks_sort(struct blocks *blocks)
{
    size_t kept = 0;

    if (!blocks->buckets)
        return;
    free(blocks->buckets);
    blocks->buckets = NULL;
    for (size_t i = 0; i < blocks->slots.count; i++)
        if (blocks->slots.items[i].address)
            blocks->slots.items[kept++] = blocks->slots.items[i];
    blocks->slots.count = kept;
    sort_many(blocks->slots.items, kept);
}

void blocks_free(struct blocks *blocks)
{
    free(blocks->slots.items);
    free(blocks->buckets);
    *blocks = (struct blocks){.roomy = blocks->roomy};
}
