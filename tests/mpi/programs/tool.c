/* Another PMPI tool. It counts barriers, from C and with FORTRAN from there too, and makes a call
 * of its own. With NEXT it calls on through dlsym. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

#ifdef NEXT
#define REAL(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, "MPI_" #name))
#else
#define REAL(name) PMPI_##name
#endif

static int starts, barriers;

int MPI_Init(int *argc, char ***argv)
{
    int result = REAL(Init)(argc, argv);

    starts++;
    return result;
}

int MPI_Barrier(MPI_Comm comm)
{
    int result = REAL(Barrier)(comm);

    barriers++;
    return result;
}

int MPI_Pcontrol(int level, ...)
{
    va_list more;

    va_start(more, level);
    const char *name = va_arg(more, const char *);
    printf("%d %s %g ", level, name, va_arg(more, double));
    va_end(more);
    return PMPI_Pcontrol(level);
}

int MPI_Finalize(void)
{
    PMPI_Allreduce(MPI_IN_PLACE, &barriers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("starts=%d barriers=%d\n", starts, barriers);
    return REAL(Finalize)();
}

#ifdef FORTRAN
void pmpi_barrier_(MPI_Fint *comm, MPI_Fint *error);
void mpi_barrier_(MPI_Fint *comm, MPI_Fint *error);

void mpi_barrier_(MPI_Fint *comm, MPI_Fint *error)
{
    pmpi_barrier_(comm, error);
    puts("barrier");
}
#endif
