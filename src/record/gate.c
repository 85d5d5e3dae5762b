/* Hands out gates and their keys. */
#include "record/gate.h"

#include "base/bytes.h"
#include "record/guard.h"
#include "record/sys.h"

static size_t block_size;

/* Each gate has a twin one block on, where nothing is wiped. */
litl_write_trace_t *gate_saved(struct gate *gate)
{
    return (litl_write_trace_t *)((char *)gate + block_size);
}

static atomic_bool *paused_flag(struct gate *gate)
{
    return (atomic_bool *)&gate_saved(gate)->is_recording_paused;
}

struct gate *gate_new(void)
{
    static struct gate *next;
    static size_t left;

    if (!block_size)
        block_size = round_up((size_t)32 << 10, sys_page_size());
    if (!left) {
        if ((next = sys_map_anonymous(2 * block_size, false)))
            sys_wipe_on_fork(next, block_size);
        else if (!(next = sys_alloc(2 * block_size)))
            return NULL;
        left = block_size / sizeof *next;
    }
    left--;
    gate_shut(next);
    return next++;
}

/* Goes round again if another thread, or a handler, changed either input meanwhile. */
static void publish(struct gate *gate)
{
    uintptr_t running;
    bool paused;

    do {
        running = gate->running_key;
        paused = *paused_flag(gate);
        __atomic_store_n(&gate->fields.is_recording_paused, paused, __ATOMIC_RELAXED);
        __atomic_store_n(&gate->public.key, paused ? LITL_KEY_OFF_ : running, __ATOMIC_SEQ_CST);
    } while (running != gate->running_key || paused != *paused_flag(gate));
}

void gate_change_key(struct gate *gate)
{
    static uintptr_t last_key = KEY_NEVER;

    gate->running_key = ++last_key;
    publish(gate);
}

void gate_shut(struct gate *gate)
{
    gate->running_key = LITL_KEY_OFF_;
    publish(gate);
}

void gate_set_paused(struct gate *gate, bool paused)
{
    if (*paused_flag(gate) && !paused)
        gate->resumptions++;
    *paused_flag(gate) = paused;
    publish(gate);
}
