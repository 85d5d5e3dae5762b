/* What the commands that follow a running job share. */
#ifndef UTILS_COMMON_FOLLOW_H
#define UTILS_COMMON_FOLLOW_H

#include "analysis/filter/filter.h"
#include "analysis/symbols/symbols.h"
#include "read/follow/follower.h"

/* Set the first three members of a zeroed one. */
struct following {
    struct trace_set *input;
    struct filter *filter;
    struct symbols *symbols;

    struct follower follower;
    bool has_origin; /* there is a trace, and the filter's times have been made absolute */
    bool has_noted_buffers;
    int64_t origin;
    struct filter_time given_from, given_until;
};

/* All but the last return 0 or report a failure. The first is as follower_open. */
int following_open(struct following *following, char *const *paths, size_t count);

/* Makes the next look. */
int following_step(struct following *following);

/* Whether no later look can have an event that passes the filter. */
bool following_is_over(const struct following *following);

/* Waits for up to `most` nanoseconds, until a look may find more, or until `key_fd`, unless it is
 * negative, can be read. Ends the command as a write would, if nobody reads stdout any more. */
int following_wait(const struct following *following, int64_t most, int key_fd);

/* Opens these paths, or with none the traces wherever they are now, in an empty set, which then
 * names sites as the input does. Gives the filter its own times back, but for those that count from
 * the end. */
int following_reopen(struct following *following, char *const *paths, size_t count,
                     struct trace_set *whole);

#endif
