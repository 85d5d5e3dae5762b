/* The signal that brings samples, and the stack that it arrives on.
 *
 * It is one that the C library keeps for itself: glibc for setuid, musl for pthread_cancel. A
 * program cannot handle, ignore, block or wait for it, and finds it in no full set, so we take
 * nothing that it could use. The library's own handler ignores what is not meant for it.
 *
 * All of this is safe in signal handlers, and may change errno. */
#ifndef PRELOAD_CPU_SAMPLE_SIGNAL_H
#define PRELOAD_CPU_SAMPLE_SIGNAL_H

#include "preload/cpu/sampler.h"

#pragma GCC visibility push(hidden)

#define SAMPLE_SIGNAL 33

/* Puts our handler in front of the C library's. Call again after whatever may install that. */
void sample_signal_claim(void);

/* Takes our handler away again, once nothing sends the signal. */
void sample_signal_release(void);

/* A program may inherit it blocked. */
void sample_signal_unblock(void);

/* Drops those that the calling thread has blocked, which would outlast an exec. */
void sample_signal_discard(void);

/* sigaddset and sigdelset refuse it. */
void sample_signal_set(sigset_t *set, bool is_member);

/* Gives the calling thread the sampler's stack for signals, unless it has one. False if it is left
 * with none that has room for a sample. */
bool sample_stack_prepare(const struct sampler *sampler);

/* False if the thread is running on it. */
bool sample_stack_release(const struct sampler *sampler);

#pragma GCC visibility pop

#endif
