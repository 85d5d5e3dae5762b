/* Each thread's state, and the bracket around all recorder work beyond a plain probe. */
#ifndef RECORD_GUARD_H
#define RECORD_GUARD_H

#include <signal.h>
#include <stdbool.h>

#include "litl_probe.h"

/* A probe that interrupts another records at the next level, into a lane of its own. */
#define LEVELS 4
/* The definitions of stacks have lanes of their own, at the levels after those. */
#define STACK_LANES 2
#define LANE_LEVELS (LEVELS + STACK_LANES)
#define THREAD_NAME_SIZE 64

struct self {
    uintptr_t busy[LEVELS - 1];      /* as litl_self_.busy, for the levels after the first */
    struct lane *lanes[LANE_LEVELS]; /* for each level, a list with one lane per trace */
    void (*on_resumption)(void);     /* see await_resumption in preload.h */
    uint32_t number;                 /* of the thread in its process, from 1; 0 until it records */
    unsigned workspace;              /* the number of the one that it used last, from 1 */
    bool guarded;
    char name[THREAD_NAME_SIZE];
};

extern __thread struct self self LITL_TLS_MODEL_ __attribute__((visibility("hidden")));

/* Where litl_self_.lane points when the thread has none. No key matches it. */
extern struct litl_lane_ no_lane;
#define KEY_NEVER 2

static inline volatile uintptr_t *self_busy(unsigned level)
{
    return level ? &self.busy[level - 1] : &litl_self_.busy;
}

/* What litl_self_.busy is inside a guard. */
#define GUARD_BUSY UINTPTR_MAX

struct guard {
    sigset_t signals;
    uintptr_t was_busy;
    int errno_value, cancel_state;
};

/* Blocks signals and cancellation and saves errno. So no handler runs while we hold a lock, and a
 * probe that arrives meanwhile comes from a call of our own, through some hook: it is ignored.
 * False, with nothing to leave, if the thread is in a guard already. */
bool guard_enter(struct guard *guard);
void guard_leave(const struct guard *guard);

/* Call in a guard after a failed write: takes back the SIGXFSZ or SIGPIPE that came with it. */
void guard_swallow_signal(int errnum);

#endif
