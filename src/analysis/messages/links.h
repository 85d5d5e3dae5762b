/* Pairs the messages of a link whose earlier ones are known only by a digest: see
 * format/mpi_counts.h. A link is a communicator, a sender and a receiver.
 *
 * Its sends and receives are held back and added to the two sums, until those are equal. Each
 * channel then has had as many sends as receives, so the held ones tell how many of either were
 * ahead before them. That is exact wherever the sums meet; if they never do, nothing is paired. */
#ifndef ANALYSIS_MESSAGES_LINKS_H
#define ANALYSIS_MESSAGES_LINKS_H

#include "analysis/messages/channel.h"

/* Of a posting that stands for a digest, which is its `bytes`. */
#define DIGEST_TAG (MESSAGE_ANY + 1)

/* For a new channel, in a set that has digests. */
void links_join(struct channels *channels, struct channel *channel, int64_t comm, int64_t tag);

/* In place of pairing the heads of a channel that has a link. False if that is settled, and so the
 * channel has none any more; else the channel may have been forgotten. */
bool links_take(struct channels *channels, struct channel *channel);

/* Settles those that are left. */
void links_finish(struct channels *channels);

#endif
