/* The waits of a process's threads for each other, in OpenMP and in POSIX's calls. They share a
 * clock, so the order of the events tells who came last. */
#include "config.h"

#include "analysis/waits/meetings.h"

/* Releases are not recorded, so a lock changes hands when a thread that waited gets it, or when a
 * new one finds another holder. */
static void take_pthread_lock(const struct step *step, struct meeting *lock)
{
    unsigned operation = step->call->definition->operation;
    enum wait_kind kind = operation == PTHREAD_OP_MUTEX ? WAIT_MUTEX : WAIT_RWLOCK;
    struct waiter *holder = waiter_in_field(step, THREAD_FIELD_HOLDER);

    if (step->is_begin) {
        if (holder != lock->holder && (holder || !lock->waiting.count))
            hand_over(step, lock, holder, kind);
        start_waiting(step, lock);
    } else if (call_has(step->call, THREAD_FIELD_ERROR)) {
        blame(step, step->waiter, lock->holder, kind);
    } else {
        hand_over(step, lock, operation == PTHREAD_OP_READ_LOCK ? lock->holder : step->waiter,
                  kind);
        depend_on(step, lock->signal);
    }
}

static void end_wait_for_wake(const struct step *step, const struct meeting *object)
{
    bool was_woken =
        object->signal.time > step->call->start && !call_has(step->call, THREAD_FIELD_ERROR);
    const struct signal wake = was_woken ? object->signal : (struct signal){0};

    depend_on(step, wake);
    blame(step, step->waiter, wake.waiter,
          step->call->definition->operation == PTHREAD_OP_CONDITION ? WAIT_CONDITION
                                                                    : WAIT_SEMAPHORE);
}

static void take_object(const struct step *step, struct meeting *object)
{
    unsigned operation = step->call->definition->operation;

    if (operation == PTHREAD_OP_WAKE)
        object->signal = signal_of(step, step->waiter);
    else if (!step->is_begin && !step->is_end)
        return;
    else if (operation <= PTHREAD_OP_WRITE_LOCK)
        take_pthread_lock(step, object);
    else if (step->is_begin)
        start_waiting(step, object);
    else if (operation == PTHREAD_OP_BARRIER)
        leave_barrier(step, object, WAIT_THREAD_BARRIER);
    else
        end_wait_for_wake(step, object);
    if (step->is_end) {
        stop_waiting(step, object);
        sync_call_close(step->search, step->waiter, step->time);
    }
}

static void take_pthread(const struct step *step)
{
    unsigned operation = step->call->definition->operation;
    struct meeting *object;

    if (operation == PTHREAD_OP_START) {
        take_over(step, signal_of(step, waiter_in_field(step, THREAD_FIELD_CREATOR)));
    } else if (operation == PTHREAD_OP_JOIN && step->is_begin) {
        open_call(step, step->call, step->waiter->blamed_until = step->time);
    } else if (operation == PTHREAD_OP_JOIN && step->is_end) {
        struct waiter *joined = waiter_in_field(step, THREAD_FIELD_THREAD);

        if (ns_between(step->call->start, step->time) > JOIN_WITHOUT_WAIT_NS) {
            depend_on(step, signal_of(step, joined));
            blame(step, step->waiter, joined, WAIT_JOIN);
            if (joined && !joined->is.has_finalized)
                joined->is.end = step->time;
        }
        sync_call_close(step->search, step->waiter, step->time);
    } else if (operation >= PTHREAD_OP_MUTEX && operation <= PTHREAD_OP_WAKE &&
               (object = find_meeting(step->search,
                                      object_key(step->waiter->thread->process, step->call)))) {
        take_object(step, object);
        forget_if_unused(step->search, object);
    }
}

void thread_waits_take(struct search *search, struct waiter *waiter, const litl_event_t *event)
{
    const struct traced_call *call =
        call_decode(&search->thread_decoder, &waiter->thread_calls, event);

    /* What MPI waits for inside a call is that call's time. */
    if (!search_check(search, call) || waiter->is.mpi_depth)
        return;
    const struct step step = {search,
                              waiter,
                              call,
                              event->time,
                              event->kind == LITL_KIND_BEGIN,
                              event->kind == LITL_KIND_END && call->has_begin};

    if (call->definition->tracer == TRACER_OMP)
        omp_waits_take(&step);
    else
        take_pthread(&step);
}

void thread_waits_free(struct search *search)
{
    table_free(&search->meetings, free_meeting);
    call_decoder_free(&search->thread_decoder);
}
