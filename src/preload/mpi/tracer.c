/* The mpi tracer, as the runtime sees it. It runs from the start, because a rank that is not
 * recorded, or that links liblitl-mpi, has no runtime to start it. */
#include "config.h"

#include "preload/mpi/loader.h"
#include "preload/runtime/tracer.h"

atomic_bool mpi_is_stopped;

/* The traces now say that a measurement is due, so one that a stop leaves out shows as missing. */
__attribute__((constructor)) static void on_load(void)
{
    litl_private_services_.note_clocks(&(struct sync){0});
}

static void start(void)
{
    mpi_is_stopped = false;
}

static void stop(void)
{
    mpi_is_stopped = true;
}

LITL_API const struct tracer litl_private_mpi_tracer_ = {
    .name = "mpi", .id = TRACER_MPI, .start = start, .stop = stop};
