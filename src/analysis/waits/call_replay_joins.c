/* The joins of collective calls. Each replayer reduces its own threads' marks, and tells the
 * others.
 */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

struct join {
    struct edge *users;
    uint64_t key;
    uint32_t total, arrived; /* the first is 0 in a spare one */
    uint32_t own_count, own_pending, holds;
    bool is_new; /* more of its parts may come in this round */
    struct gate gate;
};

static inline struct join *find_join(struct search *search, uint64_t key, uint32_t total)
{
    struct call_replay *replay = search->replay;
    struct join **recent = &replay->recent_joins[key % COUNT_OF(replay->recent_joins)];
    struct join *join = *recent;

    if (join && join->key == key && join->total)
        return join;
    if ((join = table_get(&replay->joins_by_key, key)))
        return *recent = join;
    if (!search_check(search, (join = pool_get(&replay->joins, sizeof *join)) &&
                                  table_put(&replay->joins_by_key, key, join)))
        return NULL;
    *join = (struct join){.key = key, .total = total};
    return *recent = join;
}

static void end_if_whole(struct search *search, struct join *join)
{
    struct call_replay *replay = search->replay;

    if (join->arrived < join->total || join->is_new || join->own_pending)
        return;
    for (struct edge *user; (user = join->users); pool_put(&replay->edges, user)) {
        join->users = user->next;
        call_replay_open_gate(search, user->thread, user->number, &join->gate);
    }
    if (join->holds)
        return;
    hop_release(&replay->tree, join->gate.path);
    table_remove(&replay->joins_by_key, join->key);
    join->total = 0;
    pool_put(&replay->joins, join);
}

static void end_own_marks(struct search *search, struct join *join)
{
    struct call_replay *replay = search->replay;
    struct workers *workers = search->rounds.workers;

    if (join->own_pending || join->is_new)
        return;
    for (unsigned i = replay->first; join->own_count && i < replay->first + replay->count; i++)
        if (i != workers->index) {
            replay->has_sent = true;
            PUT_RECORD(&workers->to[i],
                       (struct gate_record){RECORD_OF_JOIN, .count = join->own_count,
                                            .total = join->total, .key = join->key,
                                            .ideal = join->gate.ideal,
                                            .at_most = join->gate.at_most});
        }
    join->arrived += join->own_count;
    join->own_count = 0;
    end_if_whole(search, join);
}

void join_arrive(struct search *search, struct join *join, const struct gate *gate)
{
    gate_raise(search, &join->gate, gate);
    if (!--join->own_pending)
        end_own_marks(search, join);
}

static inline struct join *renew_join(struct search *search, uint64_t key, uint32_t total)
{
    struct join *join = find_join(search, key, total);

    if (!join ||
        (!join->is_new && !search_check(search, vec_push(&search->replay->new_joins, join))))
        return NULL;
    join->is_new = true;
    return join;
}

struct join *join_expect(struct search *search, uint64_t key, uint32_t total)
{
    struct join *join = renew_join(search, key, total);

    if (join) {
        join->own_count++;
        join->own_pending++;
    }
    return join;
}

void join_use(struct search *search, struct join *join, uint32_t thread, uint32_t number)
{
    struct edge *user = pool_get(&search->replay->edges, sizeof *user);

    if (!search_check(search, user))
        return;
    user->next = join->users;
    user->thread = thread;
    user->number = number;
    join->users = user;
}

void join_take_part(struct search *search, const struct part_record *part)
{
    struct join *join = part->actions & PART_ARRIVES ? join_expect(search, part->key, part->total)
                                                     : renew_join(search, part->key, part->total);

    if (!join)
        return;
    join->holds += !!(part->actions & PART_HOLDS);
    join->holds -= !!(part->actions & PART_RELEASES);
    if (part->actions & PART_ARRIVES)
        call_replay_depend(search, (struct edge){.join = join}, &part->from);
    if (part->actions & PART_USES)
        join_use(search, join, part->thread, part->number);
}

void join_take_gate(struct search *search, const struct gate_record *record)
{
    struct join *join = find_join(search, record->key, record->total);

    if (!join)
        return;
    gate_raise(search, &join->gate, &(struct gate){record->ideal, .at_most = record->at_most});
    join->arrived += record->count;
    end_if_whole(search, join);
}

void joins_end_parts(struct search *search)
{
    VEC_FOR_EACH (join, &search->replay->new_joins) {
        join->is_new = false;
        end_own_marks(search, join);
    }
    search->replay->new_joins.count = 0;
}
