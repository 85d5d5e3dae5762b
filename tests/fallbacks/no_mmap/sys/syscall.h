/* <sys/syscall.h> without mmap. */
#ifndef NO_MMAP_SYSCALL_H
#define NO_MMAP_SYSCALL_H
#include_next <sys/syscall.h>

#undef SYS_mmap
#undef SYS_mmap2
#undef __NR_mmap
#undef __NR_mmap2
#pragma GCC poison SYS_mmap SYS_mmap2 __NR_mmap __NR_mmap2
#endif
