/* Short sorted arrays in a row. The kernel joins neighbouring mappings, so a program may make
 * millions, each below the last: one array would have to move them all each time. */
#include "analysis/heap/range_set.h"

#define PART_MAX 512

static size_t find_part(const struct range_set *set, uint64_t address)
{
    size_t low = 0, high = set->parts.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct ranges *part = &set->parts.items[middle];

        if (part->list.items[part->list.count - 1].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct extent *range_set_find(const struct range_set *set, uint64_t address)
{
    size_t at = find_part(set, address);

    if (at == set->parts.count)
        return NULL;
    return &set->parts.items[at].list.items[ranges_find(&set->parts.items[at], address)];
}

static bool split_if_long(struct range_set *set, size_t at)
{
    if (set->parts.items[at].list.count <= PART_MAX)
        return true;
    struct ranges upper = {0};
    upper.list.count = set->parts.items[at].list.count - PART_MAX / 2;
    if (!vec_reserve(&set->parts, set->parts.count + 1) ||
        !vec_reserve(&upper.list, upper.list.count))
        return false;
    struct ranges *part = &set->parts.items[at];
    for (size_t i = 0; i < upper.list.count; i++) {
        upper.list.items[i] = part->list.items[PART_MAX / 2 + i];
        upper.bytes += upper.list.items[i].end - upper.list.items[i].start;
    }
    part->list.count = PART_MAX / 2;
    part->bytes -= upper.bytes;
    memmove(part + 2, part + 1, (set->parts.count++ - at - 1) * sizeof *part);
    part[1] = upper;
    return true;
}

bool range_set_cut(struct range_set *set, struct extent cut, ranges_fn *on_cut, void *context)
{
    for (size_t at = find_part(set, cut.start);
         at < set->parts.count && set->parts.items[at].list.items->start < cut.end;) {
        struct ranges *part = &set->parts.items[at];
        uint64_t before = part->bytes;

        if (!ranges_cut(part, cut, on_cut, context))
            return false;
        set->bytes -= before - part->bytes;
        if (!part->list.count) {
            free(part->list.items);
            memmove(part, part + 1, (--set->parts.count - at) * sizeof *part);
        } else if (!split_if_long(set, at++)) {
            return false;
        }
    }
    return true;
}

bool range_set_add(struct range_set *set, struct extent range)
{
    if (range.start >= range.end)
        return true;
    if (!range_set_cut(set, range, NULL, NULL) || !vec_reserve(&set->parts, 1))
        return false;
    size_t count = MAX(set->parts.count, 1), at = MIN(find_part(set, range.start), count - 1);
    if (!set->parts.count)
        *set->parts.items = (struct ranges){0};
    if (!ranges_add(&set->parts.items[at], range))
        return false;
    set->parts.count = count;
    set->bytes += range.end - range.start;
    return split_if_long(set, at);
}

void range_set_free(struct range_set *set)
{
    for (size_t i = 0; i < set->parts.count; i++)
        free(set->parts.items[i].list.items);
    free(set->parts.items);
}
