/* litl_print --follow. */
#ifndef UTILS_COMMON_PRINT_FOLLOW_H
#define UTILS_COMMON_PRINT_FOLLOW_H

#include "output/print/print.h"
#include "utils/common/follow.h"

/* Prints the events of an open following to stdout as they come, in one of the formats that have a
 * row for each. Returns 0 or reports a failure. */
int print_follow(struct following *following, print_fn *format);

#endif
