/* Goes through the process's writable memory, and writes the words that look like pointers. There
 * is no table of live blocks here: readers keep the words that lie in one, or in a root. */
#ifndef PRELOAD_SNAPSHOT_SCAN_H
#define PRELOAD_SNAPSHOT_SCAN_H

#include "format/snapshot.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

#define SCAN_MAX_AREAS 262144
#define SCAN_PIECE ((size_t)128 << 10)
#define SCAN_CHUNK ((size_t)256 << 10)
#define SCAN_MAP_PAGES 4096

struct area {
    uintptr_t start, end;
    bool is_scanned, is_shared;
};

/* Large, and used sparsely: give it fresh pages. */
struct scan {
    size_t area_count;
    bool is_cut;
    const struct area *hit; /* the latest that a value lay in */
    uint32_t number, chunk_count;
    struct word last;
    uint8_t *to;
    size_t page, bytes_read;
    int pipe[2];
    bool uses_pipe;

    uintptr_t piece[SCAN_PIECE / sizeof(uintptr_t)];
    uint64_t page_map[SCAN_MAP_PAGES];
    uint8_t in_core[SCAN_MAP_PAGES];
    uint8_t chunk[CHUNK_HEAD_SIZE + SCAN_CHUNK + 2 * WORD_BOUND];
    struct area areas[SCAN_MAX_AREAS]; /* the mappings, by address */
};

/* All of these need a guard. The first returns 0 or a negative errno value. */
int scan_find_areas(struct scan *scan);
bool scan_is_pointer(struct scan *scan, uintptr_t value);
void scan_write_pointers(struct scan *scan);
void scan_close(struct scan *scan);

/* Copies up to SCAN_PIECE bytes to `piece`, and gives how many it could. */
size_t scan_copy(struct scan *scan, uintptr_t address, size_t size);

#pragma GCC visibility pop

#endif
