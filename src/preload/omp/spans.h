/* Each thread's open OpenMP spans, whichever runtime reports them. A span that is closed takes
 * those inside it along, so they nest even where a runtime leaves out an end. */
#ifndef PRELOAD_OMP_SPANS_H
#define PRELOAD_OMP_SPANS_H

#include "format/omp_events.h"
#include "preload/runtime/events.h"

#pragma GCC visibility push(hidden)

/* clang-format off */
#define OMP_EVENTS(X) \
    X(FORK, fork, FORK) X(PARALLEL, parallel, PARALLEL) X(LOOP, loop, WORK) \
    X(SECTIONS, sections, WORK) X(SINGLE, single, WORK) X(WORKSHARE, workshare, WORK) \
    X(DISTRIBUTE, distribute, WORK) X(TASKLOOP, taskloop, WORK) X(MASKED, masked, WORK) \
    X(BARRIER, barrier, BARRIER) X(TASKWAIT, taskwait, TASKWAIT) X(TASKGROUP, taskgroup, TASKWAIT) \
    X(TASK_CREATE, task_create, TASK_CREATE) X(TASK, task, TASK) X(UNNAMED_TASK, task, TASK) \
    X(LOCK_WAIT, lock_wait, ACQUIRE) X(UNLOCK, unlock, RELEASE) \
    X(CRITICAL_WAIT, critical_wait, ACQUIRE) X(CRITICAL, critical, HELD) \
    X(ORDERED_WAIT, ordered_wait, ACQUIRE) X(ORDERED, ordered, HELD)
/* clang-format on */

#define AS_EVENT(id, name, operation) OMP_##id,
enum omp_event { OMP_EVENTS(AS_EVENT) OMP_EVENT_COUNT };

/* A span stays at its address. One of OMP_FORK stands for the team, whose workers read it. */
struct omp_span {
    uint8_t event; /* an omp_event */
    bool is_recorded;
    uint32_t site;
    uint32_t primary, level; /* of the innermost team */
    union {
        struct {
            uintptr_t object;        /* its task or lock */
            uintptr_t parent;        /* the task that a task interrupts */
            const void *outer_spans; /* of a task: from mark_spans in tracer.h */
        };
        struct {
            uintptr_t forking_task;
            struct omp_thread *_Atomic workers;
            bool is_hidden;
        } ompt;
        struct {
            void (*body)(void *);
            void *data;
            const struct gomp_library *library;
            int level_if_split; /* the runtime's own, if GOMP_parallel_end is to end it */
        } gomp;
    };
};

/* Each takes more of the thread's own stack than of this one. */
#define OMP_MAX_SPANS 16000

struct omp_thread {
    /* Of a worker under OMPT, which its primary tells when the region has ended. */
    _Atomic uint64_t joined_at;
    struct omp_thread *next_worker;
    struct time_mark arrival;
    volatile bool is_closing;

    bool is_testing_lock, has_overflowed;
    uint32_t tid;
    struct omp_span *top;
    struct omp_span spans[OMP_MAX_SPANS]; /* the first is only the bottom */
};

extern THREAD_LOCAL struct omp_thread *omp_own_thread; /* null until it is needed */
extern bool omp_is_on;

ALWAYS_INLINE bool omp_is_wanted(void)
{
    return omp_is_on && events_are_wanted();
}

bool omp_spans_start(void);
void omp_spans_after_fork(void);

/* Null, with a warning, if the thread has no room for a fork and its region, or once had none. */
struct omp_thread *omp_thread(void);

/* `object` is the field, if the event has one. */
void omp_put_instant(enum omp_event event, uintptr_t object, uint32_t site);
struct omp_span *omp_open(struct omp_thread *thread, enum omp_event event, uintptr_t object,
                          uint32_t site);
struct omp_span *omp_open_fork(struct omp_thread *thread, uint32_t site);
struct omp_span *omp_open_hidden_fork(struct omp_thread *thread); /* nor is its region recorded */
struct omp_span *omp_open_parallel(struct omp_thread *thread, const struct omp_span *fork,
                                   unsigned number, unsigned threads);

/* The innermost such span, no further out than the innermost region; or null. */
struct omp_span *omp_find(struct omp_thread *thread, enum omp_event event);

/* `span` may be null. */
void omp_close(struct omp_thread *thread, const struct omp_span *span);

/* Closes a part of an untied task that is not its last. */
void omp_suspend_task(struct omp_thread *thread, const struct omp_span *task);

/* Ends a wait for a critical or ordered section, and opens the section. */
void omp_enter_section(struct omp_thread *thread, const struct omp_span *wait);

/* Closes all of a worker's spans with the time of the join, if that has been. Safe in handlers. */
void omp_close_if_joined(struct omp_thread *thread);

/* These hook the two kinds of runtime. */
void ompt_add_hooks(void), gomp_add_hooks(void);

#pragma GCC visibility pop

#endif
