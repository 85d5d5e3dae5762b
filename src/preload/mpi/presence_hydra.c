/* The store of Hydra, which launches MPICH and its kin. It allows the second "init" that MPI sends
 * after ours, as other servers of PMI do not. */
#include "config.h"

#include "base/launcher.h"
#include "preload/mpi/pmi.h"
#include "preload/mpi/presence.h"

static struct pmi server;

static bool has(int rank)
{
    return pmi_has_key(&server, rank);
}

/* Hydra fails a job if a rank that has spoken ends without this. */
static void abandon(void)
{
    char line[PMI_LINE_SIZE] = "cmd=finalize\n";

    pmi_ask(&server, line);
}

const struct presence *presence_by_hydra(void)
{
    static const struct presence presence = {.has = has, .abandon = abandon};
    char line[PMI_LINE_SIZE] = "cmd=init pmi_version=1 pmi_subversion=1\n";
    int64_t rank = launcher_number("PMI_RANK");

    if (rank < 0 || launcher_number("PMI_SIZE") < 2 || !launcher_hydra_proxy(&server.fd) ||
        !pmi_ask(&server, line) || !pmi_put_key(&server, (int)rank))
        return NULL;
    return &presence;
}
