/* The table is direct-mapped, and grows while stacks that are not new keep missing it. */
#include "config.h"

#include "preload/unwind/python_recall.h"

#define FIRST_ENTRIES 256
#define MOST_ENTRIES 65536

/* The lowest bit of a native hash. */
#define HAS_INTERPRETER 1

struct recalled {
    uint64_t key;
    uint32_t id;
    uint16_t next_hint; /* the native frames that came next */
};

struct recall_table {
    size_t mask, misses;
    struct recalled entries[];
};

struct python_recall {
    struct predictions *predictions;
    struct recall_table *table;
    uint64_t salt, last_key;
    uint16_t notes[4096];                  /* for predict_add, by a hash of all native frames */
    uint64_t native_hashes[PREDICT_HINTS]; /* by hint */
};

ALWAYS_INLINE struct recalled *entry_of(struct recall_table *table, uint64_t key)
{
    return &table->entries[key >> 15 & table->mask];
}

static size_t table_size(size_t entries)
{
    return sizeof(struct recall_table) + entries * sizeof(struct recalled);
}

/* Without the memory, the old one serves on. */
static __attribute__((noinline)) void grow(struct python_recall *recall)
{
    struct recall_table *old = recall->table;
    size_t entries = old ? 4 * (old->mask + 1) : FIRST_ENTRIES;
    struct recall_table *table = runtime_pages(table_size(entries));

    if (old)
        old->misses = 0;
    if (!table)
        return;
    table->mask = entries - 1;
    atomic_signal_fence(memory_order_seq_cst);
    recall->table = table;
    atomic_signal_fence(memory_order_seq_cst);
    if (old)
        runtime_free_pages(old, table_size(old->mask + 1));
}

static __attribute__((noinline)) bool start(struct unwinder *unwinder)
{
    if (!unwinder->recall && !(unwinder->recall = runtime_pages(sizeof *unwinder->recall)))
        return false;
    struct python_recall *recall = unwinder->recall;

    if (recall->predictions || (recall->predictions = predict_new()))
        grow(recall);
    return recall->table;
}

void python_recall_forget(struct unwinder *unwinder)
{
    struct python_recall *recall = unwinder->recall;

    if (recall && recall->table) {
        recall->salt += (uint64_t)1 << 32;
        predict_forget(recall->predictions);
    }
}

/* Gives 0 for a listing that is not whole, or whose Python frames may not be. The interpreter's
 * frames inside the last one shown change nothing, so most pure Python has one hash. */
static uint64_t learn_native(struct unwinder *unwinder)
{
    struct python_recall *recall = unwinder->recall;
    const struct frame *frames = unwinder->frames, *top = &frames[unwinder->listing.count - 1];
    size_t shown = listed_shown(top);
    uint64_t hash = 0, all = top->sp, marks = 0;

    if (!unwinder->frame_count || unwinder->listing.root == STACK_CUT ||
        python_may_be_switching(&unwinder->listing)) {
        predict_skip(recall->predictions);
        return 0;
    }
    for (const struct frame *frame = frames; frame < frames + shown; frame++)
        hash = python_mix(hash, frame->pc);
    for (const struct frame *frame = frames + shown; frame <= top; frame++) {
        marks |= frame->node & LISTED_PYTHON;
        all = all * 33 + frame->pc;
    }
    hash = python_mix(hash, marks) << 2 | 2 | (top->node & LISTED_ANY_PYTHON ? HAS_INTERPRETER : 0);

    const struct cached_stack head = unwind_cached_head(top, 1);
    uint16_t *note = &recall->notes[intern_hash(hash + all) % COUNT_OF(recall->notes)];
    *note = predict_add(&recall->predictions, &head, unwinder->checks, *note);
    return recall->native_hashes[predict_previous_hint(recall->predictions)] = hash;
}

/* Gives 0 if the stack has no key. */
ALWAYS_INLINE uint64_t key_of(struct unwinder *unwinder, uint64_t native, enum python_extent extent)
{
    uint64_t key = python_mix(unwinder->recall->salt + extent, native);

    if (!(native & HAS_INTERPRETER))
        return native ? key : 0;
    struct python_reader *reader = unwinder->python_reader;
    if (unlikely(!reader))
        return 0;
    python_reader_enter(reader, unwinder->key, false);
    key = python_mix(key, atomic_load_explicit(&python_deaths, memory_order_relaxed));
    key = likely(!reader->is_careful)
              ? python_hash_frames(reader, key, (size_t)runtime.options.depth)
              : 0;
    python_reader_leave(reader);
    return key;
}

static __attribute__((noinline)) uint32_t weave(struct unwinder *unwinder, uint64_t key,
                                                enum python_extent extent)
{
    struct recall_table *table = unwinder->recall->table;
    size_t next_node = unwinder->intern.next_node;
    uint32_t id = python_stack(unwinder, extent);
    struct recalled *entry = entry_of(table, key);

    if (!key || !id)
        return id;
    bool is_displaced = entry->key && next_node == unwinder->intern.next_node;
    entry->key = 0;
    atomic_signal_fence(memory_order_seq_cst);
    entry->id = id;
    atomic_signal_fence(memory_order_seq_cst);
    entry->key = key;
    if (is_displaced && table->mask < MOST_ENTRIES - 1 && ++table->misses > 4 * table->mask)
        grow(unwinder->recall);
    return id;
}

/* Many lines make the same native calls, so the last line may know better what follows. */
ALWAYS_INLINE bool predict(struct predictions *predictions, uint16_t hint,
                           const struct caller *caller)
{
    if (predictions->unordered)
        return predict_unordered(predictions, caller) || predict_at(predictions, hint, caller);
    return predict_in_turn(predictions, caller) || predict_at(predictions, hint, caller) ||
           predict_by_content(predictions, caller);
}

bool python_recall(struct unwinder *unwinder, const struct caller *caller,
                   enum python_extent extent, uint32_t *id)
{
    if (unlikely(!unwinder->recall || !unwinder->recall->table) && !start(unwinder))
        return false;
    struct python_recall *recall = unwinder->recall;
    struct recalled *last = entry_of(recall->table, recall->last_key);
    bool is_predicted = predict(recall->predictions, last->next_hint, caller);

    if (!is_predicted && !unwind_list_by_rules(unwinder, caller))
        return false;
    uint64_t key =
        key_of(unwinder,
               is_predicted ? recall->native_hashes[predict_previous_hint(recall->predictions)]
                            : learn_native(unwinder),
               extent);
    const struct recalled *entry = entry_of(recall->table, key);

    last->next_hint = predict_previous_hint(recall->predictions);
    recall->last_key = key;
    if (likely(entry->key == key && key))
        *id = entry->id;
    else if (is_predicted && !unwind_list_by_rules(unwinder, caller))
        return false;
    else
        *id = weave(unwinder, key, extent);
    return true;
}
