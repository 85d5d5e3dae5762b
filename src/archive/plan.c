/* Looks at all of an archive's processes together. */
#include "config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "archive/archive.h"
#include "base/range_list.h"
#include "read/topology.h"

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

void archive_note_missing_ranks(struct archive_entry *entries, size_t count, struct report *report)
{
    struct range_list gaps = {.limit = RANGE_LIST_MAX};
    uint64_t next = 0, world = 0;

    if (count)
        qsort(entries, count, sizeof *entries, compare_ranks);
    for (const struct archive_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->rank < 0)
            continue;
        if (entry->rank)
            range_list_add(&gaps, next, (uint64_t)entry->rank - 1);
        next = (uint64_t)entry->rank + 1;
        world = MAX(world, MAX(next, entry->world_size));
    }
    if (world)
        range_list_add(&gaps, next, world - 1);
    if (gaps.numbers)
        report_note(report, "%s %s %s missing; the archive has %" PRIu64 " of %" PRIu64 " ranks",
                    gaps.numbers > 1 ? "ranks" : "rank", gaps.text, gaps.numbers > 1 ? "are" : "is",
                    world - gaps.numbers, world);
}
