/* The list of tracers, and which of them run. */
#include "config.h"

#include "preload/runtime/tracer.h"

#include <errno.h>
#include <unwind.h>

#include "preload/runtime/unseen.h"

extern const struct tracer malloc_tracer, io_tracer, snapshot_tracer, cpu_tracer, functions_tracer;
extern const struct tracer omp_tracer, pthread_tracer, pages_tracer;
LITL_API extern const struct tracer litl_private_mpi_tracer_ __attribute__((weak));

const struct tracer *tracers[] = {
    &malloc_tracer, &snapshot_tracer, &cpu_tracer,   &functions_tracer,         &io_tracer,
    &omp_tracer,    &pthread_tracer,  &pages_tracer, &litl_private_mpi_tracer_,
};
const unsigned tracer_count = COUNT_OF(tracers);
#define MPI_NUMBER (COUNT_OF(tracers) - 1)

static bool is_running[COUNT_OF(tracers)];

static void admit_gaps(unsigned number)
{
    static atomic_bool given[COUNT_OF(tracers)][8];

    for (unsigned cause = 0; cause < COUNT_OF(*given); cause++)
        if (tracers[number]->stop_leaves_unseen >> cause & 1)
            unseen_note(&given[number][cause], cause, program_invocation_name,
                        "went on after the stop of the tracer", tracers[number]->name);
}

static _Unwind_Reason_Code stop_unwinding(struct _Unwind_Context *context, void *unused)
{
    (void)context, (void)unused;
    return _URC_END_OF_STACK;
}

/* A wrapper's cleanup uses our own copy of libgcc's unwinder, even in an unwinding that the
 * program's began. Ours aborts there unless it has run once before. */
static void prepare_cleanups(void)
{
    _Unwind_Backtrace(stop_unwinding, NULL);
}

static void set_running(unsigned number, bool is_wanted)
{
    void (*change)(void) = is_wanted ? tracers[number]->start : tracers[number]->stop;

    if (is_running[number] == is_wanted)
        return;
    is_running[number] = is_wanted;
    /* First, since the process may be killed in between. */
    if (!is_wanted)
        admit_gaps(number);
    else if (tracers[number]->id != TRACER_MALLOC)
        prepare_cleanups();
    if (change)
        change();
}

void tracers_start(void)
{
    static atomic_bool given;

    for (unsigned i = 0; i < tracer_count; i++)
        if (tracers[i] && runtime.options.tracers >> tracers[i]->id & 1)
            set_running(i, true);
    if (runtime.options.tracers >> TRACER_MPI & 1 && !tracers[MPI_NUMBER])
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                    "has its MPI calls traced only if LD_PRELOAD also names", "liblitl-mpi.so");
}

void tracers_add_mpi(const struct tracer *tracer)
{
    tracers[MPI_NUMBER] = tracer;
}

void tracers_stop(void)
{
    for (unsigned i = 0; i < tracer_count; i++)
        if (is_running[i]) {
            is_running[i] = false;
            if (tracers[i]->stop)
                tracers[i]->stop();
        }
}

int litl_private_switch_tracer_(const char *name, bool is_wanted)
{
    int saved = errno;

    if (!runtime_is_ready() || !runtime_is_tracing())
        return -ENODATA;
    for (unsigned i = 0; i < tracer_count; i++)
        if (tracers[i] && !strcmp(tracers[i]->name, name)) {
            set_running(i, is_wanted);
            errno = saved;
            return 0;
        }
    return -ENOENT;
}

bool tracers_allow_sample(void)
{
    for (unsigned i = 0; i < tracer_count; i++)
        if (tracers[i] && tracers[i]->before_sample && !tracers[i]->before_sample())
            return false;
    return true;
}

unsigned tracers_before_exec(void)
{
    unsigned waiting = 0;

    for (unsigned i = 0; i < tracer_count; i++)
        if (tracers[i] && tracers[i]->before_exec && tracers[i]->before_exec())
            waiting |= 1u << i;
    return waiting;
}

void tracers_after_failed_exec(unsigned waiting)
{
    for (unsigned i = 0; i < tracer_count; i++)
        if (waiting >> i & 1)
            tracers[i]->after_failed_exec();
}
