/* Listens to Open MPI's memory hooks, which only a network with a registration cache turns on. */
#include <mpi.h>
#include <stdbool.h>

#include "listen.h"

extern char opal_memory_base_framework[];
int mca_base_framework_open(void *framework, int flags);
int opal_mem_hooks_register_release(void (*hook)(void *, size_t, void *, bool), void *context);

static void on_release(void *start, size_t size, void *context, bool is_from_allocator)
{
    (void)context, (void)is_from_allocator;
    hear(start, size);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    REQUIRE(!mca_base_framework_open(opal_memory_base_framework, 0));
    REQUIRE(!opal_mem_hooks_register_release(on_release, NULL));
    release_each_way(BY_ALL);
    return MPI_Finalize();
}
