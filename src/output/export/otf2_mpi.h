/* What the files that write MPI's records share. */
#ifndef OUTPUT_EXPORT_OTF2_MPI_H
#define OUTPUT_EXPORT_OTF2_MPI_H

#include "format/mpi_events.h"
#include "output/export/otf2_calls.h"

#ifdef HAVE_OTF2

/* A communicator. Its members are those that the archive has, in their order. */
struct otf2_comm {
    OTF2_CommRef reference;
    bool is_inter;
    uint64_t first, end;  /* of its collective calls, those that all members show */
    call_ranges_t hidden; /* but for these, which are in order and apart */
    struct table places;  /* by world rank: its rank in its group, plus 1 */
};

/* An operation that a completion is to end. */
struct otf2_request {
    unsigned operation;
    bool has_send, has_receive;
    uint64_t id;           /* a receive's is the next one */
    uint32_t object, root; /* the first is a communicator, window or handle */
    const struct otf2_comm *comm;
    uint64_t sent, received;
};

/* otf2_communicators.c. The call's communicator; null if its members are not known. */
const struct otf2_comm *otf2_comm_of(const struct otf2_step *step);
void otf2_free_comm(void *comm);

/* OTF2_UNDEFINED_UINT32 if it is no member. */
uint32_t otf2_rank_in(const struct otf2_comm *comm, int64_t world_rank);

/* The group that the call has as `members`; undefined if it has none. */
OTF2_GroupRef otf2_group_of_call(const struct otf2_step *step);

/* At the begin of a collective call: whether it gets records, which is so in all members or none.
 */
bool otf2_shows_collective(const struct otf2_step *step, const struct otf2_comm *comm);

/* otf2_mpi.c. Keeps the call's request, if it has one, with new ids. Else gives null. */
struct otf2_request *otf2_start_request(const struct otf2_step *step, uint32_t object);

static inline uint64_t otf2_size(const struct otf2_step *step, enum mpi_field field)
{
    return (uint64_t)MAX(call_number(step->call, field, 0), 0);
}

/* otf2_windows.c */
void otf2_put_window_call(const struct otf2_step *step);
void otf2_free_window(void *window);

/* otf2_files.c */
void otf2_put_mpi_file_call(const struct otf2_step *step);

#endif
#endif
