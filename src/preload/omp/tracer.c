/* The omp tracer: OMPT for LLVM's and Intel's runtime, and the entry points of GCC's. */
#include "config.h"

#include "preload/runtime/tracer.h"

#include <errno.h>

#include "preload/omp/spans.h"
#include "preload/runtime/unseen.h"

static void start(void)
{
    static bool has_started;
    static atomic_bool given;

    omp_is_on = true;
    if (has_started)
        return;
    has_started = true;
    if (!omp_spans_start()) {
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                    "has no thread-specific key left for tracing", "OpenMP");
        return;
    }
    ompt_add_hooks();
    gomp_add_hooks();
}

static void stop(void)
{
    omp_is_on = false;
}

/* An idle worker spins, and its ends could not be put before a sample afterwards. */
static bool before_sample(void)
{
    struct omp_thread *thread = omp_own_thread;

    if (thread && thread->is_closing)
        return false;
    if (thread)
        omp_close_if_joined(thread);
    return true;
}

const struct tracer omp_tracer = {"omp",
                                  TRACER_OMP,
                                  .start = start,
                                  .stop = stop,
                                  .after_fork = omp_spans_after_fork,
                                  .before_sample = before_sample};
