/* Judges figures by their limits, and says whether a check passes. */
#ifndef UTILS_COMMON_VERDICT_H
#define UTILS_COMMON_VERDICT_H

#include "analysis/common/estimates.h"
#include "output/table/view.h"
#include "utils/common/limit.h"

/* Set the first three members of a zeroed one. */
struct verdicts {
    struct view *view;
    struct trace_set *input;
    const struct trace_set *baseline; /* may be null */

    struct notes obstacles;
    size_t count, failed, unsure;
    bool needs_break;
};

/* Says why a run cannot show that any limit holds. Call it before verdicts_open. */
void verdicts_doubt(struct verdicts *verdicts, bool is_of_baseline, const char *reason);

/* Passes on the notes and gaps that reading the baseline has left in a zeroed view, and frees them.
 */
void verdicts_take_baseline_notes(struct verdicts *verdicts, struct view *its_view);

void verdicts_open(struct verdicts *verdicts);

struct judged {
    const char *key;     /* in JSON */
    const char *subject; /* "the peak" */
    struct estimate now, before;
    bool lacks_before; /* the baseline does not have this figure; the limit is then a fixed one */
};

/* Writes the verdict on one figure, and gives whether it is beyond its limit. What is responsible
 * goes between the two calls. */
bool verdict_begin(struct verdicts *verdicts, const struct limit *limit, struct judged judged);
void verdict_end(struct verdicts *verdicts);

/* Sums up, and gives whether the check passes. */
bool verdicts_close(struct verdicts *verdicts);

void verdicts_free(struct verdicts *verdicts);

#endif
