/* Keeps each thread's unwinders current, and chooses between the two ways of unwinding. */
#include "config.h"

#include "preload/unwind/stack.h"

#include <inttypes.h>
#include <unistd.h>

#include "preload/runtime/events.h"
#include "preload/unwind/held_stacks.h"
#include "preload/unwind/python_recall.h"
#include "preload/unwind/registers.h"
#include "preload/unwind/step.h"
#include "record/gate.h"

/* The second unwinder serves a signal handler that interrupts the first. */
static THREAD_LOCAL struct {
    struct unwinder *unwinder;
    volatile uintptr_t busy; /* the frame of the call that is using it */
} levels[STACK_LANES];

atomic_uint unwind_unmappings;

static enum { CACHED, GENERAL, CHECKED } method;
static struct {
    _Atomic uint64_t total, unusual, different;
} checked;

#define FRAME_BYTES \
    (sizeof(uintptr_t) + sizeof(struct frame) + 3 * sizeof(struct check) + sizeof(struct step))
#define FIRST_ROOM ((4096 - sizeof(struct frame)) / FRAME_BYTES)

_Static_assert(sizeof(struct unwinder) <= 4096, "an idle thread's takes one page");

static size_t arrays_size(size_t room)
{
    return sizeof(struct frame) + room * FRAME_BYTES;
}

static bool resize_arrays(struct unwinder *unwinder, size_t room)
{
    uintptr_t *addresses =
        runtime_resize_pages(unwinder->addresses, arrays_size(unwinder->room), arrays_size(room));

    if (!addresses)
        return false;
    unwinder->room = room;
    unwinder->frame_count = 0;
    unwinder->addresses = addresses;
    unwinder->frames = (struct frame *)(addresses + room) + 1;
    unwinder->frames[-1] = (struct frame){.sp = UINTPTR_MAX};
    unwinder->checks = (struct check *)(unwinder->frames + room);
    unwinder->steps = (struct step *)(unwinder->checks + 3 * room);
    return true;
}

/* In a guard, so that no handler can leave the arrays half moved by longjmp. */
bool unwind_grow(struct unwinder *unwinder)
{
    size_t room = MIN(MAX(4 * unwinder->room, FIRST_ROOM), unwind_most_frames(unwinder));
    struct guard guard;

    if (!room || room == unwinder->room || !recorder.guard_enter(&guard))
        return false;
    bool has_grown = resize_arrays(unwinder, room);
    recorder.guard_leave(&guard);
    if (!has_grown)
        intern_warn_of_no_memory();
    return has_grown;
}

/* Gets whichever parts it still lacks. */
static struct unwinder *complete_unwinder(void **slot)
{
    if (!*slot && (*slot = runtime_pages(sizeof(struct unwinder))))
        held_stacks_add(*slot);
    struct unwinder *unwinder = *slot;

    if (unwinder && (unwinder->predictions || (unwinder->predictions = predict_new())) &&
        (unwinder->reader.own || (unwinder->reader.own = own_stack_new())) &&
        (unwinder->room || unwind_grow(unwinder))) {
        own_stack_find(unwinder->reader.own);
        return unwinder;
    }
    intern_warn_of_no_memory();
    return NULL;
}

static uintptr_t trace_key(void)
{
    return atomic_load_explicit(&((struct gate *)litl_gate_now_())->running_key,
                                memory_order_relaxed);
}

ALWAYS_INLINE uint32_t hold(struct unwinder *unwinder, uint32_t held)
{
    atomic_store_explicit(&unwinder->held, held, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return held;
}

/* A new thread takes over the unwinder of one that has ended. A forked child has a new trace,
 * which knows none of the stacks. */
static __attribute__((noinline)) struct unwinder *renew(unsigned level)
{
    struct unwinder *unwinder = levels[level].unwinder;
    unsigned generation = modules_generation;
    void **slot = recorder.stack_lane_slot(level);

    if (!slot || (!unwinder && !(unwinder = complete_unwinder(slot))))
        return NULL;
    /* A new attachment may want less depth. */
    if (unwinder->room > unwind_most_frames(unwinder) && !unwind_grow(unwinder))
        return NULL;
    *slot = levels[level].unwinder = unwinder;
    unwinder->held = HELD_TABLE_IN_USE;
    unwinder->intern.lane = level;
    unwinder->predicts = method == CACHED;
    unwinder->frame_count = 0;
    predict_forget(unwinder->predictions);
    if (unwinder->fibre_predictions)
        predict_forget(unwinder->fibre_predictions);
    python_recall_forget(unwinder);
    memset(unwinder->stack_pages, 0, sizeof unwinder->stack_pages);
    checked_forget_modules(&unwinder->reader);
    if (!held_stacks_renew(unwinder, unwinder->key == trace_key()))
        return NULL;
    unwinder->key = trace_key();
    unwinder->generation = generation;
    return unwinder;
}

/* Equal stacks have equal ids, so comparing those compares every frame. */
static uint32_t count_check(uint32_t cached, uint32_t general)
{
    checked.total++;
    if (cached == UNWIND_UNUSUAL)
        checked.unusual++;
    else if (cached != general)
        checked.different++;
    return general;
}

static __attribute__((noinline)) uint32_t unwind_checked(struct unwinder *unwinder,
                                                         const struct caller *caller)
{
    uint32_t cached = unwind_cached(unwinder, caller);

    return count_check(cached, unwind_general(unwinder, caller));
}

ALWAYS_INLINE void enter(unsigned level, const struct caller *caller)
{
    levels[level].busy = caller->sp;
    atomic_signal_fence(memory_order_seq_cst);
}

ALWAYS_INLINE uint32_t leave(unsigned level, uint32_t node)
{
    atomic_signal_fence(memory_order_seq_cst);
    levels[level].busy = 0;
    return node;
}

ALWAYS_INLINE bool is_current(const struct unwinder *unwinder)
{
    return unwinder && unwinder->key == trace_key() &&
           unwinder->generation == atomic_load_explicit(&modules_generation, memory_order_acquire);
}

/* For a whole stack, whose id must then go through `give`. */
ALWAYS_INLINE bool take_if_current(struct unwinder *unwinder)
{
    if (unwinder)
        hold(unwinder, HELD_TABLE_IN_USE);
    return is_current(unwinder);
}

ALWAYS_INLINE uint32_t give(unsigned level, struct unwinder *unwinder, uint32_t node)
{
    return leave(level, hold(unwinder, node));
}

/* For anything else. Null when out of memory. */
ALWAYS_INLINE struct unwinder *current_unwinder(unsigned level)
{
    struct unwinder *unwinder = levels[level].unwinder;

    if (!is_current(unwinder) && (unwinder = renew(level)))
        hold(unwinder, STACK_NONE);
    return unwinder;
}

static __attribute__((noinline)) uint32_t unwind_under_python(struct unwinder *unwinder,
                                                              const struct caller *caller,
                                                              enum python_extent extent)
{
    uint32_t node = UNWIND_UNUSUAL;

    if (likely(method != GENERAL && python_recall(unwinder, caller, extent, &node) &&
               method == CACHED))
        return node;
    uint32_t general =
        unwind_list_general(unwinder, caller) ? python_stack(unwinder, extent) : STACK_NONE;
    return method == CHECKED ? count_check(node, general) : general;
}

/* A thread's first stack with the interpreter in it is unwound twice. */
ALWAYS_INLINE uint32_t finish_stack(struct unwinder *unwinder, const struct caller *caller,
                                    uint32_t node)
{
    if (unlikely(node == UNWIND_UNUSUAL) && !unwinder->intern.has_met_python)
        node = unwind_general(unwinder, caller);
    if (likely(!unwinder->intern.has_met_python))
        return node;
    unwinder->predicts = false;
    return unwind_under_python(unwinder, caller, PYTHON_WHOLE_STACK);
}

static __attribute__((noinline)) uint32_t unwind_at(unsigned level, const struct caller *caller)
{
    uint32_t node = UNWIND_UNUSUAL;

    enter(level, caller);
    struct unwinder *unwinder = levels[level].unwinder;
    if (!take_if_current(unwinder) && !(unwinder = renew(level)))
        return leave(level, STACK_NONE);
    if (method != GENERAL && !unwinder->intern.has_met_python)
        node =
            method == CACHED ? unwind_cached(unwinder, caller) : unwind_checked(unwinder, caller);
    return give(level, unwinder, finish_stack(unwinder, caller, node));
}

/* The first that is not in use by a call which this one has interrupted; STACK_LANES if none. */
static unsigned free_level(const struct caller *caller)
{
    unsigned level = 0;

    while (level < STACK_LANES && levels[level].busy &&
           recorder.is_nested(caller->sp, levels[level].busy))
        level++;
    return level;
}

static __attribute__((noinline)) uint32_t unwind_nested(const struct caller *caller)
{
    unsigned level = free_level(caller);

    return level < STACK_LANES ? unwind_at(level, caller) : STACK_CUT;
}

static __attribute__((noinline)) uint32_t after_wrong_predict(const struct caller *caller,
                                                              struct unwinder *unwinder)
{
    uint32_t node =
        unlikely(unwinder->intern.has_met_python) ? 0 : unwind_out_of_turn(unwinder, caller);

    return give(0, unwinder, finish_stack(unwinder, caller, node));
}

static __attribute__((noinline)) uint32_t unwind_unordered(const struct caller *caller,
                                                           struct unwinder *unwinder)
{
    uint32_t node = predict_unordered(unwinder->predictions, caller);

    return likely(node) ? give(0, unwinder, node) : after_wrong_predict(caller, unwinder);
}

/* The usual course of unwind_at, with only tail calls, so that it saves no registers. */
uint32_t stack_of(const struct caller *caller)
{
    if (unlikely(levels[0].busy))
        return unwind_nested(caller);
    enter(0, caller);
    struct unwinder *unwinder = levels[0].unwinder;
    if (unlikely(!take_if_current(unwinder) || !unwinder->predicts))
        return unwind_at(0, caller);
    if (unwinder->predictions->unordered)
        return unwind_unordered(caller, unwinder);
    uint32_t node = predict_in_turn(unwinder->predictions, caller);
    return likely(node) ? give(0, unwinder, node) : after_wrong_predict(caller, unwinder);
}

static __attribute__((noinline)) uint32_t find_site(unsigned level, const struct caller *caller)
{
    enter(level, caller);
    struct unwinder *unwinder = current_unwinder(level);
    if (!unwinder)
        return leave(level, STACK_NONE);
    struct intern *intern = unwinder->single;
    struct site *site = intern_site(intern, &unwinder->reader, caller->pc);
    if (!site)
        return leave(level, STACK_NONE);
    size_t next_node = intern->next_node;
    uint32_t stack = intern_id(intern, intern_node(intern, STACK_CUT, site));
    if (unlikely(intern->next_node != next_node) && intern == &unwinder->kept)
        recorder.keep_stack(stack);
    return leave(level, stack);
}

static __attribute__((noinline)) uint32_t find_site_nested(const struct caller *caller)
{
    unsigned level = free_level(caller);

    return level < STACK_LANES ? find_site(level, caller) : STACK_CUT;
}

/* Many programs link the interpreter and seldom run it. So a thread that has not met it looks for
 * it only from an address that is new. */
static __attribute__((noinline)) uint32_t find_site_under_python(const struct caller *caller)
{
    unsigned level = free_level(caller);

    if (level == STACK_LANES)
        return STACK_CUT;
    enter(level, caller);
    struct unwinder *unwinder = levels[level].unwinder;
    if (!take_if_current(unwinder) && !(unwinder = renew(level)))
        return leave(level, STACK_NONE);
    uint32_t node =
        unwinder->intern.has_met_python || !intern_known_site(unwinder->single, caller->pc)
            ? unwind_under_python(unwinder, caller, PYTHON_SITE)
            : UNWIND_UNUSUAL;
    if (node != UNWIND_UNUSUAL)
        return give(level, unwinder, node);
    hold(unwinder, STACK_NONE);
    return find_site(level, caller);
}

uint32_t litl_private_call_site_(const struct caller *caller)
{
    if (unlikely(!runtime.options.depth))
        return STACK_NONE;
    if (unlikely(runtime.options.call_sites))
        return stack_of(caller);
    if (unlikely(atomic_load_explicit(&python_loaded, memory_order_relaxed)))
        return find_site_under_python(caller);
    return likely(!levels[0].busy) ? find_site(0, caller) : find_site_nested(caller);
}

uint32_t stack_of_address(uintptr_t address)
{
    const struct caller caller = {address, CALLER_FRAME(), 0};

    return runtime.options.depth ? find_site_nested(&caller) : STACK_NONE;
}

bool litl_private_has_call_sites_(void)
{
    return runtime.options.call_sites ||
           (levels[0].unwinder && levels[0].unwinder->intern.has_met_python);
}

static __attribute__((noinline)) bool step_out_generally(struct checked_reader *reader,
                                                         struct caller *caller)
{
    struct registers registers;
    bool is_there = false;

    checked_read_restart(reader);
    if (!registers_here(reader, &registers))
        return false;
    for (int i = 0; i < 32 && registers_step(reader, &registers) == STEP_TAKEN; i++) {
        if (is_there) {
            *caller = (struct caller){registers.pc, registers.values[DWARF_SP] + CFA_ABOVE_SP,
                                      registers.values[DWARF_FP]};
            return true;
        }
        is_there = registers.pc == plain_return_address(caller->pc);
    }
    return false;
}

static bool step_out_with(struct unwinder *unwinder, struct caller *at)
{
    const struct site *site = intern_site(&unwinder->intern, &unwinder->reader, at->pc);

    if (!site)
        return false;
    struct rule rule = site->rule;
    if (method == GENERAL || rule.kind > RULE_FP)
        return step_out_generally(&unwinder->reader, at);
    at->sp = (rule.kind == RULE_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule.offset;
    at->pc = plain_return_address(word_at(rule_pc_place(rule, at->sp)));
    if (rule.fp_offset)
        at->fp = word_at(at->sp + (uintptr_t)(intptr_t)rule.fp_offset);
    return true;
}

bool litl_private_step_out_(struct caller *caller)
{
    if (unlikely(!runtime.options.depth || levels[0].busy))
        return false;
    enter(0, caller);
    struct unwinder *unwinder = current_unwinder(0);
    return leave(0, unwinder && step_out_with(unwinder, caller));
}

static uint32_t weave_if(bool is_listed, struct unwinder *unwinder, uint32_t otherwise)
{
    return is_listed ? python_stack(unwinder, PYTHON_WHOLE_STACK) : otherwise;
}

static uint32_t unwind_context_once(struct unwinder *unwinder, struct registers registers)
{
    bool weaves = unwinder->intern.has_met_python;
    uint32_t node = UNWIND_UNUSUAL;

    if (method != GENERAL)
        node = weaves ? weave_if(unwind_list_interrupted(unwinder, registers), unwinder, node)
                      : unwind_interrupted(unwinder, registers);
    if (method == CACHED && node != UNWIND_UNUSUAL)
        return node;
    checked_read_restart(&unwinder->reader);
    uint32_t general = weaves
                           ? weave_if(unwind_list_from(unwinder, &registers), unwinder, STACK_NONE)
                           : unwind_from(unwinder, &registers);
    return method == CHECKED ? count_check(node, general) : general;
}

static uint32_t unwind_context(struct unwinder *unwinder, struct registers *registers)
{
    bool had_met_python = unwinder->intern.has_met_python;

    unwind_skip_diversions(&unwinder->reader, registers);
    uint32_t node = unwind_context_once(unwinder, *registers);
    return unwinder->intern.has_met_python == had_met_python
               ? node
               : unwind_context_once(unwinder, *registers);
}

/* The handler is on a stack of its own, so nothing tells that an unwinder in use was abandoned. */
uint32_t stack_of_interrupted(const void *context)
{
    struct registers registers;
    unsigned level = 0;

    if (!signal_frame_registers(context, &registers))
        return stack_of(&CALLER());
    while (levels[level].busy)
        if (++level == STACK_LANES)
            return STACK_CUT;
    enter(level, &CALLER());
    struct unwinder *unwinder = levels[level].unwinder;
    if (!take_if_current(unwinder) && !(unwinder = renew(level)))
        return leave(level, STACK_NONE);
    return give(level, unwinder, unwind_context(unwinder, &registers));
}

size_t litl_private_frame_size_(uintptr_t address)
{
    if (HAS_LINK_REGISTER || method == GENERAL || levels[0].busy)
        return 0;
    enter(0, &CALLER());
    const struct unwinder *unwinder = levels[0].unwinder;
    const struct site *site =
        is_current(unwinder) ? intern_known_site(&unwinder->intern, address) : NULL;
    return leave(0, site && site->rule.kind == RULE_SP ? (uint32_t)site->rule.offset : 0);
}

void stack_before_unmap(const void *start, size_t size)
{
    uintptr_t address = (uintptr_t)start;

    unwind_unmappings++;
    if (python_loaded)
        python_before_unmap(trace_key(),
                            levels[0].unwinder ? levels[0].unwinder->python_reader : NULL);
    /* Every thread then drops what it would read again without checks. */
    if (own_stack_remove((struct range){address, round_up(size, (size_t)1 << PAGE_BITS)}))
        modules_generation++;
    if (modules_find(address))
        checked_read_epoch++;
}

void stack_start(void)
{
    own_stack_start();
    held_stacks_start();
    if (!CAN_UNWIND_CACHED || cpu_wants_portable())
        method = GENERAL;
    else if (runtime.options.check_stacks)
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
