/* Reads a trace set on several workers, which are threads or MPI ranks, and matches its messages.
 *
 * In a round, each worker reads its own processes up to a time that all have agreed on, and then
 * they exchange what crosses their shares. Where a round ends depends on the events alone. So all
 * that is decided between rounds is the same for any number of workers, but the order in which
 * things happen within one is not. */
#ifndef ANALYSIS_WAITS_ROUNDS_H
#define ANALYSIS_WAITS_ROUNDS_H

#include "analysis/messages/messages.h"
#include "analysis/messages/records.h"
#include "base/report_log.h"

struct process_reading {
    struct cursor cursor;
    const litl_event_t *pending; /* taken from the cursor, for a later round */
    int64_t next_time;           /* no event that is left is earlier */
    size_t left;                 /* of the events that it may take in this round */
    struct mpi_rank *rank;       /* may be null */
    bool is_over;
    struct report_log log;
};

struct round_progress {
    uint32_t type;
    bool has_events, is_capped, was_paused; /* the second, if a process has had its most */
    int64_t next_time;
    uint64_t taken;
};

/* What all workers know of a rank. */
enum { RANK_CUT = 1, RANK_PAUSED = 2, RANK_OUT = 4, RANK_OVER = 8 };

/* Set the members up to `context` in a zeroed one. It must stay where it is. */
struct rounds {
    struct trace_set *set;
    struct workers *workers;
    void (*take_event)(void *context, const litl_event_t *event);
    /* May be null. It takes as many as it likes of the reader's next `count` events. */
    void (*take_window)(void *context, struct stream_reader *reader, size_t count);
    /* May be null. It takes the packet's next record, whose type is RECORD_OF_CALLER or more. */
    void (*take_record)(void *context, struct packet *packet, unsigned sender);
    void *context;

    struct messages messages; /* its hooks get `context` */
    bool has_failed;          /* for lack of memory; the caller may set it too */
    bool is_last;             /* no events are left, and this round settles what is open */
    bool was_paused;
    int64_t now;   /* no event that is left is earlier */
    size_t events; /* that a round should have */

    uint8_t *rank_flags;   /* by index, as of the latest exchange */
    bool *is_out;          /* by index, for the caller to set: see RANK_OUT */
    uint64_t rank_changes; /* counts the changes of those flags */
    bool has_cut_ranks;

    size_t first, end; /* its share of the processes */
    struct process_reading *readings;
    uint64_t width, taken;          /* of this round: its time, and its events here */
    struct round_progress progress; /* of all workers */
    uint64_t exchange_ns;
    struct read_context reading;
    struct report report;
};

/* Runs `work` on each of the set's workers, or else on as many threads as pay. The caller is one of
 * them. Returns 0 or a failure. */
int rounds_run(struct trace_set *set, int (*work)(struct workers *workers, void *context),
               void *context);

/* All workers call these in the same order, and stop at the first that gives false. */
bool rounds_open(struct rounds *rounds, message_fn *function);
/* Delivers the workers' packets, and takes their records. */
bool rounds_exchange(struct rounds *rounds);
/* The same, but leaves the packets to the caller. */
bool rounds_deliver(struct rounds *rounds);
/* A clock that stands still during exchanges. */
uint64_t rounds_busy_ns(const struct rounds *rounds);
/* Two exchanges, after which every message that has been read whole has been told of. `between`
 * may be null. */
bool rounds_match(struct rounds *rounds, void (*between)(void *context));

/* Agrees on the next round, in one exchange, in which the caller's records may travel too. */
bool rounds_agree(struct rounds *rounds);
void rounds_read(struct rounds *rounds);

/* All rounds, for a caller that has nothing to do between them. */
bool rounds_read_all(struct rounds *rounds);

/* After the last round, in one exchange: passes on the readers' messages, process by process. */
bool rounds_end(struct rounds *rounds);
void rounds_free(struct rounds *rounds);

static inline bool rounds_owns(const struct rounds *rounds, const struct process *process)
{
    return process->index >= rounds->first && process->index < rounds->end;
}

static inline void rounds_put_for_all(struct rounds *rounds, const void *record, size_t size)
{
    for (unsigned i = 0; i < rounds->workers->count; i++)
        packet_put(&rounds->workers->to[i], record, size);
}

#endif
