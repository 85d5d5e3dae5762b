/* The memory behind buffers: a side file that outlives the process, or anonymous fallbacks.
 * Call these inside a guard; those that take a side_file, with the trace's lock. */
#ifndef RECORD_BACKING_H
#define RECORD_BACKING_H

#include "format/side.h"
#include "record/checked_file.h"
#include "record/settings.h"

struct side_file {
    struct checked_file file;
    struct side_header *header; /* null if there is no side file */
    char *window;               /* maps the file from the header's `end` on, for regions to come */
    size_t window_size;
    const char *folder; /* null for beside the trace */
    char scratch[PATH_MAX];
};

/* Returns 0 or a negative errno value. */
int side_file_create(struct side_file *side, const struct settings *settings,
                     struct checked_file *trace_file, const uint8_t id[FORMAT_ID_SIZE]);

/* Keeps the side file beside a trace that has moved, where that is only a rename. */
void side_file_follow(struct side_file *side, const char *trace_path);

void side_file_close(struct side_file *side);
void side_file_unlink(struct side_file *side);
void side_file_remove(struct side_file *side); /* both */
void side_file_disown(struct side_file *side);

struct region {
    struct region *next;
    struct side_region *head;
    size_t size;
    enum backing backing;
    void *allocation; /* if it came from malloc */
};

/* Both set `head` and `backing` for a region whose size is a multiple of the page size, and
 * return 0 or a negative errno value. The second tries each backing from `backing` down to `worst`.
 */
int region_map_in_file(struct region *region, struct side_file *side);
int region_map_anonymous(struct region *region, enum backing backing, enum backing worst);

/* Gives the memory back while leaving its addresses safe to use. */
void region_blank(struct region *region);
void region_unmap(struct region *region);

#endif
