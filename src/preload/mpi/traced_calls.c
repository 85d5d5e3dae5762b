/* Makes the wrappers and their hooks from call_table.h. */
#include "config.h"

#include "preload/mpi/traced_calls.h"

#include <stdarg.h>

#include "preload/mpi/attached.h"
#include "preload/mpi/families.h"
#include "preload/mpi/parameters.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NO_LOCALS
#define STATUS_LOCALS MPI_Status own_status;
#define WAIT_LOCALS                                               \
    struct wait_record wait __attribute__((cleanup(wait_leave))); \
    wait.count = 0;

#define ENTER(name, function)                                  \
    struct mpi_span span __attribute__((cleanup(span_leave))); \
    __typeof__(function) *next = span_enter(&span, CALL_##name, CALLER())

static void return_to_tool(const bool *was_in_tool)
{
    thread_state.is_in_tool = *was_in_tool;
}

/* A tool's call under our wrapper has been counted, but those in MPI's callbacks have not. */
#define PMPI_ENTRY(name, ...)                                                   \
    if (unlikely(thread_state.is_in_tool)) {                                    \
        const bool was __attribute__((cleanup(return_to_tool), unused)) = true; \
                                                                                \
        thread_state.is_in_tool = false;                                        \
        return HOOK_NEXT(pmpi_hooks[CALL_##name], wrap_##name)(__VA_ARGS__);    \
    }                                                                           \
    thread_state.is_from_pmpi = true;                                           \
    return wrap_##name(__VA_ARGS__)

#define ROW(name, width, operation, form, locals, before, after, ...)           \
    static __attribute__((noinline)) int wrap_##name(TYPED(width, __VA_ARGS__)) \
    {                                                                           \
        ENTER(name, wrap_##name);                                               \
        locals if (likely(span.flags & SPAN_SEEN)) before;                      \
        int result = next(__VA_ARGS__);                                         \
        if (likely(span.flags & SPAN_SEEN))                                     \
            after;                                                              \
        return result;                                                          \
    }                                                                           \
    static int wrap_pmpi_##name(TYPED(width, __VA_ARGS__))                      \
    {                                                                           \
        PMPI_ENTRY(name, __VA_ARGS__);                                          \
    }                                                                           \
    CHECK_TYPE(name)

/* Releases of MPI 4 differ in what they call const. */
#if MPI_VERSION < 4 || MPICH_NUMVERSION / 100000 == 400
#define CHECK_TYPE(name)                                                                           \
    _Static_assert(__builtin_types_compatible_p(__typeof__(wrap_##name), __typeof__(PMPI_##name)), \
                   "the row of " #name " has the parameters of mpi.h");
#else
#define CHECK_TYPE(name)
#endif
GENERATED_CALLS
#undef ROW
/* NOLINTEND(bugprone-macro-parentheses) */

static __attribute__((noinline)) int wrap_Finalize(void)
{
    ENTER(Finalize, wrap_Finalize);

    if (span.flags & SPAN_SEEN) {
        callers_check_unseen(); /* of the libraries that came after MPI_Init */
        plain_begin(&span);
    }
    int result = next();
    attention |= ATTEND_NO_WORLD;
    if (span.flags & SPAN_SEEN)
        span_end(&span, result);
    return result;
}

static int wrap_pmpi_Finalize(void)
{
    PMPI_ENTRY(Finalize, );
}

/* Other tools give meaning to further arguments, so whatever may be one is passed on. */
#define TIMES_8(each) each(0), each(1), each(2), each(3), each(4), each(5), each(6), each(7)
#define WORD(i) words[i]
#define REAL(i) reals[i]
#define READ_MORE_ARGUMENTS()               \
    uintptr_t words[8];                     \
    double reals[8];                        \
    va_list more;                           \
    va_start(more, level);                  \
    for (int i = 0; i < 8; i++)             \
        words[i] = va_arg(more, uintptr_t); \
    for (int i = 0; i < 8; i++)             \
        reals[i] = va_arg(more, double);    \
    va_end(more)

static __attribute__((noinline, no_sanitize("address"))) int wrap_Pcontrol(int level, ...)
{
    READ_MORE_ARGUMENTS();
    ENTER(Pcontrol, wrap_Pcontrol);
    FIELDS(fields);

    if (span.flags & SPAN_SEEN) {
        if (level)
            attention &= ~(unsigned)ATTEND_PAUSED;
        else
            attention |= ATTEND_PAUSED;
        if (events_are_wanted() && !(attention & ATTEND_STOPPED))
            span.flags |= SPAN_RECORDED;
        fields_add(&fields, MPI_FIELD_LEVEL, level);
        span_begin(&span, &fields, NULL);
    }
    int result = next(level, TIMES_8(WORD), TIMES_8(REAL));
    if (span.flags & SPAN_SEEN)
        span_end(&span, result);
    return result;
}

static __attribute__((no_sanitize("address"))) int wrap_pmpi_Pcontrol(int level, ...)
{
    READ_MORE_ARGUMENTS();
    PMPI_ENTRY(Pcontrol, level, TIMES_8(WORD), TIMES_8(REAL));
}

#define HOOKED_CALLS GENERATED_CALLS ROW(Finalize, ) ROW(Pcontrol, )
#define ROW(name, ...) {"MPI_" #name, .wrapper = wrap_##name},
struct hook mpi_hooks[HOOKED_CALL_COUNT] = {HOOKED_CALLS};
#undef ROW
#define ROW(name, ...) {"PMPI_" #name, .wrapper = wrap_pmpi_##name},
struct hook pmpi_hooks[HOOKED_CALL_COUNT] = {HOOKED_CALLS};

static struct mpi_span init;

void tracing_begin_init(const struct caller *caller, bool has_threads)
{
    init = (struct mpi_span){*caller, .call = has_threads ? CALL_Init_thread : CALL_Init};
    if (events_are_wanted() && !(attention & ATTEND_STOPPED))
        init.flags = SPAN_RECORDED;
    polls_prepare();
    plain_begin(&init);
}

void tracing_end_init(int result)
{
    static bool has_started;
    int level = MPI_THREAD_MULTIPLE, is_started = 0, rank, size;

    if (calls_are_attached) {
        attached_meet_call();
    } else if (!has_started && mpi.Initialized(&is_started) == MPI_SUCCESS && is_started) {
        has_started = true;
        mpi.Query_thread(&level);
        tables_are_shared = level == MPI_THREAD_MULTIPLE;
        polls_start();
        mpi.Comm_rank(MPI_COMM_WORLD, &rank);
        mpi.Comm_size(MPI_COMM_WORLD, &size);
        objects_start(rank, size);
        quick_calls_install();
        callers_add_hooks();
        callers_check_unseen();
        attention &= ~(unsigned)ATTEND_NO_WORLD;
        comm_find(&init, MPI_COMM_WORLD);
    }
    span_end(&init, result);
}

void tracing_set_stopped(bool is_stopped)
{
    if (is_stopped && calls_are_attached)
        attached_stop();
    else if (is_stopped)
        attention |= ATTEND_STOPPED;
    else
        attention &= ~(unsigned)ATTEND_STOPPED;
}
