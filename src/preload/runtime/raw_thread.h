/* A thread that the C library does not know of.
 *
 * After pthread_create, a program that had one thread would lock for good in malloc, in stdio and
 * in each copy of a shared_ptr. In return, this thread must use none of the C library's locks: it
 * cannot allocate, use streams or ask the loader. All of this may change errno. */
#ifndef PRELOAD_RUNTIME_RAW_THREAD_H
#define PRELOAD_RUNTIME_RAW_THREAD_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* A zeroed one has ended. */
struct raw_thread {
    atomic_uint tid; /* the kernel clears it at the thread's end */
    uint32_t last_tid;
    size_t tid_index;   /* where the C library's descriptor has a thread's id; 0 if unknown */
    uint32_t after_tid; /* the next word, where glibc before 2.25 keeps the answer of getpid */
    void (*run)(void);
    void *stack, *storage; /* kept until the next start */

    /* Set the first to start it with a copy of the descriptors. An emulator may refuse that. */
    bool wants_own_descriptors, has_own_descriptors;
    struct raw_thread *next; /* among those that have been started */
};

/* For one that has ended. It allocates. The thread takes no signals. Gives 0 or an errno value. */
int raw_thread_start(struct raw_thread *thread, void (*run)(void));

/* The same on the storage of its last start, which stays as it was left. Safe in hooks. */
int raw_thread_restart(struct raw_thread *thread, void (*run)(void));

/* Whether one of these that runs has this id. Safe anywhere. */
bool raw_thread_has_id(uint32_t tid);

/* False if it still runs. Otherwise the kernel no longer counts it among the process's threads. */
bool raw_thread_await_end(struct raw_thread *thread, long milliseconds);

/* A futex that another process, or the kernel, may wake. */
void shared_word_wait(atomic_uint *word, unsigned while_equal, long milliseconds);
void shared_word_wake(atomic_uint *word);

#pragma GCC visibility pop

#endif
