/* Reads the field `members` of the mpi tracer's events. */
#ifndef FORMAT_MPI_MEMBERS_H
#define FORMAT_MPI_MEMBERS_H

#include <stdint.h>
#include <stdlib.h>

#include "format/mpi_events.h"

#define COMMUNICATOR_MAX (1 << 24)

struct rank_run {
    int32_t first, step, count; /* `first` is MPI_PEER_OUTSIDE for such a process */
};

static inline int32_t rank_take(const char **text)
{
    int64_t number = **text >= '0' && **text <= '9' ? 0 : -1;

    for (; **text >= '0' && **text <= '9' && number < INT32_MAX; ++*text)
        number = 10 * number + (**text - '0');
    return number < INT32_MAX ? (int32_t)number : -1;
}

/* Parses the next run of a list. Its count is 0 at the end, or if the text is wrong. */
static inline struct rank_run rank_run_take(const char **text)
{
    *text += **text == ',';
    if (**text == 'x') {
        ++*text;
        return (struct rank_run){MPI_PEER_OUTSIDE, 0, 1};
    }
    int32_t first = rank_take(text);
    int32_t last = **text == '-' ? (++*text, rank_take(text)) : first;
    int32_t step = **text == ':' ? (++*text, rank_take(text)) : 1;

    if (first < 0 || last < 0 || step <= 0 || abs(last - first) >= COMMUNICATOR_MAX)
        return (struct rank_run){0};
    return (struct rank_run){first, last < first ? -step : step, abs(last - first) / step + 1};
}

#endif
