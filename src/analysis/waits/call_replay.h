/* Replays each thread's calls in their order, each once those that it depends on have been. That
 * gives their times on an ideal network, and the critical path.
 *
 * A dependency between two workers costs an exchange, and a tight job has some at each step. So
 * only a few workers replay, each for thousands of threads, from the records below.
 *
 * A call brings its dependencies along, and looks them up when its turn comes. Only those that
 * cannot be settled so become edges, which wait at the other thread. */
#ifndef ANALYSIS_WAITS_CALL_REPLAY_H
#define ANALYSIS_WAITS_CALL_REPLAY_H

#include "analysis/waits/search.h"

/* A call that may have waited. A thread's are numbered, and a mark has the number of the next. In a
 * packet, the marks of its dependencies follow, which are on threads of the same replayer. Only the
 * path needs starts: then the call's comes next, and each mark's after it. */
struct call_record {
    uint32_t type, thread, number, edges;
    uint32_t dependency_count : 30, is_mpi : 1, is_in_run : 1;
    uint32_t join_total; /* unless 0, its start is a mark of that join, which it also uses */
    uint64_t join_key, useful;
    int64_t end;
};

struct mark_record {
    uint32_t thread, number;
    uint64_t useful;
};

/* It goes to the replayer of the mark's thread. */
struct edge_record {
    uint32_t type, thread, number;
    struct call_mark from;
};

/* A join stands for the latest of `total` marks. One that is held stays for a later use. */
enum { PART_ARRIVES = 1, PART_USES = 2, PART_HOLDS = 4, PART_RELEASES = 8 };

struct part_record {
    uint32_t type, actions, total;
    uint32_t thread, number; /* the call that uses it */
    uint64_t key;
    struct call_mark from;
};

struct begin_record {
    uint32_t type, thread;
    int64_t time;
};

/* It also chooses each waiter's replayer. False when out of memory. */
bool call_replay_open(struct search *search);

/* Takes the packet's records, from the next on, for as long as they are its own. */
void call_replay_take(struct search *search, struct packet *packet);

/* Goes as far as it can, with exchanges if there are several replayers. A call that ended before
 * `forced_until` waits for nothing more. False after a failure. */
bool call_replay_run(struct search *search, int64_t forced_until);

/* Of a thread that it replays. */
uint64_t call_replay_ideal_wait(const struct search *search, const struct waiter *waiter);

/* On worker 0, if the path is wanted: puts the one that ends with this thread in the result. */
void call_replay_copy_path(struct search *search, const struct waiter *last, int64_t end);

void call_replay_free(struct search *search);

#endif
