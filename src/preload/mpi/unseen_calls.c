/* Notices libraries whose MPI calls pass no hook. */
#include "config.h"

#include "preload/mpi/callers.h"
#include "preload/mpi/module.h"
#include "preload/mpi/span.h"

static bool ends_with(const char *name, const char *ending)
{
    size_t length = strlen(name), size = strlen(ending);

    return length >= size && !strcmp(name + length - size, ending);
}

/* Whether MPI 4 has added it, as a twin or a variant of a call that is traced. */
static bool is_new_in_mpi_4(const char *name)
{
    static const char starts[][24] = {"MPI_Isendrecv",        "MPI_Psend_init",
                                      "MPI_Precv_init",       "MPI_Comm_idup_with_info",
                                      "MPI_Comm_create_from", "MPI_Intercomm_create_fr"};
    bool is_twin = ends_with(name, "_c");

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncmp(name, starts[i], strlen(starts[i])))
            return true;
    if (!is_twin && !ends_with(name, "_init"))
        return false;
    size_t length = strlen(name) - strlen(is_twin ? "_c" : "_init");
    for (const struct call_type *type = call_types; type < call_types + CALL_COUNT; type++)
        if (strlen(type->name) == length && !strncmp(type->name, name, length))
            return is_twin || mpi_is_collective(type->operation);
    return false;
}

static int examine(struct dl_phdr_info *info, size_t size, void *context)
{
    static atomic_bool given_for_version, given_for_binding;
    const struct dynamic module = dynamic_read(info);

    (void)size, (void)context;
    if (!module.entries || dynamic_find(&module, "PMPI_Init", true) || callers_is_binding(&module))
        return 0;
    /* A tool also calls PMPI_Init, but from an MPI_Init of its own. */
    if (!dynamic_find(&module, "MPI_Init", true) &&
        !dynamic_find(&module, "MPI_Init_thread", true) &&
        (dynamic_imports(&module, "PMPI_Init") || dynamic_imports(&module, "PMPI_Init_thread")) &&
        dynamic_imports(&module, "PMPI_Comm_f2c"))
        mpi_note_unseen(&given_for_binding,
                        "has MPI's Fortran binding linked statically, so its calls are not seen");
    for (struct import import = {0}; MPI_VERSION < 4 && dynamic_next_import(&module, &import);)
        if (!strncmp(import.name, "MPI_", 4) && is_new_in_mpi_4(import.name) &&
            (*import.slot || import.symbol->st_info >> 4 != STB_WEAK))
            mpi_note_unseen(&given_for_version, "uses calls of MPI 4, which are not seen since "
                                                "liblitl-mpi was built with an older mpi.h");
    return 0;
}

void callers_check_unseen(void)
{
    HIDE_FROM_TRACE();

    dl_iterate_phdr(examine, NULL);
}
