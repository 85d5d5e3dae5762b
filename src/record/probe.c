/* Chooses the lane for an event, and gets it room. */
#include "config.h"

#define LITL_RARE_
#include "record/probe.h"

#include "litl.h"
#include "record/put.h"

stack_fn *probe_event_stack;

bool probe_is_nested(uintptr_t frame, uintptr_t mark)
{
    /* A frame far above the mark is on another stack, and says nothing. */
    const uintptr_t same_stack = 256 << 10;

    return frame < mark || frame - mark > same_stack || (frame != mark && sys_on_signal_stack());
}

void probe_lose(struct gate *gate, const char *reason)
{
    struct guard guard;

    if (!guard_enter(&guard))
        return;
    struct trace *trace = registry_find(registry_lock(), gate);
    if (trace) {
        trace_start(trace);
        trace_lose(trace, 1, reason);
    }
    registry_unlock();
    guard_leave(&guard);
}

/* Binaries built against LiTL 0.1 fill a record after we return it. While one may still be doing
 * so, its lane must not move on: this probe is in a handler, or in one of its arguments. */
static bool settle_pending(struct lane *lane, unsigned level, uintptr_t frame)
{
    uint8_t *pending = lane->shared->pending;

    if (unlikely(record_fill_of(pending) != RECORD_FILLED) &&
        probe_is_nested(frame, lane->pending_frame)) {
        if (level < LEVELS - 1)
            return false;
        pending[RECORD_TYPE] |= RECORD_UNCONFIRMED;
    }
    __atomic_store_n(&lane->shared->pending, NULL, __ATOMIC_RELEASE);
    return true;
}

/* Returns the lane with its settings up to date and room for the event, or null. */
static __attribute__((noinline)) struct lane *refill(struct gate *gate, struct lane *lane,
                                                     unsigned level, size_t size)
{
    struct guard guard;
    bool has_room = false;

    if (!guard_enter(&guard))
        return NULL;
    if (!lane || lane->key != gate->running_key)
        lane = thread_attach(gate, level);
    if (lane) {
        lock_take(&lane->lock);
        if (lane->trace && !(has_room = lane_make_room(lane, size)) && !lane_holds_stacks(lane))
            lane_count_loss(lane);
        lock_release(&lane->lock);
    }
    guard_leave(&guard);
    return has_room ? lane : NULL;
}

static inline bool take_room(struct claim *claim, struct gate *gate, struct lane *lane, size_t size)
{
    /* A key that differs may mean a fork, and then the lane's memory is the parent's. */
    bool is_current = lane && lane->key == litl_key_(&gate->public);

    if (unlikely(!is_current || !(claim->record = lane_room(lane->shared, size)))) {
        if (is_current && lane->is_full) {
            lane_count_loss(lane);
            return false;
        }
        if (!(is_current && lane_advance(lane, size)) &&
            !(lane = refill(gate, lane, claim->level, size)))
            return false;
        if (!(claim->record = lane_room(lane->shared, size)))
            return false; /* another thread has just finalized the trace */
    }
    claim->lane = lane;
    return true;
}

/* The keys send every kind of probe to probe_find_room, so that no quick path has to check. */
bool probe_await_resumption(void (*function)(void))
{
    struct lane *lane = thread_lane((struct gate *)litl_gate_now_(), 0);

    if (*self_busy(0))
        return false;
    self.on_resumption = function;
    atomic_signal_fence(memory_order_seq_cst);
    if (lane)
        __atomic_store_n(&lane->key, KEY_NEVER, __ATOMIC_RELAXED);
    litl_self_.lane = &no_lane;
    return true;
}

void probe_notice_resumption(void)
{
    void (*function)(void) = self.on_resumption;

    if (likely(!function) || *self_busy(0) || litl_key_(litl_gate_now_()) == LITL_KEY_OFF_)
        return;
    self.on_resumption = NULL;
    function();
}

void *probe_put_at_resumption(litl_id_t event)
{
    struct gate *gate = (struct gate *)litl_gate_now_();
    struct claim claim;

    if (!probe_claim(&claim, gate, event, RECORD_NAMED, 0, CALLER_FRAME()))
        return NULL;
    uint64_t time = claim.lane->in_ticks ? gate->resumed_tick : gate->resumed_time;
    /* A fork wipes the gate. */
    if (time && time < record_time(claim.record))
        record_put_head(claim.record, time, event, RECORD_NAMED, 0);
    return probe_commit(&claim);
}

bool probe_find_room(struct claim *claim, struct gate *gate, size_t size, uintptr_t frame)
{
    if (unlikely(self.guarded))
        return false;
    probe_notice_resumption();
    for (unsigned level = 0; level < LEVELS; level++) {
        volatile uintptr_t *busy = self_busy(level);
        uintptr_t mark = *busy;

        if (unlikely(mark) && probe_is_nested(frame, mark))
            continue;
        *busy = frame;
        atomic_signal_fence(memory_order_seq_cst);

        struct lane *lane = thread_lane(gate, level);
        bool is_usable = true;
        if (likely(lane && atomic_load_explicit(&gate->running_key, memory_order_relaxed))) {
            if (unlikely(lane->opening))
                lane_mend(lane);
            is_usable = !lane->shared->pending || settle_pending(lane, level, frame);
        }
        claim->level = level;
        if (likely(is_usable) && take_room(claim, gate, lane, size))
            return true;
        atomic_signal_fence(memory_order_seq_cst);
        *busy = 0;
        if (is_usable)
            return false;
    }
    probe_lose(gate, "signal handlers interrupted probes more than 3 deep");
    return false;
}

void *litl_put_slow_(struct litl_gate_ *gate, uint32_t code, unsigned type, const void *payload,
                     size_t size)
{
    bool has_stack = unlikely(probe_event_stack) && type == RECORD_NAMED && !self.guarded;
    uint64_t stack = has_stack ? probe_event_stack(&CALLER()) : STACK_NONE;
    struct claim claim;

    if (!probe_claim(&claim, (struct gate *)gate, code, type & ~PUT_AS_IT_IS,
                     size + (has_stack ? 8 : 0), CALLER_FRAME()))
        return NULL;
    if (!claim.level)
        litl_self_.lane = &claim.lane->shared->lane;
    if (size)
        memcpy(claim.payload, payload, size);
    if (has_stack)
        memcpy(claim.payload + size, &stack, 8);
    return probe_commit(&claim);
}

/* The time tells it from a record of the segment's next round. */
static bool is_last(const struct lane *lane, const uint8_t *record, uint64_t time)
{
    const uint8_t *cursor = __atomic_load_n(&lane->shared->lane.cursor, __ATOMIC_RELAXED);

    return lane->open && !lane->opening && record >= segment_records(lane->open) &&
           record < cursor && record_time(record) == time &&
           record + RECORD_HEAD + record_payload_size(record) == cursor;
}

/* A reader that follows the trace goes by a begin's age too. So this marks the record first: the
 * thread may be preempted between here and taking it back. */
static bool is_younger(const struct lane *lane, uint64_t time, const struct duration *age)
{
    __atomic_store_n(&lane->shared->withdrawn, time, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    if (lane->in_ticks ? clock_ticks() - time < age->ticks
                       : clock_stamp(lane->needs_order) - time < age->nanoseconds)
        return true;
    __atomic_store_n(&lane->shared->withdrawn, 0, __ATOMIC_RELAXED);
    return false;
}

/* A thread that finalizes changes the key before it reads the cursor. So it finds the record whole
 * or gone, and no later one can overwrite it. */
struct litl_lane_ *probe_claim_last(const uint8_t *first, const uint8_t *record, uint64_t time,
                                    const struct duration *age)
{
    struct gate *gate = (struct gate *)litl_gate_now_();

    if (*self_busy(0))
        return NULL;
    *self_busy(0) = CALLER_FRAME();
    atomic_signal_fence(memory_order_seq_cst);
    struct lane *lane = thread_lane(gate, 0);
    if (lane && lane->key == litl_key_(&gate->public) && is_last(lane, record, time) &&
        (!age || is_younger(lane, time, age)) &&
        (!lane_is_folded(lane) || fold_allows_claim(lane, first, record)))
        return litl_self_.lane = &lane->shared->lane;
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(0) = 0;
    return NULL;
}

void probe_mark_time(struct time_mark *mark)
{
    struct gate *gate = (struct gate *)litl_gate_now_();

    *mark = (struct time_mark){0};
    if (*self_busy(0))
        return;
    *self_busy(0) = CALLER_FRAME();
    atomic_signal_fence(memory_order_seq_cst);
    const struct lane *lane = thread_lane(gate, 0);
    if (lane && lane->key == litl_key_(&gate->public))
        *mark = (struct time_mark){lane->in_ticks ? clock_ticks() : clock_stamp(lane->needs_order),
                                   lane->shared->lane.cursor, lane->shared->sequence};
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(0) = 0;
}

void probe_put_earlier(litl_id_t event, uint64_t time, const struct time_mark *since)
{
    struct claim claim;

    if (!probe_claim(&claim, (struct gate *)litl_gate_now_(), event, RECORD_NAMED, 0,
                     CALLER_FRAME()))
        return;
    if (time && since->time && !claim.level && claim.lane->open) {
        const uint8_t *at = segment_records(claim.lane->open);

        if (since->sequence == claim.lane->shared->sequence && since->cursor > at)
            at = since->cursor;
        for (; at < claim.record; at += record_head_size(at[RECORD_TYPE]) + record_payload_size(at))
            time = MAX(time, record_time(at));
        time = MIN(MAX(time, since->time), record_time(claim.record));
        record_put_head(claim.record, time, event, RECORD_NAMED, 0);
    }
    probe_commit(&claim);
}

void **probe_stack_lane_slot(unsigned number)
{
    struct gate *gate = (struct gate *)litl_gate_now_();
    struct lane *lane = thread_lane(gate, LEVELS + number);

    if (!lane || lane->key != gate->running_key)
        lane = refill(gate, lane, LEVELS + number, RECORD_HEAD);
    return lane ? &lane->attachment : NULL;
}

/* The unwinder that owns the lane keeps signal handlers off it. */
bool probe_put_stack_record(unsigned number, unsigned type, uint32_t id, uint64_t first,
                            uint64_t second)
{
    struct gate *gate = (struct gate *)litl_gate_now_();
    struct lane *lane = thread_lane(gate, LEVELS + number);
    struct claim claim = {.level = LEVELS + number};
    const uint64_t words[] = {first, second};

    if (lane && unlikely(lane->opening) && gate->running_key)
        lane_mend(lane);
    if (!take_room(&claim, gate, lane, RECORD_HEAD + sizeof words))
        return false;
    uint8_t *payload = record_put_head(claim.record, id, 0, type, sizeof words);
    memcpy(payload, words, sizeof words);
    __atomic_store_n(&claim.lane->shared->lane.cursor, payload + sizeof words, __ATOMIC_RELEASE);
    return true;
}
