/* The nodes of whole mappings, from /proc's numa_maps. That counts the pages that NUMA balancing
 * has marked, of which move_pages in Linux 6.1 says that they are not there. */
#ifndef PRELOAD_PAGES_NUMA_MAPS_H
#define PRELOAD_PAGES_NUMA_MAPS_H

#include "preload/pages/proc_files.h"

#pragma GCC visibility push(hidden)

/* Set `lines`, and zero the rest. The kernel walks the pages again, so the file is read only if it
 * is asked for, and only so far. */
struct numa_maps {
    struct proc_lines *lines;
    bool is_tried, is_open;
    uint16_t node, next_node;
    uint64_t next_start;
};

/* The node that has all but a hundredth of the mapping at this address, or PAGES_NO_NODE. Addresses
 * must not fall from call to call. */
uint16_t numa_maps_node_at(struct numa_maps *maps, uint64_t address);
void numa_maps_close(struct numa_maps *maps);

#pragma GCC visibility pop

#endif
