/* The joins of collective calls. Each replayer reduces its own threads' marks, and tells the
 * others.
 */
#include "config.h"

#include "analysis/waits/call_replay_state.h"

static inline struct join *find_join(struct search *search, uint64_t key, uint32_t total)
{
    struct call_replay *replay = search->replay;
    struct join *join = serial_table_get(&replay->joins_by_key, key);

    if (join)
        return join;
    if (!search_check(search, (join = pool_get(&replay->joins, sizeof *join)) &&
                                  serial_table_add(&replay->joins_by_key, key, join)))
        return NULL;
    *join = (struct join){.key = key, .total = total};
    return join;
}

ALWAYS_INLINE void release_users(struct search *search, struct join *join, bool for_path)
{
    const struct gate gate = join->gate;

    for (struct edge *user = join->users, *next; user; user = next) {
        next = user->next;
        open_own_gate(search, user->thread, user->number, &gate, for_path);
        pool_put(&search->replay->edges, user);
    }
    join->users = NULL;
}

static void end_if_whole(struct search *search, struct join *join)
{
    struct call_replay *replay = search->replay;

    if (join->arrived < join->total || join->is_new || join->own_pending)
        return;
    if (search->wants_path)
        release_users(search, join, true);
    else
        release_users(search, join, false);
    if (join->holds)
        return;
    hop_release(&replay->tree, join->gate.path);
    serial_table_remove(&replay->joins_by_key, join->key);
    pool_put(&replay->joins, join);
}

void join_end_own_marks(struct search *search, struct join *join)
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

struct join *join_renew(struct search *search, uint64_t key, uint32_t total)
{
    struct join *join = find_join(search, key, total);

    if (!join ||
        (!join->is_new && !search_check(search, vec_push(&search->replay->new_joins, join))))
        return NULL;
    join->is_new = true;
    return join;
}

void join_take_part(struct search *search, const struct part_record *part)
{
    struct join *join = part->actions & PART_ARRIVES ? join_expect(search, part->key, part->total)
                                                     : join_renew(search, part->key, part->total);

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
    gate_raise(search, &join->gate, &(struct gate){record->ideal, .at_most = record->at_most},
               search->wants_path);
    join->arrived += record->count;
    end_if_whole(search, join);
}

void joins_end_parts(struct search *search)
{
    VEC_FOR_EACH (join, &search->replay->new_joins) {
        join->is_new = false;
        join_end_own_marks(search, join);
    }
    search->replay->new_joins.count = 0;
}
