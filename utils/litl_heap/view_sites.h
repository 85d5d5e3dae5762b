/* Places in the source, and call stacks, in a view. */
#ifndef UTILS_LITL_HEAP_VIEW_SITES_H
#define UTILS_LITL_HEAP_VIEW_SITES_H

#include "analysis/heap/calls.h"
#include "output/table/view.h"

/* As a row's name. */
void view_site(struct view *view, const struct location *location);

/* After its site. */
void view_stack(struct view *view, struct calls *calls, const struct origin *origin);

/* Not escaped, and valid until the next call on the view. */
const char *view_location_text(struct view *view, const struct location *location);

#endif
