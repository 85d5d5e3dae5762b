/* The kernel's number for the calling thread. Include config.h first. */
#ifndef BASE_THREAD_ID_H
#define BASE_THREAD_ID_H

#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Cannot fail, and is safe in signal handlers. */
static inline uint32_t thread_id(void)
{
#ifdef HAVE_SYS_GETTID
    return (uint32_t)syscall(SYS_gettid);
#else
    /* Linux numbers a thread's CPU clock by the complement of its id, above three bits of kind. */
    clockid_t clock = 0;

    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(uint32_t)clock >> 3;
#endif
}

#endif
