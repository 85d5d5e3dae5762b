/* The hooks of -finstrument-functions. */
#include "config.h"

#include "preload/functions/calls.h"

#include <pthread.h>

#include "base/counter.h"
#include "preload/functions/contexts.h"
#include "preload/functions/definitions.h"

#define FENCE() atomic_signal_fence(memory_order_seq_cst)

THREAD_LOCAL struct thread_calls calls;
atomic_bool calls_are_traced;

static struct duration shortest; /* zeros if every call is kept */

static uint64_t ticks_in(uint64_t nanoseconds)
{
    struct clock_pair first = counter_read_pair(CAREFULLY), last;

    do
        last = counter_read_pair(CAREFULLY);
    while (last.time - first.time < 100000);
    double ticks =
        (double)nanoseconds * (double)(last.tick - first.tick) / (double)(last.time - first.time);
    return ticks < 0x1p63 ? (uint64_t)ticks : UINT64_MAX;
}

bool calls_start(void)
{
    if ((shortest.nanoseconds = runtime.options.min_duration))
        shortest.ticks = ticks_in(shortest.nanoseconds);
    return call_stack_start();
}

/* LITL_KEY_OFF_ unless spans are recorded now. */
ALWAYS_INLINE uintptr_t current_key(void)
{
    uintptr_t key = litl_key_(litl_gate_now_());

    return likely(atomic_load_explicit(&calls_are_traced, memory_order_relaxed)) ? key
                                                                                 : LITL_KEY_OFF_;
}

ALWAYS_INLINE litl_id_t end_after(litl_id_t event)
{
    return event & 1 ? 0 : event + 1;
}

ALWAYS_INLINE void commit(struct call *call, litl_id_t end, struct litl_lane_ *lane,
                          uint8_t *cursor)
{
    FENCE();
    calls.committing = call;
    FENCE();
    call->end = end;
    __atomic_store_n(&lane->cursor, cursor, __ATOMIC_RELEASE);
    FENCE();
    calls.committing = NULL;
    FENCE();
    litl_self_.busy = 0;
}

/* False if that takes the slow path. */
ALWAYS_INLINE bool put_inline(struct call *call, uintptr_t key, litl_id_t event)
{
    struct litl_lane_ *lane = NULL;
    uint8_t *record = litl_open_(key, event, RECORD_NAMED, 0, &lane);

    if (unlikely(!record))
        return false;
    call->record = record;
    call->time = record_time(record);
    commit(call, end_after(event), lane, record + RECORD_HEAD);
    return true;
}

/* False if the event is not recorded. Where the slow path is rare, signals can afford to wait until
 * `end` agrees with the buffer. */
static bool put_dated(struct call *call, litl_id_t event, bool is_at_resumption)
{
    uintptr_t key = litl_key_(litl_gate_now_());
    sigset_t all, signals;

    if (!is_at_resumption && put_inline(call, key, event))
        return true;
    bool is_rare = is_at_resumption || (litl_self_.lane->key == key && litl_self_.lane->limit);
    if (is_rare) {
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &signals);
    }
    call->record = NULL;
    uint8_t *record = is_at_resumption ? recorder.put_at_resumption(event)
                                       : litl_put_slow_(litl_gate_now_(), event,
                                                        RECORD_NAMED | PUT_AS_IT_IS, NULL, 0);
    call->end = record ? end_after(event) : 0;
    if (record && shortest.nanoseconds)
        call->time = record_time(call->record = record - RECORD_LITL_T);
    if (is_rare)
        pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return record;
}

static bool put(struct call *call, litl_id_t event)
{
    return put_dated(call, event, false);
}

static void catch_up(void);
static void fall_behind(void);

static void on_resumption(void)
{
    catch_up();
    calls.awaits_resumption = false;
    if (calls.is_behind)
        fall_behind();
}

/* What a pause leaves undone must come before any tracer's next event. */
static void fall_behind(void)
{
    calls.is_behind = true;
    if (!calls.awaits_resumption && !runtime_is_recording())
        calls.awaits_resumption = recorder.await_resumption(on_resumption);
}

/* The begin was in the buffer all along, in case of a kill. It stays if any event has followed. */
static void take_back_if_short(struct call *call)
{
    struct litl_lane_ *lane =
        recorder.claim_last(call->record, call->record, call->time, &shortest);

    if (lane)
        commit(call, 0, lane, call->record);
}

/* For a commit that a signal handler is leaving for good. The record then stays. */
static void finish_commit(struct call *call)
{
    struct litl_lane_ *lane = litl_self_.lane;

    if (lane->cursor == call->record)
        __atomic_store_n(&lane->cursor, call->record + RECORD_HEAD, __ATOMIC_RELEASE);
    call->end = end_after(load_host32(call->record + RECORD_CODE));
    calls.committing = NULL;
}

static void end_span(struct call *call)
{
    litl_id_t end = call->end;

    /* Another thread may pause at any moment. */
    if (current_key() != LITL_KEY_OFF_ && (put(call, end) || current_key() != LITL_KEY_OFF_))
        return;
    call->owed_end = end;
    call->end = 0;
    calls.owing = calls.owing ? calls.owing : call;
    fall_behind();
}

ALWAYS_INLINE void release(struct call *call)
{
    call->sp = 0;
    FENCE();
    calls.top = call->below;
}

void calls_pop(void)
{
    struct call *call = calls.top;

    if (unlikely(calls.committing == call))
        finish_commit(call);
    if (call->end && shortest.nanoseconds && call->record)
        take_back_if_short(call);
    if (call->end)
        end_span(call);
    call->is_owed_begin = false;
    calls.unpushed = 0;
    release(call);
}

/* Records what a pause has left undone, if it is over. */
static void catch_up(void)
{
    if (!calls.is_behind || calls.unpushed || current_key() == LITL_KEY_OFF_)
        return;
    bool is_at_resumption = calls.awaits_resumption;
    calls.is_behind = calls.awaits_resumption = false;
    FENCE();
    for (struct call *call = calls.owing; call; call = call->below)
        if (call->owed_end) {
            if (is_at_resumption)
                recorder.put_at_resumption(call->owed_end);
            else
                put_words(litl_gate_now_(), call->owed_end, RECORD_NAMED, NULL, 0);
            call->owed_end = 0;
        }
    calls.owing = NULL;
    struct call *first = calls.top;
    if (!first || !first->is_owed_begin)
        return;
    while (first->below->is_owed_begin)
        first = first->below;
    for (struct call *call = first, *end = calls.top->above; call != end; call = call->above) {
        litl_id_t begin = call->end ? 0 : definitions_id(call->address, true);

        call->is_owed_begin = false;
        if (begin)
            put_dated(call, begin, is_at_resumption);
        call->record = NULL; /* the call is longer than its span, so that must stay */
    }
}

void calls_pop_all(void)
{
    catch_up();
    while (calls_innermost())
        calls_pop();
}

void calls_suspend(void)
{
    catch_up();
    for (struct call *call = calls.top; call && call->below; call = call->below) {
        if (call->end)
            end_span(call);
        call->is_owed_begin = true;
    }
}

void calls_end_spans_above(const struct call *lowest)
{
    catch_up();
    for (struct call *call = calls.top; call && call->below && call != lowest; call = call->below) {
        if (call->end)
            end_span(call);
        call->is_owed_begin = false;
    }
}

void calls_resume(void)
{
    /* A context that was suspended during a pause still owes its ends. */
    for (struct call *call = calls.top; call && !calls.owing; call = call->below)
        if (call->owed_end)
            calls.owing = call;
    calls.awaits_resumption = false;
    fall_behind();
    catch_up();
}

void calls_after_fork(void)
{
    for (struct call *call = calls.owing; call; call = call->below)
        call->owed_end = 0;
    for (struct call *call = calls.top; call && call->below; call = call->below) {
        call->end = 0;
        call->is_owed_begin = true;
    }
    calls.owing = NULL;
    calls_resume();
}

ALWAYS_INLINE void push(struct call *call, void *function, uintptr_t sp, uintptr_t pc)
{
    calls.top = call;
    FENCE();
    call->address = (uintptr_t)function;
    call->pc = pc;
    FENCE();
    call->sp = sp;
}

/* Another tool gets the call as a jump, so that it sees the program as its caller. */
#define CALL_ON(hook) HOOK_NEXT(function_hooks[hook], calls_enter)(function, call_site)

static __attribute__((noinline)) void enter_slowly(void *function, void *call_site, uintptr_t sp,
                                                   uintptr_t pc)
{
    if (calls_are_followed()) {
        contexts_notice_return(sp);
        catch_up();
        struct call *call = calls.unpushed ? NULL : call_stack_next_entry();
        bool is_recording = current_key() != LITL_KEY_OFF_;
        litl_id_t begin = call && is_recording ? definitions_id((uintptr_t)function, false) : 0;

        if (call) {
            push(call, function, sp, pc);
            call->is_owed_begin = !is_recording;
        } else {
            calls.unpushed++;
        }
        if (begin)
            put(call, begin);
        if (!call || !is_recording)
            fall_behind();
    }
    CALL_ON(HOOK_ENTER);
}

static __attribute__((noinline)) void begin_slowly(void *function, void *call_site, litl_id_t begin)
{
    put(calls.top, begin);
    CALL_ON(HOOK_ENTER);
}

void calls_enter(void *function, void *call_site)
{
    const struct known_function *known = definitions_find((uintptr_t)function);
    struct call *call = likely(calls.top) ? calls.top->above : NULL;
    uintptr_t key = current_key(), sp = CALLER_FRAME();
    uintptr_t pc = (uintptr_t)__builtin_return_address(0);

    if (unlikely(!known || !call || calls.is_behind || key == LITL_KEY_OFF_ || litl_self_.busy)) {
        enter_slowly(function, call_site, sp, pc);
        return;
    }
    push(call, function, sp, pc);
    if (known->called && unlikely(!put_inline(call, key, known->called)))
        begin_slowly(function, call_site, known->called);
    else
        CALL_ON(HOOK_ENTER);
}

/* Calls above the function's were left in a way that no hook saw. If it has none, that was ended
 * early, or began before the tracer did. */
static void leave(uintptr_t address)
{
    struct call *call = calls.top;

    while (call && call->below && (call->address != address || !call->sp))
        call = call->below;
    while (call && call->below && calls.top != call->below)
        calls_pop();
}

static __attribute__((noinline)) void exit_slowly(void *function, void *call_site, uintptr_t sp)
{
    if (calls_are_followed() && calls.unpushed) {
        calls.unpushed--;
    } else if (calls_are_followed()) {
        contexts_notice_return(sp);
        catch_up();
        leave((uintptr_t)function);
    }
    CALL_ON(HOOK_EXIT);
}

void calls_exit(void *function, void *call_site)
{
    struct call *call = calls.top;
    uintptr_t key = current_key();

    if (unlikely(!call || call->address != (uintptr_t)function || calls.is_behind ||
                 litl_self_.busy) ||
        (call->end && unlikely(shortest.nanoseconds || !put_inline(call, key, call->end)))) {
        exit_slowly(function, call_site, CALLER_FRAME());
        return;
    }
    release(call);
    CALL_ON(HOOK_EXIT);
}
