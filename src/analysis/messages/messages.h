/* Matches MPI's sends with their receives.
 *
 * It needs all events of each process in their order. Processes may be mixed in any way, and clocks
 * need not agree; mixed by time, memory follows the messages in flight. To take a part of a run,
 * filter the messages, never the events. Once a process has lost events, nothing more of it is
 * paired. A pause costs only the messages with an end in it. Objects share nothing, so different
 * threads may use different ones. */
#ifndef ANALYSIS_MESSAGES_MESSAGES_H
#define ANALYSIS_MESSAGES_MESSAGES_H

#include <signal.h>

#include "analysis/messages/channels.h"

/* Hears of each MPI event, with the call that it begins or ends. */
typedef void mpi_call_fn(void *context, const struct mpi_rank *rank, const litl_event_t *event,
                         const struct traced_call *call);

struct messages {
    struct ranks ranks;
    mpi_call_fn *on_call; /* null at first; it gets the same context */

    struct channels channels;
    struct call_decoder decoder;
    struct table threads;
    struct mpi_thread *latest;
};

/* It must stay where it is. The filter, which may be null, chooses only processes. This and the
 * next two return 0 or -ENOMEM; after that, only messages_free is of use. */
int messages_open(struct messages *messages, const struct trace_set *set,
                  const struct filter *filter, message_fn *function, void *context);

/* Takes any event. The caller must call messages_cut when its cursor has met damage. */
int messages_take(struct messages *messages, const litl_event_t *event);

/* For on_call: the call that an instant event is in; else the same call. */
const struct traced_call *messages_outer(const struct messages *messages,
                                         const struct traced_call *call);

/* Instead of messages_take: reads all the events itself, and finishes. Notes and damage go to
 * `report`. It ends early, without finishing, once `stop` is set; that may be null. */
int messages_read(struct messages *messages, struct report *report,
                  const volatile sig_atomic_t *stop);

/* Calls of any process may be missing from here on. */
void messages_cut(struct messages *messages);

/* The first step of messages_finish, after which workers exchange their last sends. */
void messages_end_events(struct messages *messages);

/* Tells of the sends and receives that are left. */
void messages_finish(struct messages *messages);

void messages_free(struct messages *messages);

#endif
