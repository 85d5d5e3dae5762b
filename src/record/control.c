/* The calls that act on a whole trace. */
#include "config.h"

#include "record/control.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/name.h"
#include "litl.h"
#include "record/attached.h"
#include "record/dump.h"
#include "record/fields.h"
#include "record/machine.h"
#include "record/named.h"
#include "record/probe.h"
#include "record/put.h"
#include "record/warn.h"

/* A whole one, since a hook that is under way as the trace stops may look past its key. */
static struct gate no_gate = {.public = {LITL_KEY_OFF_}, .running_key = LITL_KEY_OFF_};
struct litl_gate_ *litl_process_gate_ = &no_gate.public;

static atomic_bool marks_pauses;
atomic_bool control_is_used;
struct preload control_preload;

int64_t attached_until;
static void (*_Atomic give_way)(void);
static bool attached_has_unseen; /* its notes stay with the definitions, for every later trace */

struct registry *control_enter(struct guard *guard)
{
    return guard_enter(guard) ? registry_lock() : NULL;
}

/* As control_enter, for the calls that start and finish traces. hwloc loads libraries, and the
 * loader may be running a constructor that waits for the registry. */
static struct registry *enter_with_machine(struct guard *guard, bool is_starting)
{
    if (!guard_enter(guard))
        return NULL;
    if (is_starting)
        warn_note_stderr();
    if (is_starting && settings_get(COMPRESS_VARIABLE) && !compress_is_ready() &&
        !machine_may_be_in_handler(&guard->signals))
        settings_load_compressor();
    if ((is_starting || control_is_used) && settings_want_rank())
        machine_look(guard, is_starting);
    return registry_lock();
}

void control_leave(const struct guard *guard)
{
    registry_unlock();
    guard_leave(guard);
}

static void apply_timing(struct registry *registry, litl_timing_method_t method)
{
    if (method)
        clock_choose(method);
    else
        settings_apply_timing();
    for (struct trace *trace = registry->traces; trace; trace = trace->next) {
        trace_note_timing(trace);
        gate_change_key(trace->gate);
    }
}

static struct trace *open_trace(struct registry *registry, const uint32_t *buffer_size)
{
    if (!atomic_exchange(&control_is_used, true))
        thread_set_up();
    warn_note_stderr();
    clock_examine_counter();
    apply_timing(registry, NULL);

    struct gate *gate = gate_new();
    struct trace *trace = gate ? trace_new(gate, buffer_size) : NULL;
    if (!trace) {
        warn_once(NULL, "no memory for a trace; recording nothing");
        return NULL;
    }
    trace->next = registry->traces;
    atomic_signal_fence(memory_order_seq_cst);
    registry->traces = trace;
    gate_change_key(gate);
    return trace;
}

void control_finish_lanes(struct registry *registry, struct trace *trace)
{
    thread_visit_lanes(lane_describe_thread);
    for (struct lane *lane = registry->first; lane; lane = lane->next) {
        if (lane->trace != trace)
            continue;
        lock_take(&lane->lock);
        if (lane->shared)
            lane_flush_all(lane);
        lane_orphan(lane);
        lock_release(&lane->lock);
    }
}

int control_finish_trace(struct registry *registry, struct trace *trace, bool finalized)
{
    gate_shut(trace->gate);
    trace->is_finishing = true;
    trace->ends_with_process =
        trace->is_preloaded && !trace->preload.is_attached && trace == registry->process_trace;
    if (trace == registry->process_trace) {
        __atomic_store_n(&litl_process_gate_, &no_gate.public, __ATOMIC_RELEASE);
        registry->process_trace = NULL;
    }
    control_finish_lanes(registry, trace);
    struct trace **link = &registry->traces;
    while (*link != trace)
        link = &(*link)->next;
    *link = trace->next;
    return trace_finish(trace, finalized);
}

/* Also frees the lanes that nobody can be using any more. */
static int finalize(struct registry *registry, const struct guard *guard, struct trace *trace,
                    uintptr_t caller_frame)
{
    bool in_probe = guard->was_busy;

    for (unsigned level = 0; level < LEVELS; level++) {
        struct lane *lane = thread_lane(trace->gate, level);

        in_probe |= level && *self_busy(level);
        if (lane && lane->shared->pending &&
            record_fill_of(lane->shared->pending) == RECORD_UNSURE && !sys_on_signal_stack() &&
            caller_frame + 1024 > lane->pending_frame)
            lane->shared->pending = NULL; /* too close for a signal handler's frame */
    }
    int result = control_finish_trace(registry, trace, true);
    for (unsigned level = 0; level < LEVELS && !in_probe; level++)
        thread_drop_orphans(registry, level);
    thread_sweep(registry);
    return result;
}

struct gate *control_open(uint32_t buffer_size)
{
    struct guard guard;
    struct registry *registry = enter_with_machine(&guard, true);

    if (!registry)
        return NULL;
    bool is_wanted = settings_want_rank();
    struct trace *trace = is_wanted ? open_trace(registry, &buffer_size) : NULL;
    struct gate *gate = trace ? trace->gate : is_wanted ? NULL : gate_new();
    if (trace)
        fields_update(trace);
    control_leave(&guard);
    return gate;
}

/* Gives the gate's trace with the registry locked, or null with nothing to leave. */
static struct trace *enter_trace(struct guard *guard, struct gate *gate, struct registry **registry)
{
    if (!gate || !(*registry = control_enter(guard)))
        return NULL;
    struct trace *trace = registry_find(*registry, gate);
    if (!trace)
        control_leave(guard);
    return trace;
}

void control_set_name(struct gate *gate, const char *pattern)
{
    struct guard guard;
    struct registry *registry;
    struct trace *trace = pattern && *pattern ? enter_trace(&guard, gate, &registry) : NULL;

    if (trace) {
        trace_set_name(trace, pattern, CLAIM_WHEN_FREE);
        control_leave(&guard);
    }
}

void control_set_flush(struct gate *gate, bool on)
{
    struct guard guard;
    struct registry *registry;
    struct trace *trace = enter_trace(&guard, gate, &registry);

    if (trace) {
        trace->flushes = on || trace->settings.ring_size || trace->summary;
        gate->fields.allow_buffer_flush = on;
        gate_change_key(gate);
        control_leave(&guard);
    }
}

void control_warn_if_unused(struct gate *gate, const char *warning)
{
    struct guard guard;
    struct registry *registry;
    struct trace *trace = enter_trace(&guard, gate, &registry);

    if (!trace)
        return;
    if (!trace->is_named && !trace->is_started)
        warn_once(&trace->has_warned, "%s", warning);
    control_leave(&guard);
}

void control_finalize(struct gate *gate, uintptr_t caller_frame)
{
    struct guard guard;
    struct registry *registry = gate ? enter_with_machine(&guard, false) : NULL;

    if (!registry)
        return;
    struct trace *trace = registry_find(registry, gate);
    if (trace)
        finalize(registry, &guard, trace, caller_frame);
    control_leave(&guard);
}

void control_set_timing(litl_timing_method_t method)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    if (!control_is_used)
        warn_note_stderr();
    apply_timing(registry, method);
    control_leave(&guard);
}

static int start_process_trace(struct registry *registry, const char *pattern,
                               const struct preload *preload)
{
    const char *folder = preload ? settings_get(RECORD_FOLDER_VARIABLE) : NULL;

    if (registry->process_trace)
        return registry->process_trace->is_preloaded ? 0 : -EALREADY;
    dump_listen();
    if (!settings_want_rank())
        return 0;
    struct trace *trace = open_trace(registry, NULL);
    if (!trace)
        return -ENOMEM;
    trace->takes_definitions = true;
    if (preload) {
        trace->is_preloaded = true;
        marks_pauses = true;
        trace->preload = *preload;
        probe_event_stack = preload->event_stack;
        trace_note_timing(trace);
    }
    if (folder)
        snprintf(trace->sink.folder, sizeof trace->sink.folder, "%s", folder);
    if (!pattern || !*pattern)
        pattern = settings_get("LITL_OUTPUT");
    trace_set_name(trace, pattern ? pattern : DEFAULT_NAME,
                   pattern && !folder && !trace->preload.is_child ? CLAIM_REPLACE : CLAIM_IF_EMPTY);

    trace->is_on_trial = true;
    int result = trace_start(trace);
    trace->is_on_trial = false;
    if (result) {
        control_finish_trace(registry, trace, true);
        return result;
    }
    if (trace->preload.is_attached)
        gate_shut(trace->gate);
    registry->process_trace = trace;
    __atomic_store_n(&litl_process_gate_, &trace->gate->public, __ATOMIC_RELEASE);
    return 0;
}

int litl_start(const char *path)
{
    void (*detach)(void) = give_way;
    struct guard guard;

    if (detach)
        detach();
    struct registry *registry = enter_with_machine(&guard, true);

    if (!registry)
        return -EDEADLK;
    int result = start_process_trace(registry, path, NULL);
    control_leave(&guard);
    return result;
}

void control_start_preloaded(const struct preload *preload)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    control_preload = *preload;
    machine_inherit();
    start_process_trace(registry, NULL, preload);
    control_leave(&guard);
    if (preload->starts_paused)
        litl_pause();
}

static int start_attached(const struct preload *preload, void (*detach)(void))
{
    struct guard guard;

    if (!guard_enter(&guard))
        return -EDEADLK;
    sys_bypass_libc_memory();
    warn_note_stderr();
    settings_load_compressor();
    struct registry *registry = registry_lock();
    int result = -EALREADY;
    if (!registry->process_trace) {
        machine_inherit();
        attached_until = 0;
        result = start_process_trace(registry, NULL, preload);
    }
    if (!result && registry->process_trace) {
        control_preload = *preload;
        give_way = detach;
        if ((registry->process_trace->inherits_unseen = attached_has_unseen))
            trace_set_flag(registry->process_trace, HEADER_UNSEEN);
    }
    control_leave(&guard);
    return result;
}

static void open_attached(void)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    if (registry->process_trace)
        gate_change_key(registry->process_trace->gate);
    control_leave(&guard);
}

static void stop_attached(bool process_goes_on)
{
    struct guard guard;
    struct registry *registry = control_enter(&guard);

    if (!registry)
        return;
    struct trace *trace = registry->pid == getpid() ? registry_process_trace(registry) : NULL;
    if (trace) {
        gate_shut(trace->gate);
        attached_until = process_goes_on ? clock_now() : 0;
        attached_has_unseen = trace->inherits_unseen;
        /* It has no children to wait for, and litl_record may be gone. */
        lock_take(&trace->lock);
        trace->sink.writer.header.flags &= ~HEADER_UNGATHERED;
        lock_release(&trace->lock);
        finalize(registry, &guard, trace, CALLER_FRAME());
    }
    __atomic_store_n(&litl_process_gate_, &no_gate.public, __ATOMIC_RELEASE);
    registry->process_trace = NULL;
    control_leave(&guard);
}

const struct attached_services litl_private_attached_ = {settings_use, settings_get, start_attached,
                                                         open_attached, stop_attached};

int litl_stop(void)
{
    struct guard guard;
    struct registry *registry = enter_with_machine(&guard, false);

    if (!registry)
        return -EDEADLK;
    struct trace *trace = registry->process_trace;
    int result =
        trace && !trace->is_preloaded ? finalize(registry, &guard, trace, CALLER_FRAME()) : 0;
    control_leave(&guard);
    return result;
}

void control_mark_pauses(void)
{
    marks_pauses = true;
}

/* A pause hides frees as well as allocations, so whoever replays the heap must know of it. */
static void mark_pause(struct litl_gate_ *gate, enum role role)
{
    litl_id_t id = marks_pauses ? named_own(role) : 0;

    if (id)
        put_words(gate, id, RECORD_NAMED, NULL, 0);
}

static void set_process_paused(bool paused)
{
    struct litl_gate_ *gate = litl_gate_now_();

    if (gate == &no_gate.public)
        return;
    bool was_on = litl_key_(gate) != LITL_KEY_OFF_;
    if (paused && was_on) {
        probe_notice_resumption();
        mark_pause(gate, ROLE_PAUSED);
    } else if (!paused && !was_on) {
        ((struct gate *)gate)->resumed_tick = clock_ticks();
        ((struct gate *)gate)->resumed_time = clock_stamp(false);
    }
    gate_set_paused((struct gate *)gate, paused);
    if (!paused && !was_on)
        mark_pause(gate, ROLE_RESUMED);
    if (paused == was_on)
        summary_note_pause();
}

void litl_pause(void)
{
    set_process_paused(true);
}

void litl_resume(void)
{
    set_process_paused(false);
}
