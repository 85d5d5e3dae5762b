/* What the events of the pthread tracer mean.
 *
 * A call is a span named after its function, POSIX's or C11's, with its site. A field that is not
 * known is left out. Threads are named by their tids.
 *
 * Any end may have `error`: what the call returned (errno, for a semaphore), or PTHREAD_LEFT_EARLY.
 * It then got nothing, except that EOWNERDEAD comes with the mutex. */
#ifndef FORMAT_PTHREAD_EVENTS_H
#define FORMAT_PTHREAD_EVENTS_H

/* Traces hold these numbers. */
/* A thread's end is not recorded. A join that is this short has found it over already. */
#define JOIN_WITHOUT_WAIT_NS 100000

enum pthread_operation {
    PTHREAD_OP_CREATE = 1, /* the end has `thread`, the new one */
    PTHREAD_OP_START = 2,  /* the instant pthread_start, in the new thread: creator. Its site is
                            * the thread's function. It may come before the creation's end */
    PTHREAD_OP_JOIN = 3,   /* thread */

    /* `object` is an address. These four are recorded only if it was taken, and releases are not.
     * `holder` had it when the wait began; of a read-write lock, only a writer is known. */
    PTHREAD_OP_MUTEX = 4,      /* object, holder */
    PTHREAD_OP_READ_LOCK = 5,  /* object, holder */
    PTHREAD_OP_WRITE_LOCK = 6, /* object, holder */
    PTHREAD_OP_SEMAPHORE = 7,  /* object */

    PTHREAD_OP_CONDITION = 8, /* object, mutex: the span includes taking the mutex again */
    PTHREAD_OP_BARRIER = 9,   /* object: the last to begin lets the others go */

    /* An instant just before a signal, broadcast or post: object. It is recorded if a thread of
     * this process waits for the object, and seldom otherwise. */
    PTHREAD_OP_WAKE = 10
};

#define PTHREAD_THREAD_FIELD "thread"
#define PTHREAD_CREATOR_FIELD "creator"
#define PTHREAD_OBJECT_FIELD "object"
#define PTHREAD_HOLDER_FIELD "holder"
#define PTHREAD_MUTEX_FIELD "mutex"
#define PTHREAD_ERROR_FIELD "error"

#define PTHREAD_LEFT_EARLY (-1) /* by the thread's cancellation, or an exception */

#endif
