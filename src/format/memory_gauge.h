/* Asks the kernel for the figures of memory_limits.h. As safe as base/cgroup.h is. */
#ifndef FORMAT_MEMORY_GAUGE_H
#define FORMAT_MEMORY_GAUGE_H

#include "base/cgroup.h"
#include "format/journal.h"
#include "format/memory_limits.h"

/* How litl_record spares the processes in its cgroup the search for their limit. */
#define GAUGE_VARIABLE "LITL_RECORD_CGROUP"
#define GAUGE_NAME_MAX 64
#define GAUGE_TEXT_MAX (5 * 17 + GAUGE_NAME_MAX)

/* Set `boot`, and the group's `root` and `pid`, in a zeroed one. */
struct memory_gauge {
    uint64_t boot;
    struct cgroup group;
    uint64_t key; /* of the boot and the group's name */

    struct memory_limits limits; /* the node's and the cgroup's */
    char name[GAUGE_NAME_MAX];   /* the end of that of the group with the limit */
    size_t leaf, limited;        /* lengths as in struct cgroup; 0 for none */
};

/* Sets `key`, cheaply. One of the next two follows it. */
void gauge_identify(struct memory_gauge *gauge);
void gauge_find(struct memory_gauge *gauge);

/* Takes `limits` and `name` from what gauge_describe has made in the same cgroup. `text` may be
 * null. Such a gauge cannot be read. */
bool gauge_inherit(struct memory_gauge *gauge, const char *text);
void gauge_describe(const struct memory_gauge *gauge, char text[GAUGE_TEXT_MAX]);

/* Fills in all but the times and the `rate`. False if the cgroup is gone. */
bool gauge_read(struct memory_gauge *gauge, struct memory_reading *reading);

/* A reading as a record of the journal has it. */
void reading_to_text(const struct memory_reading *reading, char text[JOURNAL_TEXT_MAX + 1]);
bool reading_from_text(struct memory_reading *reading, const char *text, size_t size);

#endif
