/* <fcntl.h> without any form of fallocate. */
#ifndef NO_EXTRAS_FCNTL_H
#define NO_EXTRAS_FCNTL_H
#include_next <fcntl.h>

#pragma GCC poison fallocate fallocate64 posix_fallocate posix_fallocate64
#endif
