/* litl_heap watch. */
#ifndef UTILS_LITL_HEAP_WATCH_H
#define UTILS_LITL_HEAP_WATCH_H

#include "utils/litl_heap/options.h"

/* `input` is empty. Returns 0 or reports a failure. */
int heap_watch(struct request *request, struct trace_set *input);

#endif
