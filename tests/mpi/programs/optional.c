/* Uses MPI only if it is there. Says what it finds in main, or with EARLY in a constructor. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *argc, char ***argv);
__attribute__((weak)) void mpi_init_(int *status);
__attribute__((weak)) int PMIx_Commit(void);

static void (*volatile kept)(int *) = mpi_init_;

#ifdef EARLY
__attribute__((constructor)) static void early(void)
#else
int main(void)
#endif
{
    int is_found = dlsym(RTLD_DEFAULT, "MPI_Init") != NULL, has_error = dlerror() != NULL;

    printf("weak=%d%d%d dlsym=%d error=%d\n", MPI_Init != NULL, kept != NULL, PMIx_Commit != NULL,
           is_found, has_error);
}
