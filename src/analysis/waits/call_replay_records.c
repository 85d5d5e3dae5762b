/* Takes the records that other workers send to a replayer. */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

static inline int64_t take_start(const struct search *search, struct packet *packet)
{
    if (!search->wants_path)
        return 0;
    TAKE_RECORD(packet, int64_t, start);
    return start;
}

static inline void take_call(struct search *search, struct packet *packet)
{
    TAKE_RECORD(packet, struct call_record, call);
    struct replayed_thread *thread = &search->replay->threads[call.thread];
    int64_t start = take_start(search, packet);

    for (uint32_t i = 0; i < call.dependency_count; i++) {
        TAKE_RECORD(packet, struct mark_record, mark);
        const struct call_mark from = {mark.thread, mark.number, take_start(search, packet),
                                       mark.useful};

        search_check(search, vec_push(&thread->marks, from));
    }
    if (!search->rounds.has_failed)
        call_replay_add(search, &call, start);
}

void call_replay_take(struct search *search, struct packet *packet)
{
    for (uint32_t type; (type = record_type(packet)) >= RECORD_OF_CALL;) {
        if (type == RECORD_OF_CALL) {
            take_call(search, packet);
        } else if (type == RECORD_OF_EDGE) {
            TAKE_RECORD(packet, struct edge_record, edge);
            call_replay_depend(search, (struct edge){.thread = edge.thread, .number = edge.number},
                               &edge.from);
        } else if (type == RECORD_OF_PART) {
            TAKE_RECORD(packet, struct part_record, part);
            join_take_part(search, &part);
        } else if (type == RECORD_OF_BEGIN) {
            TAKE_RECORD(packet, struct begin_record, begin);
            search->replay->threads[begin.thread].begin = begin.time;
        } else if (type == RECORD_OF_ACTIVITY) {
            packet->at += sizeof(struct activity_record);
            search->replay->is_anyone_active = true;
        } else {
            TAKE_RECORD(packet, struct gate_record, gate);
            if (type == RECORD_OF_JOIN)
                join_take_gate(search, &gate);
            else
                open_own_gate(search, gate.thread, gate.number,
                              &(struct gate){gate.ideal, .at_most = gate.at_most},
                              search->wants_path);
        }
    }
}
