/* What a timeline needs to know of MPI's messages before it reaches them, from a reading of its
 * own. When memory runs out, the export's output fails. */
#ifndef OUTPUT_EXPORT_FLOWS_H
#define OUTPUT_EXPORT_FLOWS_H

#include "analysis/messages/messages.h"
#include "output/export/export.h"

enum flow_style {
    /* The format names both ends of each arrow. Memory follows the messages that are shown. */
    FLOWS_AS_ARROWS,
    /* Its viewers pair sends and receives by their order, which one too many or too few would
     * shift. Memory follows the messages that must be left out. */
    FLOWS_BY_ORDER
};

struct call_range {
    uint64_t first, end;
};
typedef VEC(struct call_range) call_ranges_t;

/* Of one rank's collective calls on a communicator, those from `first` up to `end` are shown, but
 * for those that a pause or a filter hides. */
struct collective_count {
    uint64_t seen, first, end;
    call_ranges_t hidden; /* in order */
    uint64_t next;        /* these two are the format's own */
    size_t next_hidden;
};

/* One process's marked events, in a table for each stretch of time. They are added and taken nearly
 * in order, so the table in use stays in the cache. */
struct flow_marks {
    unsigned shift; /* turns a time into the number of its stretch */
    struct table stretches;
};

struct flows {
    struct export *export;
    struct selection *selection;
    enum flow_style style;
    struct messages messages;
    struct flow_marks *marks; /* by process, so that threads can take those of their own */
    struct table collectives;
    uint64_t arrows;
};

/* It must stay where it is. */
void flows_find(struct flows *flows, struct export *export, struct selection *selection,
                enum flow_style style);

/* The number of the arrow that starts or ends at this event of MPI, or 0. Gives each once. */
uint64_t flows_take_arrow(struct flows *flows, const litl_event_t *event, bool *is_end);

/* By order: whether the send or receive that this event posts or completes must be left out. */
bool flows_omit(struct flows *flows, const litl_event_t *event, bool is_receive);

/* Whether all members of the call's communicator make it, in one order. */
bool flows_is_collective(unsigned operation);

/* Null if it has none. */
struct collective_count *flows_collectives(const struct flows *flows, const struct mpi_rank *rank,
                                           int64_t comm);

void flows_free(struct flows *flows);

#endif
