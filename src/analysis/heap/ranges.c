/* A sorted array, for ranges that are few or come in order. */
#include "analysis/heap/ranges.h"

size_t ranges_find(const struct ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ranges->list.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void replace(struct ranges *ranges, size_t first, size_t end, const struct extent *with,
                    size_t count)
{
    size_t after = ranges->list.count - end;

    memmove(ranges->list.items + first + count, ranges->list.items + end, after * sizeof *with);
    memcpy(ranges->list.items + first, with, count * sizeof *with);
    ranges->list.count = first + count + after;
}

bool ranges_cut(struct ranges *ranges, struct extent cut, ranges_fn *on_cut, void *context)
{
    size_t first = ranges_find(ranges, cut.start), end = first, count = 0;
    struct extent kept[2];

    if (!vec_reserve(&ranges->list, ranges->list.count + 2)) /* also for what ranges_add adds */
        return false;
    for (;
         cut.start < cut.end && end < ranges->list.count && ranges->list.items[end].start < cut.end;
         end++) {
        struct extent whole = ranges->list.items[end];
        struct extent part = {MAX(whole.start, cut.start), MIN(whole.end, cut.end)};

        if (on_cut)
            on_cut(context, whole, part);
        ranges->bytes -= part.end - part.start;
        if (whole.start < part.start)
            kept[count++] = (struct extent){whole.start, part.start};
        if (part.end < whole.end)
            kept[count++] = (struct extent){part.end, whole.end};
    }
    if (end > first)
        replace(ranges, first, end, kept, count);
    return true;
}

bool ranges_add(struct ranges *ranges, struct extent range)
{
    if (range.start >= range.end)
        return true;
    if (!ranges_cut(ranges, range, NULL, NULL))
        return false;
    size_t at = ranges_find(ranges, range.start);
    replace(ranges, at, at, &range, 1);
    ranges->bytes += range.end - range.start;
    return true;
}
