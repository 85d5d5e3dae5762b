/* Gives the calls before the kept part of a run their places, from `mpi_count` events. */
#include "config.h"

#include "analysis/messages/links.h"
#include "analysis/messages/postings.h"
#include "analysis/messages/requests.h"
#include "format/mpi_counts.h"

void counts_post(struct channels *channels, struct mpi_rank *rank, struct earlier_calls calls)
{
    struct posting *posting =
        rank->is_cut || !calls.count ? NULL : channels_new_posting(channels, rank);

    if (!posting)
        return;
    posting->is_receive = calls.is_receive;
    posting->starts_in_pause = posting->is_earlier = true;
    posting->places = (uint64_t)MAX(calls.count, 1);
    posting->partition = calls.partition;
    posting->side.comm = calls.comm;
    posting->side.peer = calls.peer == MPI_COUNT_ANY ? MESSAGE_ANY : calls.peer;
    posting->side.tag = calls.digest                 ? DIGEST_TAG
                        : calls.tag == MPI_COUNT_ANY ? MESSAGE_ANY
                                                     : calls.tag;
    posting->side.bytes = calls.digest;
    posting->side.posted = posting->side.completed = (struct message_point){.request = -1};
    channels_place(channels, posting);
    channels_settle(channels, posting, calls.count > 0 ? POSTING_DONE : POSTING_DOUBTFUL);
}

void counts_take(struct channels *channels, struct mpi_rank *rank, const struct traced_call *call)
{
    int64_t operation = call_number(call, MPI_FIELD_OPERATION, -1);
    int64_t request = call_number(call, MPI_FIELD_REQUEST, -1);
    bool is_partitioned =
        operation == MPI_OP_PARTITIONED_SEND || operation == MPI_OP_PARTITIONED_RECEIVE;
    struct earlier_calls calls = {operation == MPI_OP_RECEIVE ||
                                      operation == MPI_OP_PARTITIONED_RECEIVE,
                                  call_number(call, MPI_FIELD_COMM, MESSAGE_ANY),
                                  call_number(call, MPI_FIELD_PEER, MPI_COUNT_ANY),
                                  call_number(call, MPI_FIELD_TAG, MPI_COUNT_ANY),
                                  call_number(call, MPI_FIELD_COUNT, 0),
                                  .digest = call_number(call, MPI_FIELD_DIGEST, 0)};

    rank->was_paused |= operation == MPI_OP_PCONTROL && calls.count;
    /* All workers must have known of these two from the start. */
    rank->is_cut |= (operation == MPI_OP_SKIPPED && calls.count && !rank->is_uncounted) ||
                    (calls.digest && !channels->ranks->has_digests);
    if (is_partitioned && request < 0) {
        postings_count_partitioned(channels, rank, call, !calls.is_receive,
                                   (uint64_t)MAX(calls.count, 0));
        return;
    }
    if (is_partitioned)
        calls.partition =
            MAX(1, (uintptr_t)table_get(&rank->partitioned, requests_key(request, false)));
    if (is_partitioned || operation == MPI_OP_SEND || operation == MPI_OP_RECEIVE)
        counts_post(channels, rank, calls);
}
