/* Lets each process and thread keep its id, if it is the first to have it. */
#include "config.h"

#include "output/export/viewer_ids.h"

#define FIRST_SPARE_ID 10000000 /* above any that Linux gives */

struct claims {
    struct viewer_ids *ids;
    struct table taken;
    uint32_t spare_id;
};

static bool change(struct viewer_ids *ids, const void *owner, uint32_t id)
{
    return table_put(&ids->changed, (uintptr_t)owner, (void *)(uintptr_t)id);
}

static bool claim(struct claims *claims, const void *owner, uint64_t wanted)
{
    if (!wanted || wanted >= FIRST_SPARE_ID || table_get(&claims->taken, wanted))
        return change(claims->ids, owner, claims->spare_id++);
    return table_put(&claims->taken, wanted, claims);
}

/* Viewers know the first thread by its having the process's id, and make one up if none has. */
static bool claim_for_process(struct claims *claims, const struct process *process,
                              const struct filter *filter)
{
    int64_t pid = process->info.pid;
    bool has_memory = claim(claims, process, (uint64_t)pid), has_first = false;
    uint32_t id = viewer_id(claims->ids, process, (uint64_t)pid);

    VEC_FOR_EACH (thread, &process->threads) {
        uint64_t tid = thread->info.tid;

        if (!has_memory || !filter_wants_thread(filter, thread))
            continue;
        bool is_first = !has_first && (pid < 0 ? tid >= FIRST_SPARE_ID : tid == (uint64_t)pid);
        has_first |= is_first;
        has_memory =
            is_first ? tid == id || change(claims->ids, thread, id) : claim(claims, thread, tid);
    }
    return has_memory;
}

bool viewer_ids_assign(struct viewer_ids *ids, const struct trace_set *input,
                       const struct filter *filter)
{
    struct claims claims = {ids, .spare_id = FIRST_SPARE_ID};
    bool has_memory = true;

    VEC_FOR_EACH (process, &input->processes)
        if (has_memory && filter_wants_process(filter, process))
            has_memory = claim_for_process(&claims, process, filter);
    table_free(&claims.taken, NULL);
    return has_memory;
}
