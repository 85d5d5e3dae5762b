/* The part of the page that is about time. */
#ifndef UTILS_REPORT_TIME_DATA_H
#define UTILS_REPORT_TIME_DATA_H

#include "analysis/timeline/timeline.h"
#include "analysis/waits/waits.h"
#include "utils/report/page_data.h"

/* Writes "time", in at most `room` bytes if that is 2 MB or more. Gives false if there is
 * nothing to write, and then the view's last note says why. */
bool page_put_time(struct view *view, struct trace_set *input, struct filter *filter, size_t room);

/* The rest is for that. A timeline with the limits under which its calls, bins and messages fit. */
struct timeline page_size_timeline(size_t room);
void page_put_timeline(struct view *view, const struct timeline *timeline);
void page_put_waits(struct view *view, const struct waits *waits, const struct timeline *timeline,
                    struct calls *calls);
void page_put_matrix(struct view *view, struct trace_set *input, const struct filter *filter);

/* From the start of the trace. */
static inline uint64_t page_elapsed(int64_t origin, int64_t time)
{
    return time > origin ? (uint64_t)time_between(origin, time) : 0;
}

#endif
