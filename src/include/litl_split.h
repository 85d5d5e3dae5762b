/* LiTL 0.1 interface: taking an archive apart. */
#ifndef LITL_SPLIT_H_
#define LITL_SPLIT_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writes one trace per process. On failure it prints the cause and exits with status 1. */
LITL_API void litl_split_archive(const char *archive, const char *folder);

#ifdef __cplusplus
}
#endif
#endif
