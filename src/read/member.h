/* Opens files in our own format, member by member. */
#ifndef READ_MEMBER_H
#define READ_MEMBER_H

#include "read/trace_set.h"

/* Also true of a file whose header is damaged, if sound chunks follow. */
bool member_recognize(struct source *source);

/* Returns 0 or reports a failure. Damage is reported, and is no failure. */
int member_open_all(struct trace_set *input, struct source *source);

#endif
