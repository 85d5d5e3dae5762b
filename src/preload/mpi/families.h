/* What the wrappers do before and after each family of calls; call_table.h says which does what.
 * An argument may be anything that MPI would refuse. */
#ifndef PRELOAD_MPI_FAMILIES_H
#define PRELOAD_MPI_FAMILIES_H

#include "preload/mpi/datatypes.h"
#include "preload/mpi/requests.h"

#pragma GCC visibility push(hidden)

/* point_to_point.c */
void send_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm);
void receive_begin(struct mpi_span *span, int source, int tag, MPI_Comm comm);
void sendrecv_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, int dest, int tag,
                    int source, int receive_tag, MPI_Comm comm);
void receive_end(struct mpi_span *span, int result, const MPI_Status *status);
void mprobe_end(struct mpi_span *span, int result, const MPI_Message *message,
                const MPI_Status *status);
void iprobe_end(struct mpi_span *span, int result, const int *flag, MPI_Comm comm,
                const MPI_Message *message, const MPI_Status *status);
void mrecv_begin(struct mpi_span *span, const MPI_Message *message);

/* polls.c */
void polls_prepare(void); /* before MPI_Init */
void polls_start(void);   /* after it */
void poll_begin(struct mpi_span *span);
void poll_end_fruitless(struct mpi_span *span);
void poll_end(struct mpi_span *span, int result, const int *flag);

/* completions.c */
enum wait_shape { WAIT_ONE, WAIT_ANY, WAIT_ALL, WAIT_SOME }; /* the first two have one status */

#define WAIT_ROOM 64
struct wait_record {
    int count; /* of `awaited` that are still to be looked at */
    uint8_t shape;
    bool is_taken; /* the requests were unlinked before the call */
    const MPI_Request *handles;
    MPI_Status *statuses;
    struct awaited {
        MPI_Request handle;
        struct request *request;
    } * awaited;
    struct scratch *scratch; /* for more than WAIT_ROOM */
    struct awaited own_awaited[WAIT_ROOM];
    MPI_Status own_statuses[WAIT_ROOM];
};

extern atomic_bool requests_may_be_cancelled; /* until then, no status need be asked */

ALWAYS_INLINE void wait_start(struct wait_record *wait, enum wait_shape shape, int count,
                              const MPI_Request *handles)
{
    wait->count = count;
    wait->shape = shape;
    wait->handles = handles;
    wait->awaited = wait->own_awaited;
    wait->scratch = NULL;
}

ALWAYS_INLINE bool wait_ignores(enum wait_shape shape, const MPI_Status *statuses)
{
    if (shape <= WAIT_ANY)
        return statuses == MPI_STATUS_IGNORE;
    return statuses == MPI_STATUSES_IGNORE;
}

/* Gives the statuses to call with. */
MPI_Status *wait_begin(struct mpi_span *span, struct wait_record *wait, enum wait_shape shape,
                       int count, const MPI_Request *handles, MPI_Status *statuses);
/* `flag` and `count` are null if the call has none. */
void wait_end_all(struct mpi_span *span, struct wait_record *wait, int result, const int *flag);
void wait_end_some(struct mpi_span *span, struct wait_record *wait, int result, const int *count,
                   const int *indices);
void wait_clean_up(struct wait_record *wait);

ALWAYS_INLINE void wait_leave(struct wait_record *wait)
{
    if (unlikely(wait->count))
        wait_clean_up(wait);
}

void get_status_end(struct mpi_span *span, int result, MPI_Request handle, const int *flag,
                    const MPI_Status *status);
void start_begin(struct mpi_span *span, int count, const MPI_Request *handles);
void cancel_begin(struct mpi_span *span, const MPI_Request *handle);
void request_free_begin(struct mpi_span *span, const MPI_Request *handle);
void request_free_end(struct mpi_span *span, int result);

/* collectives.c. A buffer has a block for each peer. */
struct blocks {
    int64_t count;
    const void *counts;
    size_t count_size; /* of each in `counts`; 0 if `count` stands for all */
    MPI_Datatype type;
    const MPI_Datatype *types;
};
#define SAME_BLOCKS(each, of) ((struct blocks){.count = (each), .type = (of)})
#define VARIED_BLOCKS(list, of) \
    ((struct blocks){.counts = (list), .count_size = sizeof *(list), .type = (of)})
#define TYPED_BLOCKS(list, of) \
    ((struct blocks){0, list, sizeof *(list), MPI_DATATYPE_NULL, .types = (of)})

void reduction_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, MPI_Comm comm);
void collective_begin(struct mpi_span *span, MPI_Comm comm, int root, bool is_in_place,
                      const struct blocks *sent, const struct blocks *received);

/* object_calls.c. A negative size or offset is none. */
void plain_begin(struct mpi_span *span);
void object_begin(struct mpi_span *span, enum object_kind kind, uintptr_t handle);
void comm_begin(struct mpi_span *span, MPI_Comm comm);
void comm_create_end(struct mpi_span *span, int result, const MPI_Comm *comm,
                     enum comm_origin origin, uint64_t salt);
void free_begin(struct mpi_span *span, enum object_kind kind, uintptr_t handle);
void free_end(struct mpi_span *span, int result);

void window_create_begin(struct mpi_span *span, MPI_Comm comm, int64_t size);
void window_create_end(struct mpi_span *span, int result, const MPI_Win *window);
void access_begin(struct mpi_span *span, MPI_Win window, int target, int64_t bytes,
                  int64_t received);
void lock_begin(struct mpi_span *span, MPI_Win window, int target, bool is_exclusive);
void epoch_begin(struct mpi_span *span, MPI_Win window, MPI_Group group);
void window_test_end(struct mpi_span *span, int result, const int *flag, MPI_Win window);

void path_begin(struct mpi_span *span, MPI_Comm comm, const char *path, int mode);
void file_open_end(struct mpi_span *span, int result, const MPI_File *file);
void file_begin(struct mpi_span *span, MPI_File file, int64_t offset, int64_t bytes);
void file_read_end(struct mpi_span *span, int result, const MPI_Status *status);

/* quick_calls.c. Puts its wrappers in the hooks, before those are added. */
void quick_calls_install(void);

#pragma GCC visibility pop

#endif
