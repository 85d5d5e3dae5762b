/* Says in a result which part of the run it is about. */
#ifndef UTILS_COMMON_VIEW_KEPT_H
#define UTILS_COMMON_VIEW_KEPT_H

#include "analysis/filter/kept_window.h"
#include "output/table/view.h"

/* Notes, and an object in JSON; nothing for a whole run. The second is for the first of two runs
 * that are compared, and does nothing if that has not been opened. */
void view_kept(struct view *view, struct trace_set *input, const struct filter *filter);
void view_kept_before(struct view *view, struct trace_set *input, const struct filter *filter);

#endif
