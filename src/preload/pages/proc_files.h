/* Reads what /proc says of the process's memory. It allocates nothing, takes no lock and needs
 * little stack. All of it may change errno. */
#ifndef PRELOAD_PAGES_PROC_FILES_H
#define PRELOAD_PAGES_PROC_FILES_H

#include "format/page_samples.h"

#pragma GCC visibility push(hidden)

/* These give a descriptor, on a high number if there is one, or -1. The second takes a name such
 * as "maps", and works after the first thread has ended. */
int proc_open(const char *path);
int proc_open_own(const char *name);

#define PROC_LINE_MAX 4608

struct proc_lines {
    int fd;
    bool has_failed;
    size_t at, size;
    char text[2 * PROC_LINE_MAX];
};

bool proc_lines_open(struct proc_lines *lines, const char *name);

/* Null at the end. A line lasts until the next call, and a long one is cut short. */
char *proc_lines_next(struct proc_lines *lines);
void proc_lines_close(struct proc_lines *lines);

/* Sets the facts from PAGES_RESIDENT to PAGES_HUGETLB. */
bool proc_read_status(struct proc_lines *lines, uint64_t facts[PAGES_FACT_COUNT]);

struct proc_mapping {
    uint64_t start, end, offset;
    enum page_mapping_kind kind;
    unsigned flags;
    uint64_t resident, huge; /* in bytes, and only from smaps */
    char path[PROC_LINE_MAX];
};

/* Set `lines` to those of maps or smaps, and `line` to null. */
struct proc_maps {
    struct proc_lines *lines;
    const char *line;
    uint64_t page_size;
};

bool proc_next_mapping(struct proc_maps *maps, struct proc_mapping *mapping);

#pragma GCC visibility pop

#endif
