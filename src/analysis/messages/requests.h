/* A rank's open postings, by their requests. */
#ifndef ANALYSIS_MESSAGES_REQUESTS_H
#define ANALYSIS_MESSAGES_REQUESTS_H

#include "analysis/messages/channels.h"

#define FIRST_REQUESTS 4096

/* A request has a send, a receive or both. */
static inline uint64_t requests_key(int64_t request, bool is_receive)
{
    return (uint64_t)request << 1 | is_receive;
}

/* The posting may be null. */
static inline void requests_settle(struct channels *channels, const struct mpi_rank *rank,
                                   struct posting *posting, enum posting_state state)
{
    if (posting)
        channels_settle(channels, posting,
                        rank->is_cut && posting->channel ? POSTING_DOUBTFUL : state);
}

static inline void requests_keep_in(struct channels *channels, const struct mpi_rank *rank,
                                    struct table *table, uint64_t key, struct posting *posting)
{
    requests_settle(channels, rank, table_remove(table, key), POSTING_DOUBTFUL);
    channels->has_failed |= !table_put(table, key, posting);
}

/* Takes a request's posting out, unless it `stays`. */
static inline struct posting *requests_find(struct mpi_rank *rank, uint64_t key, bool stays)
{
    if (unlikely(key >= rank->first_requests.count))
        return stays ? table_get(&rank->requests, key) : table_remove(&rank->requests, key);
    struct posting *posting = rank->first_requests.items[key];
    rank->first_requests.items[key] = stays ? posting : NULL;
    return posting;
}

struct request_postings {
    struct posting *send, *receive;
};

/* These two do as requests_find, for both postings of a request. */
static inline struct request_postings requests_find_both(const struct mpi_rank *rank,
                                                         int64_t request)
{
    uint64_t key = requests_key(request, false);

    return likely(key + 1 < rank->first_requests.count)
               ? (struct request_postings){rank->first_requests.items[key],
                                           rank->first_requests.items[key + 1]}
               : (struct request_postings){table_get(&rank->requests, key),
                                           table_get(&rank->requests, key + 1)};
}

static inline void requests_remove_both(struct mpi_rank *rank, int64_t request)
{
    uint64_t key = requests_key(request, false);

    if (likely(key + 1 < rank->first_requests.count)) {
        rank->first_requests.items[key] = rank->first_requests.items[key + 1] = NULL;
    } else {
        table_remove(&rank->requests, key);
        table_remove(&rank->requests, key + 1);
    }
}

static inline void requests_keep(struct channels *channels, struct mpi_rank *rank, uint64_t key,
                                 struct posting *posting)
{
    if (unlikely(key >= FIRST_REQUESTS)) {
        requests_keep_in(channels, rank, &rank->requests, key, posting);
        return;
    }
    while (unlikely((key | 1) >= rank->first_requests.count))
        if ((channels->has_failed |= !vec_push(&rank->first_requests, NULL)))
            return;
    requests_settle(channels, rank, rank->first_requests.items[key], POSTING_DOUBTFUL);
    rank->first_requests.items[key] = posting;
}

#endif
