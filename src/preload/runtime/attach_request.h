/* What litl_record --attach asks of a running process, and hears back. Both map it from a file in
 * the run's folder. */
#ifndef PRELOAD_RUNTIME_ATTACH_REQUEST_H
#define PRELOAD_RUNTIME_ATTACH_REQUEST_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#define ATTACH_SETTINGS_SIZE (4 * PATH_MAX)
#define ATTACH_WATCHER_NAME "litl"

/* Refusals that either side may give. */
#define ATTACH_IS_PRELOADED \
    "it runs under litl_record, or with liblitl-alloc.so, already; read that trace"
#define ATTACH_IS_TAKEN "another litl_record is attached to it; end that first, or read its trace"

enum attach_state {
    ATTACH_ASKED,
    ATTACH_REFUSED,
    ATTACH_RECORDING,

    /* The trace is closed, and these say why. */
    ATTACH_DETACHED,
    ATTACH_EXITED,
    ATTACH_CALLED_EXEC,
    ATTACH_CHANGED_IDENTITY,
    ATTACH_STARTED_OWN_TRACE
};

struct attach_request {
    /* litl_record holds this robust mutex for as long as it wants the recording. So its word has no
     * owner once litl_record has let go, or has died. */
    union {
        pthread_mutex_t mutex;
        atomic_uint word;
    } wanted;

    atomic_uint state;
    uint32_t watcher;   /* the tid of the thread that will detach */
    char refusal[1024]; /* a clause */

    uint32_t caller_continues_sleep; /* as in the injection */

    char recorder_path[PATH_MAX], runtime_path[PATH_MAX];
    char mpi_path[PATH_MAX];             /* empty unless that tracer is wanted */
    char settings[ATTACH_SETTINGS_SIZE]; /* as record/attached.h describes them */
};

#define ATTACH_OWNER_MASK 0x3fffffffu
#define ATTACH_HAS_WAITERS 0x80000000u

#endif
