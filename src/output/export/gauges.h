/* The size of each heap over time. A point for every allocation would swamp a viewer, so after the
 * first many, changes that could not be seen are left out. The peak and the last are always there,
 * which takes a first reading to find. */
#ifndef OUTPUT_EXPORT_GAUGES_H
#define OUTPUT_EXPORT_GAUGES_H

#include "analysis/heap/heap_names.h"
#include "analysis/heap/process_heap.h"
#include "output/export/timeline_format.h"

struct gauge {
    struct label *name;
    struct process_heap heap;
    uint64_t step, peak, peak_step, last_step, shown;
    bool is_due; /* its size from before the window has yet to be shown */
};

/* Set `export` in a zeroed one. */
struct gauges {
    struct export *export;
    struct filter processes; /* the true size needs every thread, from the start */
    struct heap_names names;
    struct table by_key;
    VEC(struct gauge *) list;
    struct gauge *latest;
    const char *latest_heap;
};

/* Takes a heap event from before the window. `is_shown` says whether its heap is. */
void gauges_enter_early(struct gauges *gauges, const litl_event_t *event, bool is_shown);

/* Gives in turn each heap that has a size when the window starts; null after the last. Start with
 * `*place` at 0. */
const struct gauge *gauges_next_due(struct gauges *gauges, size_t *place, int64_t time,
                                    struct sample *sample);

/* Takes every later heap event. True if it is to be shown, and then fills in the sample. */
bool gauges_enter(struct gauges *gauges, const litl_event_t *event, bool is_shown,
                  bool is_first_reading, struct sample *sample);

/* Empties the heaps, for the second reading. */
void gauges_rewind(struct gauges *gauges);
void gauges_close(struct gauges *gauges);

#endif
