/* Chooses the messages of a timeline. */
#include "config.h"

#include "analysis/messages/messages.h"
#include "analysis/parts/per_process.h"
#include "analysis/timeline/timeline.h"

static void see_message(void *context, const struct message *message)
{
    struct timeline *timeline = context;
    const struct message_side *send = message->send, *receive = message->receive;

    if (!send || !receive || !receive->completed.thread || timeline->has_failed)
        return;
    struct timeline_message kept = {timeline_row_of(timeline, send->posted.thread),
                                    timeline_row_of(timeline, receive->completed.thread),
                                    send->rank->number,
                                    receive->rank->number,
                                    send->posted.time,
                                    receive->completed.time,
                                    send->bytes,
                                    send->tag};
    if ((!kept.from_row && !kept.to_row) || kept.received < timeline->start ||
        kept.sent > timeline->end)
        return;
    size_t place = longest_offer(&timeline->message_choice,
                                 time_between(receive->completed.call_start, kept.received));
    if (place == LONGEST_NONE ||
        (timeline->has_failed = !vec_reserve(&timeline->messages, place + 1)))
        return;
    timeline->messages.count = MAX(timeline->messages.count, place + 1);
    timeline->messages.items[place] = kept;
}

bool timeline_read_messages(struct timeline *timeline)
{
    struct report unheard = {0}; /* reading the calls has told of any damage */
    struct trace_set *input = timeline->profile->input;
    struct messages messages;

    if (input->workers && input->workers->index)
        return true;
    if (!per_process_load_all(input))
        return false;
    int result = messages_open(&messages, input, NULL, see_message, timeline);

    if (!result)
        result = messages_read(&messages, &unheard, NULL);
    messages_free(&messages);
    return !result && !timeline->has_failed && !timeline->message_choice.has_failed;
}
