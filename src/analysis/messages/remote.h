/* Messages between the ranks of different workers. A copy of the send goes to the receiver's
 * worker, which pairs it and answers. Two exchanges after both sides have ended, both have heard.
 */
#ifndef ANALYSIS_MESSAGES_REMOTE_H
#define ANALYSIS_MESSAGES_REMOTE_H

#include "analysis/messages/channels.h"
#include "analysis/messages/records.h"

/* Each takes the packet's next record, of RECORD_OF_SEND and of RECORD_OF_ANSWER. */
void remote_take_send(struct channels *channels, struct packet *packet);
void remote_take_answer(struct channels *channels, struct packet *packet);

/* Gives up on the partners of ranks that are known to be cut. */
void remote_drain_all(struct channels *channels);

#endif
