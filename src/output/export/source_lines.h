/* Where in the program a traced call was made. When memory runs out, the export's output fails. */
#ifndef OUTPUT_EXPORT_SOURCE_LINES_H
#define OUTPUT_EXPORT_SOURCE_LINES_H

#include "output/export/export.h"
#include "read/stacks.h"

/* Set the first member of a zeroed one. */
struct source_lines {
    struct export *export;
    struct table texts;  /* by site */
    struct table fields; /* by definition: its own, and then the location */
    litl_value_t values[LITL_MAX_FIELDS + 1];
};

/* What is at a site: at least one function, which may be named by its file and offset. The place
 * is that of the trace set, or else `room`. */
union place_room {
    struct place place;
    char bytes[sizeof(struct place) + sizeof(struct place_item)];
};
const struct place *source_lines_place(struct export *export, struct site *site,
                                       union place_room *room);

/* The same for a viewer that tells functions apart by name alone. */
const struct place *source_lines_titled(struct export *export, struct site *site,
                                        union place_room *room);

/* As stacks_of, for any part. */
const struct frame *source_lines_frame(struct export *export, const litl_event_t *event);

/* The one of its frames that says where the call was made. */
const struct frame *source_lines_site(struct export *export, const litl_event_t *event);

/* Gives the item of a tracer's event a last field `location`, such as "solve (fem.c:88)", if the
 * event has a site. Counts the callers that it leaves out. Its values are valid until the next
 * call. */
struct item source_lines_add(struct source_lines *lines, const litl_event_t *event,
                             struct item item);

void source_lines_free(struct source_lines *lines);

#endif
