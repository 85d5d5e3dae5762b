/* Keeps each thread's stack of OpenMP spans, and records their events. */
#include "config.h"

#include "preload/omp/spans.h"

#include <errno.h>

#include "base/thread_id.h"
#include "preload/runtime/unseen.h"

THREAD_LOCAL struct omp_thread *omp_own_thread;
bool omp_is_on;

static struct event_type begins[OMP_EVENT_COUNT], ends[OMP_EVENT_COUNT], suspension;
static pthread_key_t end_key;

static void describe(enum omp_event event, const char *name, enum omp_operation operation)
{
    static litl_field_t team[4], task, lock;
    struct event_type *begin = &begins[event];

    team[0] = (litl_field_t){OMP_PRIMARY_FIELD, LITL_FIELD_INT};
    team[1] = (litl_field_t){OMP_LEVEL_FIELD, LITL_FIELD_INT};
    team[2] = (litl_field_t){OMP_THREAD_FIELD, LITL_FIELD_INT};
    team[3] = (litl_field_t){OMP_THREADS_FIELD, LITL_FIELD_INT};
    task = (litl_field_t){OMP_TASK_FIELD, LITL_FIELD_POINTER};
    lock = (litl_field_t){OMP_LOCK_FIELD, LITL_FIELD_POINTER};
    *begin = ends[event] = (struct event_type){name, .kind = LITL_KIND_END, TRACER_OMP, operation};
    begin->kind = event == OMP_FORK || event == OMP_TASK_CREATE || event == OMP_UNLOCK
                      ? LITL_KIND_EVENT
                      : LITL_KIND_BEGIN;
    begin->fields = event <= OMP_PARALLEL ? team : operation < OMP_OP_ACQUIRE ? &task : &lock;
    begin->field_count = event == OMP_FORK ? 2
                         : event == OMP_PARALLEL
                             ? 4
                             : operation >= OMP_OP_TASK_CREATE && event != OMP_UNNAMED_TASK;
}

static void end_thread(void *thread)
{
    omp_own_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    runtime_free_pages(thread, sizeof(struct omp_thread));
}

bool omp_spans_start(void)
{
    static litl_field_t suspended;

#define DESCRIBE(id, name, operation) describe(OMP_##id, "omp_" #name, OMP_OP_##operation);
    OMP_EVENTS(DESCRIBE)
    suspended = (litl_field_t){OMP_SUSPENDED_FIELD, LITL_FIELD_INT};
    suspension = ends[OMP_TASK];
    suspension.fields = &suspended;
    suspension.field_count = 1;
    return !pthread_key_create(&end_key, end_thread);
}

/* The child's trace has none of the begins, and none of the sites. */
void omp_spans_after_fork(void)
{
    struct omp_thread *thread = omp_own_thread;

    if (!thread)
        return;
    thread->tid = thread_id();
    for (struct omp_span *span = thread->top; span > thread->spans; span--) {
        span->is_recorded = false;
        span->site = STACK_NONE;
    }
}

static __attribute__((noinline)) struct omp_thread *find_no_room(void)
{
    static atomic_bool given;
    struct omp_thread *thread = omp_own_thread;
    struct guard guard;

    if (thread) {
        thread->has_overflowed = true;
    } else if (recorder.guard_enter(&guard)) { /* for a high key, glibc allocates */
        if ((thread = runtime_pages(sizeof *thread))) {
            thread->tid = thread_id();
            thread->top = thread->spans;
            pthread_setspecific(end_key, omp_own_thread = thread);
        }
        recorder.guard_leave(&guard);
        if (thread)
            return thread;
    }
    unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                "has a thread with no room to trace its", "OpenMP constructs");
    return NULL;
}

struct omp_thread *omp_thread(void)
{
    struct omp_thread *thread = omp_own_thread;

    return likely(thread && !thread->has_overflowed &&
                  thread->top < &thread->spans[OMP_MAX_SPANS - 3])
               ? thread
               : find_no_room();
}

static void put(struct stamp *stamp, enum omp_event event, uintptr_t object, uint32_t site)
{
    if (begins[event].field_count)
        event_put_at(stamp, &begins[event], (const uint64_t[]){object, site}, 2);
    else
        event_put_at(stamp, &begins[event], (const uint64_t[]){site}, 1);
}

void omp_put_instant(enum omp_event event, uintptr_t object, uint32_t site)
{
    if (omp_is_wanted())
        put(NULL, event, object, site);
}

static struct omp_span *push(struct omp_thread *thread, enum omp_event event, uint32_t site,
                             const struct omp_span *team)
{
    thread->top[1] = (struct omp_span){event,         omp_is_wanted(),      site,
                                       team->primary, .level = team->level, .gomp = {0}};
    return ++thread->top;
}

static struct omp_span *open_at(struct stamp *stamp, struct omp_thread *thread,
                                enum omp_event event, uintptr_t object, uint32_t site)
{
    struct omp_span *span = push(thread, event, site, thread->top);

    span->object = object;
    if (span->is_recorded)
        put(stamp, event, object, site);
    return span;
}

struct omp_span *omp_open(struct omp_thread *thread, enum omp_event event, uintptr_t object,
                          uint32_t site)
{
    return open_at(NULL, thread, event, object, site);
}

struct omp_span *omp_open_fork(struct omp_thread *thread, uint32_t site)
{
    struct omp_span *fork = push(thread, OMP_FORK, site, thread->top);

    fork->primary = thread->tid;
    fork->level++;
    if (fork->is_recorded)
        event_put(&begins[OMP_FORK], (const uint64_t[]){fork->primary, fork->level, site}, 3);
    return fork;
}

struct omp_span *omp_open_hidden_fork(struct omp_thread *thread)
{
    struct omp_span *fork = push(thread, OMP_FORK, STACK_NONE, thread->top);

    fork->is_recorded = false;
    return fork;
}

struct omp_span *omp_open_parallel(struct omp_thread *thread, const struct omp_span *fork,
                                   unsigned number, unsigned threads)
{
    struct omp_span *span = push(thread, OMP_PARALLEL, fork->site, fork);

    if ((span->is_recorded &= fork->is_recorded))
        event_put(&begins[OMP_PARALLEL],
                  (const uint64_t[]){fork->primary, fork->level, number, threads, fork->site}, 5);
    return span;
}

struct omp_span *omp_find(struct omp_thread *thread, enum omp_event event)
{
    struct omp_span *span = thread->top;

    while (span->event != event && span->event > OMP_PARALLEL)
        span--;
    return span->event == event && span > thread->spans ? span : NULL;
}

static void close_at(struct stamp *stamp, struct omp_thread *thread, const struct omp_span *span)
{
    for (; span && thread->top >= span; thread->top--)
        if (thread->top->is_recorded && thread->top->event != OMP_FORK)
            event_put_at(stamp, &ends[thread->top->event], NULL, 0);
}

void omp_close(struct omp_thread *thread, const struct omp_span *span)
{
    close_at(&(struct stamp){0}, thread, span);
}

void omp_suspend_task(struct omp_thread *thread, const struct omp_span *task)
{
    omp_close(thread, task + 1);
    if (task->is_recorded)
        event_put(&suspension, (const uint64_t[]){1}, 1);
    thread->top--;
}

void omp_enter_section(struct omp_thread *thread, const struct omp_span *wait)
{
    const struct omp_span ended = *wait;
    struct stamp stamp = {0};

    close_at(&stamp, thread, wait);
    open_at(&stamp, thread, ended.event == OMP_CRITICAL_WAIT ? OMP_CRITICAL : OMP_ORDERED,
            ended.object, ended.site);
}

void omp_close_if_joined(struct omp_thread *thread)
{
    thread->is_closing = true;
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t time = atomic_load_explicit(&thread->joined_at, memory_order_acquire);
    for (; time && thread->top > thread->spans; thread->top--) {
        litl_id_t id = thread->top->is_recorded ? event_id(&ends[thread->top->event]) : 0;

        if (id)
            recorder.put_earlier(id, time, &thread->arrival);
    }
    if (time)
        atomic_store_explicit(&thread->joined_at, 0, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_closing = false;
}
