/* Reads lines such as "7f3a00000000 default anon=8192 N0=8190 N1=2". Paths have no bare spaces. */
#include "config.h"

#include "preload/pages/numa_maps.h"

#include <stdlib.h>

static uint16_t sole_node(const char *line)
{
    uint64_t sum = 0, most = 0, best = PAGES_NO_NODE;

    for (char *end; (line = strstr(line, " N")); line = end) {
        uint64_t node = strtoull(line + 2, &end, 10);
        uint64_t pages = *end == '=' ? strtoull(end + 1, &end, 10) : 0;

        sum += pages;
        best = pages > most ? node : best;
        most = MAX(most, pages);
    }
    return best < PAGES_MAX_NODES && sum - most <= sum / 100 ? (uint16_t)best : PAGES_NO_NODE;
}

uint16_t numa_maps_node_at(struct numa_maps *maps, uint64_t address)
{
    if (!maps->is_tried) {
        maps->is_tried = true;
        maps->is_open = proc_lines_open(maps->lines, "numa_maps");
        maps->next_node = PAGES_NO_NODE;
    }
    while (maps->next_start <= address) {
        const char *line = maps->is_open ? proc_lines_next(maps->lines) : NULL;

        maps->node = maps->next_node;
        maps->next_start = line ? strtoull(line, NULL, 16) : UINT64_MAX;
        maps->next_node = line ? sole_node(line) : PAGES_NO_NODE;
    }
    return maps->is_open && maps->lines->has_failed ? PAGES_NO_NODE : maps->node;
}

void numa_maps_close(struct numa_maps *maps)
{
    if (maps->is_open)
        proc_lines_close(maps->lines);
}
