/* Reads the memory of the command's cgroup while litl_record waits, for the journal. */
#ifndef UTILS_LITL_RECORD_MEMORY_WATCH_H
#define UTILS_LITL_RECORD_MEMORY_WATCH_H

#include "format/memory_gauge.h"
#include "utils/litl_record/launch.h"

struct memory_watch {
    struct memory_gauge gauge;
    struct memory_reading latest; /* its time is 0 if there is none */
    uint64_t level;               /* the command's resident memory at its `level_since` */
    bool is_kept;                 /* that one is in the journal for good */
};

/* Takes the first reading, of process `pid`. With 0 that is of a command yet to start, to which it
 * passes the limit on. */
void memory_watch_start(struct memory_watch *watch, const struct launch *launch, pid_t pid);

/* Takes the `latest`, and gives the time until the next: `usual`, or down to `shortest` if the
 * limit is coming near. */
int64_t memory_watch_look(struct memory_watch *watch, const struct launch *launch, int64_t usual,
                          int64_t shortest);

/* Keeps the latest and one more, once the command has ended. */
void memory_watch_end(struct memory_watch *watch, const struct launch *launch);

#endif
