/* Opens files in our own format, member by member. */
#ifndef READ_MEMBER_H
#define READ_MEMBER_H

#include "read/trace_set.h"

/* Also true of a file whose header is damaged, if sound chunks follow. */
bool member_recognize(struct source *source);

/* Lists where the members start, if the file is a whole archive of closed processes. Those can be
 * opened apart. False when out of memory. */
typedef VEC(uint64_t) member_starts_t;
bool member_list(struct source *source, member_starts_t *starts);

/* Opens those that start from `base` on, and before `to` unless that is 0. Returns 0 or reports a
 * failure. Damage is reported, and is no failure. */
int member_open_range(struct trace_set *input, struct source *source, uint64_t base, uint64_t to);

#endif
