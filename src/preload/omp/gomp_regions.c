/* Parallel regions on GCC's runtime: each thread runs the region's function inside one of ours.
 *
 * The runtime's closing barrier lets no worker return. So that each can record its wait, we add a
 * barrier, as if the region's last line were one. */
#include "config.h"

#include "preload/omp/gomp.h"
#include "preload/unwind/stack.h"

#define CANCEL_PARALLEL 1

typedef void body_fn(void *data);

/* Every thread of the team must come here, even one that cannot record. */
static void end_member(struct omp_thread *thread, const struct omp_span *fork, int threads)
{
    const struct gomp_library *library = fork->gomp.library;

    /* The runtime relies on the cancelling thread's staying away from barriers. */
    if (threads == 1 || (library->is_cancelled && library->is_cancelled(CANCEL_PARALLEL)))
        return;
    if (thread && omp_thread())
        omp_open(thread, OMP_BARRIER, 0, fork->site);
    if (library->cancellable_barrier)
        library->cancellable_barrier();
    else
        library->barrier();
}

static void run_member(void *context)
{
    const struct omp_span *fork = context;
    const struct gomp_library *library = fork->gomp.library;
    int number = library->thread_number(), threads = library->thread_count();
    struct omp_thread *thread = omp_thread();
    struct omp_span *region =
        thread ? omp_open_parallel(thread, fork, (unsigned)number, (unsigned)threads) : NULL;

    fork->gomp.body(fork->gomp.data);
    end_member(thread, fork, threads);
    /* The primary's goes on until all have left. */
    if (thread && number)
        omp_close(thread, region);
}

/* Null if the call is only to be passed on. */
static struct omp_span *begin_fork(enum gomp_call call, const struct caller *caller, body_fn *body,
                                   void *data)
{
    struct omp_thread *thread = omp_is_wanted() ? gomp_thread(call) : NULL;

    if (!thread)
        return NULL;
    /* GCC gives the directive's line to the function, and often another to the call. */
    struct omp_span *fork =
        omp_open_fork(thread, runtime.options.call_sites && !lookup_is_ours(caller->pc)
                                  ? event_site(caller)
                                  : stack_of_address((uintptr_t)body + 1));
    fork->gomp.body = body;
    fork->gomp.data = data;
    fork->gomp.library = gomp_library(call);
    return fork;
}

static void end_fork(struct omp_span *fork)
{
    omp_close(omp_own_thread, fork);
}

/* Before GCC 4.9, the program itself runs the primary's part, and then calls GOMP_parallel_end. */
static void split_fork(struct omp_span *fork)
{
    const struct gomp_library *library = fork->gomp.library;

    fork->gomp.level_if_split = library->level();
    omp_open_parallel(omp_own_thread, fork, 0, (unsigned)library->thread_count());
}

static void wrap_GOMP_parallel_end(void)
{
    struct omp_thread *thread = omp_own_thread;
    struct omp_span *region = thread ? omp_find(thread, OMP_PARALLEL) : NULL;
    struct omp_span *fork = region && region - 1 > thread->spans ? region - 1 : NULL;

    if (!fork || !fork->gomp.level_if_split ||
        fork->gomp.level_if_split != fork->gomp.library->level()) {
        NEXT_CALL(GOMP_parallel_end)();
        return;
    }
    end_member(thread, fork, fork->gomp.library->thread_count());
    NEXT_CALL(GOMP_parallel_end)();
    end_fork(fork);
}

#define UNWRAP(...) __VA_ARGS__
#define WRAP_FORK(name, afterwards, parameters, ...)                                       \
    static void wrap_##name(body_fn *body, void *data, unsigned threads UNWRAP parameters) \
    {                                                                                      \
        struct omp_span *fork = begin_fork(CALL_##name, &CALLER(), body, data);            \
                                                                                           \
        if (!fork) {                                                                       \
            NEXT_CALL(name)(body, data, __VA_ARGS__);                                      \
            return;                                                                        \
        }                                                                                  \
        NEXT_CALL(name)(run_member, fork, __VA_ARGS__);                                    \
        afterwards(fork);                                                                  \
    }
#define RANGE long start, long end, long step
#define WRAP_LOOP(name)                                                                         \
    WRAP_FORK(name, end_fork, (, RANGE, long chunk, unsigned flags), threads, start, end, step, \
              chunk, flags)
#define WRAP_RUNTIME_LOOP(name) \
    WRAP_FORK(name, end_fork, (, RANGE, unsigned flags), threads, start, end, step, flags)
#define WRAP_SPLIT_LOOP(name) \
    WRAP_FORK(name, split_fork, (, RANGE, long chunk), threads, start, end, step, chunk)

GOMP_LOOPS(WRAP_LOOP)
GOMP_RUNTIME_LOOPS(WRAP_RUNTIME_LOOP)
GOMP_SPLIT_LOOPS(WRAP_SPLIT_LOOP)
WRAP_FORK(GOMP_parallel, end_fork, (, unsigned flags), threads, flags)
WRAP_FORK(GOMP_parallel_sections, end_fork, (, unsigned count, unsigned flags), threads, count,
          flags)
WRAP_FORK(GOMP_parallel_start, split_fork, (), threads)
WRAP_FORK(GOMP_parallel_sections_start, split_fork, (, unsigned count), threads, count)
WRAP_FORK(GOMP_parallel_loop_runtime_start, split_fork, (, RANGE), threads, start, end, step)

/* The runtime reads the first word of this call's data. */
struct reduction {
    void *first_word;
    struct omp_span *fork;
};

static void run_reducing_member(void *reduction)
{
    run_member(((struct reduction *)reduction)->fork);
}

static unsigned wrap_GOMP_parallel_reductions(body_fn *body, void *data, unsigned threads,
                                              unsigned flags)
{
    struct omp_span *fork = begin_fork(CALL_GOMP_parallel_reductions, &CALLER(), body, data);

    if (!fork)
        return NEXT_CALL(GOMP_parallel_reductions)(body, data, threads, flags);
    threads = NEXT_CALL(GOMP_parallel_reductions)(
        run_reducing_member, &(struct reduction){*(void **)data, fork}, threads, flags);
    end_fork(fork);
    return threads;
}

void gomp_prepare_regions(void)
{
    GOMP_REGIONS(SET_HOOK)
}
