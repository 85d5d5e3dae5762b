/* The size of each heap over time. A point for every allocation would swamp a viewer, so after the
 * first many, changes that could not be seen are left out. The peak and the last are always there,
 * which takes a first reading to find. */
#ifndef EXPORT_GAUGES_H
#define EXPORT_GAUGES_H

#include "export/timeline.h"
#include "heap/ledgers.h"

struct gauge {
    struct label *name;
    struct space *space;
    struct ledger *ledger;
    uint64_t step, peak, peak_step, last_step, shown;
};

struct gauges {
    struct export *export;
    struct items *items;
    struct filter processes; /* the true size needs every thread, from the start */
    struct ledgers ledgers;
    struct table by_key;
    struct gauge *latest;
    const char *latest_heap;
};

void gauges_open(struct gauges *gauges, struct export *export, struct items *items);

/* Takes every heap event. True if it is to be shown, and then fills in the sample. */
bool gauges_enter(struct gauges *gauges, const litl_event_t *event, bool is_shown,
                  bool is_first_reading, struct sample *sample);

/* Empties the heaps: for the second reading, or for the next processes. */
void gauges_rewind(struct gauges *gauges, bool forgets);
void gauges_close(struct gauges *gauges);

#endif
