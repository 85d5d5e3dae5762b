/* Keeps the lists, and starts over after a fork.
 *
 * Nothing is locked across a fork: that could deadlock with the allocator's own fork handlers, and
 * _Fork and clone run no handlers. So the child follows only forward links, which are whole
 * between any two stores, and zeroes the locks. */
#include "config.h"

#include "record/registry.h"

#include <pthread.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/own_memory.h"
#include "record/workspace.h"

struct wiped {
    struct lock lock;
    bool is_this_process;
};

static struct registry registry;
static struct wiped *_Atomic wiped;

/* Taken in the parent, so that none of its later events pass for the child's past. */
static __thread int64_t fork_time LITL_TLS_MODEL_;

static void before_fork(void)
{
    fork_time = clock_now();
}

static void in_parent(void)
{
    fork_time = 0;
}

static void start_over(void)
{
    registry.pid = getpid();
    own_memory_after_fork();
    workspace_start_over();
    /* One of these is the forking thread's, which frees it. The other threads are gone. */
    for (struct lane *lane = registry.first, *next; lane; lane = next) {
        next = lane->next;
        lane->previous = lane->next = lane;
        lane->lock = (struct lock){0};
        lane->is_exiting = false;
        lane_orphan(lane);
    }
    registry.first = registry.last = NULL;
    registry.lane_count = registry.sweep_at = 0;
    for (struct trace **link = &registry.traces, *trace; (trace = *link);) {
        trace_renew(trace, fork_time ? fork_time : clock_now());
        if (trace->preload.stops_at_fork) {
            gate_shut(trace->gate);
            *link = trace->next;
        } else {
            gate_change_key(trace->gate);
            link = &trace->next;
        }
    }
    fork_time = 0;
}

static void in_child(void)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    /* For kernels that do not wipe. An earlier handler's probe may have started over already. */
    if (registry.pid != getpid())
        *wiped = (struct wiped){0};
    registry_lock();
    registry_unlock();
    guard_leave(&guard);
}

static void set_up(void)
{
    static struct wiped fallback;
    struct wiped *page = sys_map_anonymous(sizeof *page, false), *none = NULL;

    if (page)
        sys_wipe_on_fork(page, sizeof *page);
    if (atomic_compare_exchange_strong(&wiped, &none, page ? page : &fallback))
        pthread_atfork(before_fork, in_parent, in_child);
    else if (page)
        sys_unmap(page, sizeof *page);
}

struct registry *registry_lock(void)
{
    if (!wiped)
        set_up();
    lock_take(&wiped->lock);
    if (!wiped->is_this_process) {
        start_over();
        wiped->is_this_process = true;
    }
    return &registry;
}

void registry_unlock(void)
{
    lock_release(&wiped->lock);
}

struct trace *registry_find(const struct registry *all, const struct gate *gate)
{
    struct trace *trace = all->traces;

    while (trace && trace->gate != gate)
        trace = trace->next;
    return trace;
}

void registry_add_lane(struct registry *all, struct lane *lane, bool in_front)
{
    lane->previous = in_front ? NULL : all->last;
    lane->next = in_front ? all->first : NULL;
    atomic_signal_fence(memory_order_seq_cst);
    *(lane->previous ? &lane->previous->next : &all->first) = lane;
    *(lane->next ? &lane->next->previous : &all->last) = lane;
    all->lane_count++;
}

void registry_remove_lane(struct registry *all, struct lane *lane)
{
    if (lane->next == lane)
        return; /* left over from before a fork */
    *(lane->previous ? &lane->previous->next : &all->first) = lane->next;
    *(lane->next ? &lane->next->previous : &all->last) = lane->previous;
    all->lane_count--;
}
