/* Listens to UCX's memory hooks, with or without MPICH over them. Usage: ucx [PLUGIN] */
#include <dlfcn.h>
#include <ucm/api/ucm.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "listen.h"

static void on_unmapped(ucm_event_type_t type, ucm_event_t *event, void *context)
{
    (void)type, (void)context;
    hear(event->vm_unmapped.address, event->vm_unmapped.size);
}

int main(int argc, char **argv)
{
    void *older = malloc(5003);

#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    REQUIRE(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmapped, NULL) == UCS_OK);
    /* UCX rewrites every GOT again after each dlopen. */
    REQUIRE(argc < 2 || dlopen(argv[1], RTLD_NOW));
    release_each_way(BY_ALL);
    free(realloc(older, 5009));
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
