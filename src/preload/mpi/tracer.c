/* The mpi tracer, as the runtime sees it. It measures clocks from the start, because a rank
 * that is not recorded, or that links liblitl-mpi, has no runtime to start it. */
#include "config.h"

#include "preload/mpi/exports.h"
#include "preload/mpi/loader.h"
#include "preload/mpi/start.h"
#include "preload/runtime/tracer.h"

atomic_bool mpi_is_stopped, mpi_is_traced, mpi_is_attached;

/* The traces now say that a measurement is due, so one that a stop leaves out shows as missing. */
__attribute__((constructor)) static void on_load(void)
{
    litl_private_services_.note_clocks(&(struct sync){0});
}

static void set_stopped(bool is_stopped)
{
    const struct mpi_module *module = mpi_tracing_module;

    mpi_is_stopped = is_stopped;
    if (module)
        module->set_stopped(is_stopped);
}

/* The constructors of the program's libraries come before ours. */
static void prepare(struct preload *trace)
{
    mpi_is_attached = trace->is_attached;
    exports_withdraw_unused();
}

static void start(void)
{
    set_stopped(false);
    if (atomic_exchange(&mpi_is_traced, true) && !mpi_is_attached)
        return;
    start_add_hooks();
    mpi_check_static();
    const struct mpi_module *module = mpi_is_attached ? start_find_module(NULL) : NULL;
    if (module) {
        mpi_tracing_module = module;
        module->attach();
    }
}

static void stop(void)
{
    set_stopped(true);
}

LITL_API const struct tracer litl_private_mpi_tracer_ = {
    .name = "mpi", .id = TRACER_MPI, .prepare = prepare, .start = start, .stop = stop};
