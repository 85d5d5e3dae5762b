/* Tells whole stacks apart. Most share all but their inner frames, so each frame keeps a hash. */
#include "config.h"

#include "analysis/sites/calls.h"
#include "read/stacks.h"

#define EMPTY_KEY 1

struct pending_frame {
    const struct unfolded *unfolded;
    uint32_t id;
};

/* From the outermost, so that a frame's key follows from its caller's. */
static uint64_t add_locations(uint64_t key, struct location *const *items, size_t count)
{
    while (count--) {
        key = (key + items[count]->id) * 0x9e3779b97f4a7c15u;
        key ^= key >> 31;
    }
    return key;
}

static uint64_t *keys_of(struct calls *calls, const struct process *process)
{
    uint64_t *keys = table_get(&calls->stack_keys, (uintptr_t)process);

    if (!keys)
        keys =
            table_add(&calls->stack_keys, (uintptr_t)process, process->links.count * sizeof *keys);
    calls_check(calls, keys);
    return keys;
}

/* Lists the innermost frame, and its callers up to one that has a key. Leading wrappers are left
 * out. False for a stack with nothing else, or where liblitl-mpi may have to be hidden. */
static bool list_frames(struct calls *calls, const struct process *process, const uint64_t *keys,
                        uint32_t *id)
{
    calls->pending.count = 0;
    for (const struct frame_link *link;
         (link = stacks_link(process, *id)) && !(calls->pending.count && keys[*id]);
         *id = link->caller_id) {
        const struct unfolded *unfolded = calls_unfold_site(calls, process, link->site);

        if (!unfolded || unfolded->is_in_litl_mpi)
            return false;
        bool is_shown = calls->pending.count;
        for (size_t i = 0; !is_shown && i < unfolded->count; i++)
            is_shown = !unfolded->items[i]->is_wrapper;
        if (is_shown &&
            !calls_check(calls, vec_push(&calls->pending, (struct pending_frame){unfolded, *id})))
            return false;
    }
    return calls->pending.count;
}

static bool find_by_links(struct calls *calls, const struct origin *origin, uint64_t *key)
{
    struct process *process = origin->process;
    uint32_t id = origin->stack;
    const struct frame_link *link =
        id && !calls->by_function && stacks_load_links(process) ? stacks_link(process, id) : NULL;
    uint64_t *keys = link && link->depth <= MAX_FRAMES ? keys_of(calls, process) : NULL;

    if (keys)
        id = calls_start_walk(calls, origin).id;
    if (!keys || !list_frames(calls, process, keys, &id))
        return false;
    *key = stacks_link(process, id) ? keys[id] : EMPTY_KEY;
    if (id != STACK_NONE && !stacks_link(process, id))
        *key = add_locations(*key, (struct location *[]){calls_label(calls, CUT_STACK_LABEL)}, 1);
    for (size_t i = calls->pending.count; --i;) {
        const struct pending_frame *frame = &calls->pending.items[i];

        keys[frame->id] = *key =
            add_locations(*key, frame->unfolded->items, frame->unfolded->count);
    }
    const struct unfolded *inner = calls->pending.items->unfolded;
    size_t first = 0;

    while (inner->items[first]->is_wrapper)
        first++;
    *key = add_locations(*key, inner->items + first, inner->count - first);
    calls->stack.count = 0;
    return calls_check(calls, vec_push(&calls->stack, inner->items[first]));
}

uint64_t calls_stack_key(struct calls *calls, const struct origin *origin)
{
    uint64_t key;

    if (find_by_links(calls, origin, &key))
        return key;
    calls_unfold(calls, origin);
    return add_locations(EMPTY_KEY, calls->stack.items, calls->stack.count);
}
