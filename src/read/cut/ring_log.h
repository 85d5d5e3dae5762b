/* Copies what a ring and its side file hold into an ordinary member, which cannot change. */
#ifndef READ_CUT_RING_LOG_H
#define READ_CUT_RING_LOG_H

#include "read/cut/cut.h"
#include "read/recover.h"

/* Set the first two in a zeroed one. */
struct ring_log {
    int fd;
    uint64_t start;       /* in that file */
    struct header header; /* of the copy */
    bool has_dropped;
    int64_t from;           /* if so, no event from this time on is missing */
    struct table positions; /* of struct cut_position, by stream; the caller frees them */
    bool saw_damage;
    struct recovery recovery; /* untouched if the ring is closed */
};

/* Takes a process that has only its header, and renews that if the ring is closed meanwhile.
 * Returns 0 or reports a failure. Damage is reported, and is no failure. */
int ring_log_copy(struct ring_log *log, struct process *process);

/* Whether it is closed, and has dropped nothing. Its copy is then the plain form already. */
bool ring_log_is_whole(struct process *process);

/* Writes all, without passing the limit on a file's size. Returns 0 or reports a failure. */
int ring_log_write(struct process *process, int fd, uint64_t offset, const void *data, size_t size);

#endif
