/* Requests to a launcher's store, on the socket that it gave to MPI. MPICH and its kin keep their
 * PMI calls to themselves, so these speak the protocol while MPI does not. */
#ifndef PRELOAD_MPI_PMI_H
#define PRELOAD_MPI_PMI_H

#include <stdbool.h>
#include <stddef.h>

#define PMI_LINE_SIZE 1024

/* In version 2, a message follows its length, which takes this many characters. */
#define PMI_LENGTH_SIZE 6

struct pmi {
    int fd;
    bool is_version_2;
    char store[256];
};

/* False if the socket has failed. None of these has a time limit: MPI would get a reply that we
 * left. */
bool pmi_send(int fd, const char *bytes, size_t size);

/* Replaces the request with its reply. */
bool pmi_ask(const struct pmi *pmi, char line[PMI_LINE_SIZE]);

/* Stores a rank's key, which the others see after the next barrier. */
bool pmi_put_key(struct pmi *pmi, int rank);

/* Only after pmi_put_key. */
bool pmi_has_key(const struct pmi *pmi, int rank);

#endif
