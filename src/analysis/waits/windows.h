/* One-sided synchronisation other than fences, which are collectives. */
#ifndef ANALYSIS_WAITS_WINDOWS_H
#define ANALYSIS_WAITS_WINDOWS_H

#include "analysis/waits/mpi_waits.h"

struct windows {
    struct table epochs; /* by rank and window */
    struct table held;   /* the exclusive locks, by rank, window and target */

    /* For the targets that are this worker's. */
    struct table targets;
    VEC(struct lock_target *) active;
};

/* Takes the current thread's event of a call on a window. */
void windows_take(struct search *search, const litl_event_t *event, const struct traced_call *call);
void windows_take_count(struct search *search,
                        const struct traced_call *call); /* any MPI_OP_COUNT */
void windows_free(struct search *search);

/* window_epochs.c: post, start, complete and wait. The second is for sides with SIDE_OF_WINDOW. */
void window_epochs_take(struct search *search, const litl_event_t *event,
                        const struct traced_call *call);
void window_epochs_take_message(struct search *search, const struct message *message);
void window_epochs_take_count(struct search *search, const struct traced_call *call);
void window_epochs_free(struct windows *windows);

/* window_locks.c. The last two are for a round's exchanges, and between them. */
void window_locks_take(struct search *search, const litl_event_t *event,
                       const struct traced_call *call);
void window_locks_take_record(struct search *search, struct packet *packet);
void window_locks_answer(struct search *search);
void window_locks_free(struct windows *windows);

#endif
