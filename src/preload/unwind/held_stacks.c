/* The list of unwinders, and the epochs of their tables. */
#include "config.h"

#include "preload/unwind/held_stacks.h"

#include "preload/unwind/frame_ids.h"
#include "preload/unwind/python_stack.h"

static struct unwinder *_Atomic unwinders;
static _Atomic uint32_t epoch;

static void forget(void)
{
    frame_ids_begin_epoch();
    epoch++;
    modules_generation++;
}

static void list(held_id_fn *take, void *context)
{
    for (const struct unwinder *unwinder = unwinders; unwinder; unwinder = unwinder->next) {
        uint32_t missed = epoch - unwinder->epoch, held = unwinder->held;

        if (held == HELD_TABLE_IN_USE)
            take(context, HELD_TABLE, missed);
        else
            take(context, HELD_STACK, held);
    }
}

void held_stacks_start(void)
{
    static const struct id_holder holder = {forget, list, frame_ids_want_kept, frame_ids_keep};

    recorder.add_id_holder(HOLDER_OF_STACKS, &holder);
}

void held_stacks_add(struct unwinder *unwinder)
{
    unwinder->next = unwinders;
    while (!atomic_compare_exchange_weak(&unwinders, &unwinder->next, unwinder))
        continue;
}

/* Tracers keep the ids of single frames for as long as they like. Under a ring, those therefore
 * come from a table of their own, which never starts over. */
static bool wants_second_table(void)
{
    const uint64_t whole_stacks_only = 1 << TRACER_MALLOC | 1 << TRACER_CPU | 1 << TRACER_PAGES;

    return runtime.options.tracers & ~whole_stacks_only && recorder.has_ring();
}

static bool renew_table(struct intern *intern, bool is_same_trace)
{
    return is_same_trace ? intern_refresh(intern) : intern_reset(intern);
}

bool held_stacks_renew(struct unwinder *unwinder, bool is_same_trace)
{
    uint32_t current = epoch;

    if (!is_same_trace)
        unwinder->single = wants_second_table() ? &unwinder->kept : &unwinder->intern;
    unwinder->kept.lane = unwinder->intern.lane;
    python_stack_renew(unwinder, is_same_trace, unwinder->epoch == current);
    if (!renew_table(&unwinder->intern, is_same_trace) ||
        (unwinder->single != &unwinder->intern && !renew_table(unwinder->single, is_same_trace)) ||
        (is_same_trace && unwinder->epoch != current && !intern_forget_stacks(&unwinder->intern)))
        return false;
    unwinder->epoch = current;
    return true;
}
