/* An export in parts, such as one for each process, that threads write at once.
 *
 * A part has a struct export of its own, with its own filter, labels, counts and output. Those join
 * the whole's in the order of the parts. The earliest unfinished part *has the turn*: its output
 * goes straight on, while that of later ones waits in memory, up to 256 MiB in all. */
#ifndef OUTPUT_EXPORT_PARTS_H
#define OUTPUT_EXPORT_PARTS_H

#include "output/export/export.h"

struct parts {
    size_t count;
    void *context;

    /* Either may be null. Both return 0, or report a failure to `part->report`, or leave one in
     * `part->out`. */
    int (*work)(void *context, struct export *part);
    /* It has the turn, and may use the whole export. */
    int (*finish)(void *context, struct export *part);
};

/* Returns 0 or reports a failure, but leaves one of the output in `whole->out`. */
int parts_run(struct export *whole, const struct parts *parts);

/* Counts events that have been read, for the whole's progress. */
void parts_progress(struct export *export, uint64_t events);

/* Stacks, names of sites and what a format shares among parts need this lock. */
void parts_lock(struct export *export);
void parts_unlock(struct export *export);

/* With the lock: true if the part has the turn, or the export is to stop. Else it waits for some
 * change, such as a call of parts_wake, and gives false. */
bool parts_await_turn(struct export *part);
void parts_wake(struct export *part);

#endif
