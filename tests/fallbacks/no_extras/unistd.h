/* <unistd.h> without gettid. */
#ifndef NO_EXTRAS_UNISTD_H
#define NO_EXTRAS_UNISTD_H
#include_next <unistd.h>

#pragma GCC poison gettid
#endif
