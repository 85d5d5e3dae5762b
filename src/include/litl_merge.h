/* LiTL 0.1 interface: joining traces into an archive. */
#ifndef LITL_MERGE_H_
#define LITL_MERGE_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The arguments stay the caller's. On failure it prints the cause and exits with status 1. */
LITL_API void litl_merge_traces(const char *archive, char **traces, int trace_count);

#ifdef __cplusplus
}
#endif
#endif
