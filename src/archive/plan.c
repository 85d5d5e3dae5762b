/* Looks at all of an archive's processes together. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "archive/archive.h"
#include "read/topology.h"

#define RANGES_SHOWN 20

struct archive_entry archive_entry_of(const struct process *process)
{
    return (struct archive_entry){trace_set_identity(process),
                                  topology_is_known(process) ? process->topology : 0,
                                  process->info.rank, process->world_size};
}

bool archive_plan(struct archive_entry *entries, size_t count)
{
    struct table stored = {0};
    bool has_memory = true;

    for (struct archive_entry *entry = entries; has_memory && entry < entries + count; entry++)
        if (table_get(&stored, entry->topology))
            entry->topology = 0;
        else
            has_memory = table_put(&stored, entry->topology, entry);
    table_free(&stored, NULL);
    return has_memory;
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(((const struct archive_entry *)a)->rank,
                   ((const struct archive_entry *)b)->rank);
}

struct gaps {
    char text[RANGES_SHOWN * 24 + 8];
    size_t size, ranges;
    int64_t ranks;
};

static void add_gap(struct gaps *gaps, int64_t first, int64_t end)
{
    char *to = gaps->text + gaps->size;

    if (first >= end)
        return;
    gaps->ranks += end - first;
    if (gaps->ranges < RANGES_SHOWN)
        gaps->size += (size_t)sprintf(to, first + 1 < end ? ",%" PRId64 "-%" PRId64 : ",%" PRId64,
                                      first, end - 1);
    else if (gaps->ranges == RANGES_SHOWN)
        sprintf(to, ",...");
    gaps->ranges++;
}

void archive_note_missing_ranks(struct archive_entry *entries, size_t count, struct report *report)
{
    struct gaps gaps = {0};
    int64_t next = 0, world = 0;

    if (count)
        qsort(entries, count, sizeof *entries, compare_ranks);
    for (const struct archive_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->rank < 0)
            continue;
        add_gap(&gaps, next, entry->rank);
        next = entry->rank + 1;
        world = MAX(world, MAX(next, (int64_t)entry->world_size));
    }
    add_gap(&gaps, next, world);
    if (gaps.ranks)
        report_note(report, "%s %s %s missing; the archive has %" PRId64 " of %" PRId64 " ranks",
                    gaps.ranks > 1 ? "ranks" : "rank", gaps.text + 1, gaps.ranks > 1 ? "are" : "is",
                    world - gaps.ranks, world);
}
