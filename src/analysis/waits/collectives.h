/* Collective calls. A group's nth call on one rank goes with the nth on the others. Each worker
 * sums up its own ranks' arrivals, and a home adds up those sums. */
#ifndef ANALYSIS_WAITS_COLLECTIVES_H
#define ANALYSIS_WAITS_COLLECTIVES_H

#include "analysis/waits/members.h"
#include "analysis/waits/serial_table.h"
#include "analysis/waits/sync_calls.h"

/* The arrays are by group of an intercommunicator. An arrival means nothing until one has joined.
 */
struct arrivals {
    uint32_t count, joined[2];
    uint8_t operation;
    bool is_mixed;                 /* its ranks made different calls */
    struct arrival first, last[2]; /* the root is none of these */
    struct call_mark root;
};

struct group {
    struct group_name name;
    const struct mpi_rank *first; /* to call on it; null if its callers do not list themselves */
    VEC(struct member *) members; /* of this worker */
    struct collective *open;
    size_t size, expected; /* the first is 0 until it is known; the second may still call */
    size_t traced;         /* its members that the trace has, with all their calls */
    uint64_t rank_changes; /* when they were counted */
    uint64_t earlier;      /* some member has made this many calls before its kept part */
    bool is_active, has_skipped;
};

struct member {
    struct group *group;
    uint64_t name_key; /* as its calls give it; that of the group also stands for the members */
    const struct mpi_rank *rank;
    bool is_inter, is_in_second;
    uint64_t entered;
};

/* One call of a group, on this worker's ranks. */
struct collective {
    struct collective *next; /* among its group's open ones */
    struct group *group;
    uint64_t number;
    size_t users;
    bool is_closed;
    uint8_t kind;             /* of its waits, once it is */
    struct arrivals arrivals; /* of all ranks, once it is closed */
};

/* A rank's part in it. */
struct part {
    struct collective *collective;
    struct sync_call *call; /* that waits for it */
    struct call_mark mark;
    int64_t end;
    bool is_root, is_idle, is_in_second, needs_second, has_joined, is_complete;
    bool is_optional; /* other ranks may never make this call */
    bool is_bound;    /* it cannot end before those that it needs have begun */
};

struct collectives {
    struct pool collectives, parts;
    struct table groups, members, requests;
    VEC(struct group *) active;
    VEC(struct part *) unclosed;
    struct serial_table open;

    /* As a home, within one round. */
    struct table home_groups;
    VEC(struct home_group) group_sums;
    VEC(struct home_collective) sums;
    VEC(struct home_question) questions;
    struct serial_table home_collectives;
};

enum wait_kind collective_wait_kind(unsigned operation);

/* The current thread enters one at that time. Null when out of memory. */
struct part *collectives_begin(struct search *search, struct group_name name, unsigned operation,
                               int64_t root, int64_t received, int64_t start);

/* `call` waits for it, and may be null. */
void collectives_complete(struct search *search, struct part *part, struct sync_call *call,
                          int64_t end);

/* These take the current thread's events: any, and an MPI_OP_SKIPPED or MPI_OP_COUNT. */
void collectives_take(struct search *search, const litl_event_t *event, struct traced_call *call);
void collectives_skip(struct search *search, const struct traced_call *call);

void collectives_free(struct search *search);

/* For collective_homes.c. The second has its `arrivals` whole, and the third must follow it
 * before more events are read. */
void arrivals_add(struct arrivals *sum, const struct arrivals *more);
void collective_close(struct search *search, struct collective *collective);
void collectives_end_parts(struct search *search);

/* Before a round's first exchange, between the two, after both, and for their records. */
void collectives_ask(struct search *search);
void collectives_answer(struct search *search);
void collectives_tidy(struct search *search);
void collectives_take_records(struct search *search, struct packet *packet, unsigned sender);

#endif
