/* Keeps each thread's unwinders current, and chooses between the two ways of unwinding. */
#include "config.h"

#include "alloc/stack.h"

#include <inttypes.h>
#include <unistd.h>

#include "alloc/own_stack.h"
#include "alloc/unwind.h"
#include "record/gate.h"

/* The second unwinder serves a signal handler that interrupts the first. */
static THREAD_LOCAL struct {
    struct unwinder *unwinder;
    volatile uintptr_t busy; /* the frame of the call that is using it */
} levels[STACK_LANES];

static enum { CACHED, GENERAL, CHECKED } method;
static struct {
    _Atomic uint64_t total, unusual, different;
} checked;

static struct unwinder *new_unwinder(void)
{
    size_t depth = (size_t)alloc.options.depth;
    struct unwinder *unwinder =
        alloc_pages(sizeof *unwinder + sizeof(struct frame) +
                    depth * (sizeof(struct frame) + 3 * sizeof(struct check) + sizeof(struct step) +
                             sizeof(uintptr_t)));

    if (!unwinder)
        return NULL;
    unwinder->depth = depth;
    unwinder->frames = (struct frame *)(unwinder + 1) + 1;
    unwinder->frames[-1].sp = UINTPTR_MAX;
    unwinder->checks = (struct check *)(unwinder->frames + depth);
    unwinder->steps = (struct step *)(unwinder->checks + 3 * depth);
    unwinder->addresses = (uintptr_t *)(unwinder->steps + depth);
    return unwinder;
}

static uintptr_t trace_key(void)
{
    return atomic_load_explicit(&((struct gate *)litl_gate_now_())->running_key,
                                memory_order_relaxed);
}

/* A new thread takes over the unwinder of one that has ended. A forked child has a new trace,
 * which knows none of the stacks. */
static __attribute__((noinline)) struct unwinder *renew(unsigned level)
{
    struct unwinder *unwinder = levels[level].unwinder;
    unsigned generation = modules_generation;
    void **slot = recorder.stack_lane_slot(level);

    if (!slot || (!unwinder && !(unwinder = *slot) && !(unwinder = new_unwinder())))
        return NULL;
    *slot = levels[level].unwinder = unwinder;
    unwinder->intern.lane = level;
    unwinder->frame_count = 0;
    guess_forget(&unwinder->guesses);
    if (!(unwinder->key == trace_key() ? intern_refresh(&unwinder->intern)
                                       : intern_reset(&unwinder->intern)))
        return NULL;
    unwinder->key = trace_key();
    unwinder->generation = generation;
    return unwinder;
}

/* Equal stacks have equal ids, so comparing those compares every frame. */
static __attribute__((noinline)) uint32_t unwind_checked(struct unwinder *unwinder,
                                                         const struct caller *caller)
{
    uint32_t cached = unwind_cached(unwinder, caller), general = unwind_general(unwinder, caller);

    checked.total++;
    if (cached == UNWIND_UNUSUAL)
        checked.unusual++;
    else if (cached != general)
        checked.different++;
    return general;
}

ALWAYS_INLINE uint32_t unwind_at(unsigned level, const struct caller *caller)
{
    struct unwinder *unwinder = levels[level].unwinder;
    uint32_t node = UNWIND_UNUSUAL;

    levels[level].busy = caller->sp;
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!unwinder || unwinder->key != trace_key() ||
                 unwinder->generation !=
                     atomic_load_explicit(&modules_generation, memory_order_acquire)))
        unwinder = renew(level);
    if (unlikely(!unwinder))
        node = STACK_NONE;
    else if (likely(method == CACHED))
        node = unwind_cached(unwinder, caller);
    else if (method == CHECKED)
        node = unwind_checked(unwinder, caller);
    if (unlikely(node == UNWIND_UNUSUAL))
        node = unwind_general(unwinder, caller);
    atomic_signal_fence(memory_order_seq_cst);
    levels[level].busy = 0;
    return node;
}

static __attribute__((noinline)) uint32_t unwind_nested(const struct caller *caller)
{
    for (unsigned level = 0; level < STACK_LANES; level++)
        if (!levels[level].busy || !recorder.is_nested(caller->sp, levels[level].busy))
            return unwind_at(level, caller);
    return STACK_CUT;
}

uint32_t stack_of(const struct caller *caller)
{
    return likely(!levels[0].busy) ? unwind_at(0, caller) : unwind_nested(caller);
}

void stack_start(void)
{
    own_stack_start();
    if (!CAN_UNWIND_CACHED || cpu_wants_portable())
        method = GENERAL;
    else if (alloc.options.check_stacks)
        method = CHECKED;
}

void stack_report_check(void)
{
    static atomic_bool given;
    struct guard guard;

    if (method != CHECKED || !recorder.guard_enter(&guard))
        return;
    uint64_t total = checked.total, different = checked.different, unusual = checked.unusual;
    recorder.warn_once(&given,
                       "stack check of process %ld: %" PRIu64 " stacks, %" PRIu64 " agree, %" PRIu64
                       " differ, %" PRIu64 " left to the general unwinder",
                       (long)getpid(), total, total - different - unusual, different, unusual);
    recorder.guard_leave(&guard);
}
