/* A lane stays its thread's until the kernel says that the thread is gone, because destructors
 * that run after ours may still probe. Then the next new thread on its NUMA node takes it over. */
#include "config.h"

#include "record/thread.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/thread_id.h"

static pthread_key_t exit_key;
static bool has_exit_key;

static void destroy(struct registry *registry, struct lane *lane)
{
    registry_remove_lane(registry, lane);
    /* Orders its last owner before the next user of this memory. */
    lock_take(&lane->lock);
    lock_release(&lane->lock);
    lane_free(lane);
}

void thread_drop_orphans(struct registry *registry, unsigned level)
{
    for (struct lane **link = &self.lanes[level], *lane; (lane = *link);) {
        if (lane->trace) {
            link = &lane->sibling;
            continue;
        }
        *link = lane->sibling;
        if (!level)
            litl_self_.lane = &no_lane;
        if (!lane->must_stay)
            destroy(registry, lane);
    }
}

void thread_visit_lanes(void (*function)(struct lane *))
{
    for (unsigned level = 0; level < LANE_LEVELS; level++)
        for (struct lane *lane = self.lanes[level], *next; lane; lane = next) {
            lock_take(&lane->lock);
            /* Under the lock, which orders an ending thread before the lane's next owner. */
            next = lane->sibling;
            if (lane->trace)
                function(lane);
            lock_release(&lane->lock);
        }
}

static void mark_exiting(struct registry *registry, struct lane *lane)
{
    lane->is_exiting = true;
    registry_remove_lane(registry, lane);
    registry_add_lane(registry, lane, true);
}

static void on_thread_exit(void *unused)
{
    struct guard guard;

    (void)unused;
    if (!guard_enter(&guard))
        return;
    struct registry *registry = registry_lock();
    for (unsigned level = 0; level < LANE_LEVELS; level++) {
        thread_drop_orphans(registry, level);
        for (struct lane *lane = self.lanes[level]; lane; lane = lane->sibling)
            mark_exiting(registry, lane);
    }
    registry_unlock();
    thread_visit_lanes(lane_describe_thread);
    thread_visit_lanes(lane_drain);
    guard_leave(&guard);
}

/* As early as can be, to get a low key: glibc calls malloc to set a higher one, and a thread's
 * first probe may be in a signal handler. Without a key, thread_sweep finds the ended threads. */
__attribute__((constructor(101))) void thread_set_up(void)
{
    enum { KEYS_WITHOUT_MALLOC = 32 };
    static bool is_done;

    if (is_done)
        return;
    is_done = true;
    has_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
    if (has_exit_key && exit_key >= KEYS_WITHOUT_MALLOC) {
        pthread_key_delete(exit_key);
        has_exit_key = false;
    }
}

/* A module that holds its own copy of the library may be unloaded before its threads end. */
__attribute__((destructor(101))) static void on_unload(void)
{
    extern const bool library_is_resident __attribute__((weak));

    if (has_exit_key && !&library_is_resident)
        pthread_key_delete(exit_key);
}

void thread_sweep(struct registry *registry)
{
    for (struct lane *lane = registry->first, *next; lane; lane = next) {
        next = lane->next;
        if ((lane->trace && lane->is_exiting) || !sys_thread_is_gone(lane->tid))
            continue;
        if (lane->trace)
            mark_exiting(registry, lane);
        else
            destroy(registry, lane);
    }
    registry->sweep_at = MAX(2 * registry->lane_count, 16);
}

static struct lane *take_over(struct registry *registry, struct trace *trace, unsigned level,
                              unsigned node)
{
    for (struct lane *lane = registry->first; lane && lane->is_exiting; lane = lane->next)
        if (lane->trace == trace && lane->level == level && lane->node == node &&
            sys_thread_is_gone(lane->tid)) {
            registry_remove_lane(registry, lane);
            lane->is_exiting = false;
            return lane;
        }
    return NULL;
}

static struct lane *find_spare(struct registry *registry, struct trace *trace, unsigned level)
{
    unsigned node = placement_node();
    struct lane *lane = take_over(registry, trace, level, node);

    /* A thread whose first probe came after its destructors never told us that it ended. */
    if (!lane && registry->lane_count >= registry->sweep_at) {
        thread_sweep(registry);
        lane = take_over(registry, trace, level, node);
    }
    return lane ? lane : lane_new(trace, level, node);
}

static void give_up(struct gate *gate, struct lane *lane, unsigned level)
{
    struct registry *registry = registry_lock();
    struct trace *trace = registry_find(registry, gate);

    if (lane)
        destroy(registry, lane);
    if (trace && level < LEVELS)
        trace_lose(trace, 1, "no memory for a thread's buffer");
    else if (trace)
        trace_set_flag(trace, HEADER_UNSEEN);
    registry_unlock();
}

/* Takes the registry locked, and unlocks it before the slow work of pre-faulting. */
static struct lane *add_lane(struct registry *registry, struct trace *trace, unsigned level)
{
    struct gate *gate = trace->gate;

    trace_start(trace);
    struct lane *lane = find_spare(registry, trace, level);
    if (!lane) {
        registry_unlock();
        give_up(gate, NULL, level);
        return NULL;
    }
    uint32_t stream = ++trace->stream_count;
    gate->fields.nb_threads += !level && gate->fields.nb_threads < UINT16_MAX;
    if (!self.number)
        self.number = ++registry->thread_count;
    lock_take(&lane->lock);
    lane->tid = thread_id();
    registry_add_lane(registry, lane, false);
    registry_unlock();

    bool is_mapped = lane->shared || lane_map(lane);
    if (is_mapped) {
        lane_drain(lane);
        lane_adopt(lane, stream);
    }
    lock_release(&lane->lock);
    if (!is_mapped) {
        give_up(gate, lane, level);
        return NULL;
    }
    lane->sibling = self.lanes[level];
    self.lanes[level] = lane;
    if (has_exit_key)
        pthread_setspecific(exit_key, &exit_key);
    return lane;
}

struct lane *thread_attach(struct gate *gate, unsigned level)
{
    struct registry *registry = registry_lock();
    struct trace *trace = registry_find(registry, gate);

    thread_drop_orphans(registry, level);
    struct lane *lane = thread_lane(gate, level);
    /* A fork wipes the key, so only now does a child's probe learn that it is paused. */
    if (trace && !lane && litl_key_(&gate->public) != LITL_KEY_OFF_)
        return add_lane(registry, trace, level);
    if (!trace)
        gate_shut(gate); /* a fork wiped its key */
    registry_unlock();
    return lane;
}
