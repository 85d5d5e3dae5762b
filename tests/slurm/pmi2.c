/* Starts as an MPI that is built on Slurm's libpmi2 does, since none that is packaged speaks
 * version 2 of the protocol to Slurm. Even ranks step in as liblitl-mpi does, and print which ranks
 * they find. Each rank checks that its own exchange is undisturbed. */
#include "config.h"

#include <stdlib.h>
#include <string.h>

#include "base/launcher.h"
#include "preload/mpi/presence.h"

/* From slurm/pmi2.h, which is not installed where the tests are linted. */
int PMI2_Init(int *spawned, int *size, int *rank, int *application);
int PMI2_KVS_Put(const char *key, const char *value);
int PMI2_KVS_Fence(void);
int PMI2_KVS_Get(const char *job, int source, const char *key, char *value, int room, int *size);
int PMI2_Finalize(void);

int main(void)
{
    const struct presence *presence = launcher_number("PMI_RANK") % 2 ? NULL : presence_by_slurm();
    int spawned, size, rank, application, length;
    char key[32], value[32];

    if (PMI2_Init(&spawned, &size, &rank, &application))
        return 1;
    snprintf(key, sizeof key, "address-%d", rank);
    if (PMI2_KVS_Put(key, key) || PMI2_KVS_Fence())
        return 2;
    if (presence) {
        presence->after_init();
        for (int i = 0; i < size; i++)
            putchar(presence->has(i) ? '+' : '-');
        putchar('\n');
    }
    snprintf(key, sizeof key, "address-%d", (rank + 1) % size);
    if (PMI2_KVS_Get(NULL, -1, key, value, sizeof value, &length) || strcmp(value, key) != 0)
        return 3;
    return PMI2_Finalize();
}
