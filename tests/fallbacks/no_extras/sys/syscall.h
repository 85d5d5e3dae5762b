/* <sys/syscall.h> without gettid and fallocate. */
#ifndef NO_EXTRAS_SYSCALL_H
#define NO_EXTRAS_SYSCALL_H
#include_next <sys/syscall.h>

#undef SYS_fallocate
#undef SYS_gettid
#undef __NR_fallocate
#undef __NR_gettid
#pragma GCC poison SYS_fallocate SYS_gettid __NR_fallocate __NR_gettid
#endif
