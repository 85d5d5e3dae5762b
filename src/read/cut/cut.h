/* Makes a whole trace of a part of one process: the events in a window of time that pass some
 * filters, and before them those that are carried. It serves litl_cut and the opening of rings.
 *
 * A cut is first planned, which reads events and changes nothing in the trace set, so threads may
 * plan different processes at once. The other steps are for one thread at a time. */
#ifndef READ_CUT_CUT_H
#define READ_CUT_CUT_H

#include "format/writer.h"
#include "read/trace_set.h"

/* The callbacks may be null, to keep all. Any thread may call them. */
struct cut_filter {
    int64_t from, last; /* on the set's timeline; INT64_MIN and INT64_MAX for no limit */
    int64_t origin;     /* of the set */
    void *context;
    bool (*wants_thread)(void *context, const struct thread *thread);
    /* `name` is null for an event that has only a code. */
    bool (*wants_name)(void *context, const char *name, uint32_t code);
};

/* Of one of a ring's streams, the events that its checkpoint stands for. */
struct cut_position {
    uint32_t sequence, index; /* the chunks before that one, and so many of its events */
    bool is_past_end;         /* all of them */
    bool is_carried;          /* none, for the stream is the checkpoint's own */
};

struct cut_request {
    struct process *process;
    const struct cut_filter *filter;
    unsigned jobs;

    /* Rising times at which it forked children whose snapshots need its blocks. */
    const int64_t *forks;
    size_t fork_count;

    /* Only for a ring: cut_positions by stream. All names and stacks then stay, and so do events
     * before the window that are not carried, as earlier ones. */
    const struct table *positions;
};

struct cut;

/* Those that give an int return 0 or report a failure. Damage is reported and passed over. Free the
 * cut in either case. */
int cut_plan(struct cut **cut, const struct cut_request *request, struct report *report);

/* Pauses that stay though no name passes the filter do not count. */
bool cut_has_events(const struct cut *cut);

/* Finds the stacks and modules that the kept events use. Gives their sites, by id. */
int cut_find_sites(struct cut *cut, const struct table **sites);

/* Writes a closed member, with any additions that the process has by then, and gives its size. */
int cut_write(struct cut *cut, writer_fn *write, void *context, uint64_t *size);

void cut_free(struct cut *cut);

#endif
