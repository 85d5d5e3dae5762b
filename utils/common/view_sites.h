/* Places in the source, and call stacks, in a view. */
#ifndef UTILS_COMMON_VIEW_SITES_H
#define UTILS_COMMON_VIEW_SITES_H

#include "analysis/sites/shares.h"
#include "analysis/sites/tree.h"
#include "output/table/view.h"

/* As a row's name. */
void view_site(struct view *view, const struct location *location);

/* After its site. */
void view_stack(struct view *view, struct calls *calls, const struct origin *origin);

/* Not escaped, and valid until the next call on the view. The first is for people. In JSON the
 * second leaves out the variable, for which the third writes a key. */
const char *view_location_label(struct view *view, const struct location *location);
const char *view_location_text(struct view *view, const struct location *location);
void view_variable(struct view *view, const struct location *location);

/* Writes the first `limit` of sorted shares, with a value for each heading. A heading of
 * UNIT_SHARE gets the part that the ranking value has of its total. If the shares keep their parts,
 * a stack is summed over the processes, and says how much of its site it has. */
void view_shares(struct view *view, const char *key, const struct shares *shares,
                 const struct heading *headings, size_t count, size_t limit, bool with_stacks);

/* Writes a summed tree, without its small branches unless `is_whole`. */
void view_tree(struct view *view, const char *key, const struct tree *tree,
               const struct heading *heading, bool is_whole);

#endif
