/* <sys/mman.h> without MAP_POPULATE, and with MAP_ANONYMOUS only under its older name. */
#ifndef NO_EXTRAS_MMAN_H
#define NO_EXTRAS_MMAN_H
#include_next <sys/mman.h>

enum { ANONYMOUS_FLAG = MAP_ANONYMOUS };
#undef MAP_ANON
#define MAP_ANON ANONYMOUS_FLAG
#undef MAP_ANONYMOUS
#undef MAP_POPULATE
#pragma GCC poison MAP_ANONYMOUS MAP_POPULATE
#endif
