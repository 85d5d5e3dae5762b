/* Creating and joining threads, which events name by their tids. */
#include "config.h"

#include <errno.h>

#include "base/thread_id.h"
#include "preload/pthread/calls.h"
#include "preload/runtime/address_map.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/stack.h"

/* A handle may be read only while its thread lives, and a detached one may end before
 * pthread_create returns. So whichever of the two threads comes first finds the tid. */
enum handover { FREE, CREATING, CREATOR_READS, CREATOR_DONE, THREAD_DONE };

struct creation {
    _Atomic enum handover state;
    uint32_t creator, thread;
    void *routine, *argument;
};

static struct creation pool[64];
static struct address_map tids; /* by handle: the C library forgets a tid when the thread ends */
static litl_field_t creator_field;
static struct event_type start_type;

static struct creation *take_creation(void)
{
    for (size_t i = 0; i < COUNT_OF(pool); i++)
        if (atomic_compare_exchange_strong(&pool[i].state, &(enum handover){FREE}, CREATING))
            return &pool[i];
    struct creation *creation = runtime_pages(sizeof *creation);
    if (creation)
        creation->state = CREATING;
    return creation;
}

static void free_creation(struct creation *creation)
{
    if ((uintptr_t)creation - (uintptr_t)pool < sizeof pool)
        creation->state = FREE;
    else
        runtime_free_pages(creation, sizeof *creation);
}

void threads_note_own(void)
{
    address_map_set(&tids, (uintptr_t)pthread_self(), thread_id());
}

void threads_forget_others(void)
{
    address_map_clear(&tids);
    threads_note_own();
}

static void start_thread(struct creation *creation)
{
    uint64_t words[] = {creation->creator, (uintptr_t)creation->routine};
    enum handover state = CREATING;
    int saved = errno;

    address_map_set(&tids, (uintptr_t)pthread_self(), creation->thread = thread_id());
    if (!atomic_compare_exchange_strong(&creation->state, &state, THREAD_DONE)) {
        /* A sleep lets a creator of lower priority run; the system call is no cancellation point.
         */
        while (creation->state == CREATOR_READS)
            syscall(SYS_nanosleep, &(const long[]){0, 1000}, NULL);
        free_creation(creation);
    }
    if (calls_are_wanted()) {
        words[1] = stack_of_address((uintptr_t)words[1] + 1);
        event_put(&start_type, words, 2);
    }
    errno = saved;
}

/* The argument stays on the stack, where a snapshot finds it as it would in the C library. */
#define RUN_THREAD(name, type)                                            \
    static type name(void *context)                                       \
    {                                                                     \
        type (*routine)(void *) = ((struct creation *)context)->routine;  \
        void *volatile argument = ((struct creation *)context)->argument; \
                                                                          \
        start_thread(context);                                            \
        type volatile result = routine(argument);                         \
        return result;                                                    \
    }
RUN_THREAD(run_posix_thread, void *)
RUN_THREAD(run_c11_thread, int)

static uint32_t find_new_thread(struct creation *creation, const pthread_t *handle)
{
    clockid_t clock = 0;

    if (!atomic_compare_exchange_strong(&creation->state, &(enum handover){CREATING},
                                        CREATOR_READS)) {
        uint32_t thread = creation->thread;

        free_creation(creation);
        return thread;
    }
    /* Linux numbers a thread's CPU clock by the complement of its id, above three bits of kind. */
    pthread_getcpuclockid(*handle, &clock);
    address_map_set(&tids, (uintptr_t)*handle, ~(uint32_t)clock >> 3);
    creation->state = CREATOR_DONE;
    return ~(uint32_t)clock >> 3;
}

static int create_with(enum thread_call call, pthread_t *handle, const pthread_attr_t *settings,
                       void *routine, void *argument)
{
    typedef int c11_fn(pthread_t *, void *, void *);

    return call == CALL_thrd_create
               ? NEXT_CALL(call, c11_fn)(handle, routine, argument)
               : NEXT_CALL(call, pthread_create)(handle, settings, routine, argument);
}

/* During a pause too, since the join may come after it. */
static int create(enum thread_call call, const struct caller *caller, pthread_t *handle,
                  const pthread_attr_t *settings, void *routine, void *argument)
{
    static atomic_bool given;
    struct creation *creation = take_creation();

    if (!creation) {
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name, "has no memory to trace",
                    thread_hooks[call].name);
        return create_with(call, handle, settings, routine, argument);
    }
    creation->creator = thread_id();
    creation->routine = routine;
    creation->argument = argument;
    CALL_SPAN(span, call, caller, 0, 0);
    void *first = call == CALL_thrd_create ? (void *)run_c11_thread : (void *)run_posix_thread;
    if ((span.error = create_with(call, handle, settings, first, creation)))
        free_creation(creation);
    else
        span.new_thread = find_new_thread(creation, handle);
    return span.error;
}

static int wrap_pthread_create(pthread_t *handle, const pthread_attr_t *settings, void *routine,
                               void *argument)
{
    return create(CALL_pthread_create, &CALLER(), handle, settings, routine, argument);
}

static int wrap_thrd_create(pthread_t *handle, void *routine, void *argument)
{
    return create(CALL_thrd_create, &CALLER(), handle, NULL, routine, argument);
}

#define WRAP_JOIN(name, parameters, ...)                                                       \
    static int wrap_##name parameters                                                          \
    {                                                                                          \
        CALL_SPAN(span, CALL_##name, &CALLER(), address_map_get(&tids, (uintptr_t)handle), 0); \
                                                                                               \
        return span.error = NEXT_CALL(CALL_##name, wrap_##name)(handle, __VA_ARGS__);          \
    }
WRAP_JOIN(pthread_join, (pthread_t handle, void *result), result)
WRAP_JOIN(thrd_join, (pthread_t handle, void *result), result)
WRAP_JOIN(pthread_timedjoin_np, (pthread_t handle, void *result, void *deadline), result, deadline)
WRAP_JOIN(pthread_clockjoin_np, (pthread_t handle, void *result, clockid_t clock, void *deadline),
          result, clock, deadline)

void threads_prepare(void)
{
    creator_field = (litl_field_t){PTHREAD_CREATOR_FIELD, LITL_FIELD_INT};
    start_type = (struct event_type){"pthread_start", &creator_field,   1, LITL_KIND_EVENT,
                                     TRACER_PTHREAD,  PTHREAD_OP_START, 0};
    threads_note_own();
    THREAD_CALLS(SET_WRAPPER)
}
