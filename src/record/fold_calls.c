/* Queues plain allocations and frees as briefs, and drops those that a later one replaces. No
 * branch depends on whether a call is a free, which no processor could predict. */
#include "config.h"

#include "carry/codes.h"
#include "record/define.h"
#include "record/fold_thread.h"

#define FREE_SIZE (RECORD_HEAD + 8)
#define ALLOC_SIZE (RECORD_HEAD + (size_t)8 * (HEAP_STACK + 1))
#define LEAST_FILTERED 256
#define RESTS 15 /* for a filter that has dropped too little to pay */

/* Threads cannot pass an address on in this many nanoseconds. */
#define FINE_TICK ((uint64_t)10 << SCALE_RATE_BITS)

/* Only an address's last call decides what it holds. But the calls that are left no longer
 * alternate, which is all that could order those of one time in different threads. */
static bool may_filter(const struct fold_thread *thread, const struct scale *scale)
{
    return scale ? scale->pieces[scale->count - 1].rate <= FINE_TICK
                 : atomic_load_explicit(&thread->fold->thread_count, memory_order_relaxed) == 1;
}

ALWAYS_INLINE bool is_new(struct call_filter *filter, uint64_t address)
{
    uint64_t *seen = &filter->seen[address * 0x9e3779b97f4a7c15u >> (64 - SEEN_BITS)], was = *seen;

    *seen = address;
    return was != address;
}

/* From the end. A call whose address has lost its place among the seen is merely kept. */
static void find_last_calls(struct call_filter *filter, const struct carry_brief *briefs,
                            size_t count)
{
    uint64_t kept = 0;

    memset(filter->seen, 0, sizeof filter->seen);
    for (; count % 4; filter->kept[count / 64] = kept)
        kept = kept << 1 | is_new(filter, briefs[--count].address);
    /* Loads wait for earlier stores whose place is not known, so four go ahead together. */
    for (; count; filter->kept[count / 64] = kept) {
        const struct carry_brief *four = briefs + (count -= 4);
        const uint64_t addresses[] = {four[3].address, four[2].address, four[1].address,
                                      four[0].address};

#pragma GCC unroll 4
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            kept = kept << 1 | is_new(filter, addresses[i]);
    }
}

/* It also goes over what earlier runs have left. So a thread that keeps using the same addresses
 * seldom has enough to merge, and shares no memory with the others. */
void calls_filter(struct call_filter *filter, struct fold_thread *thread, const struct scale *scale)
{
    struct queue_part *part = thread->queue.last;
    size_t count = part ? part->count - part->first_brief : 0;

    if (count < LEAST_FILTERED || part->capacity != PART_ITEMS || !may_filter(thread, scale))
        return;
    if (filter->rests) {
        filter->rests--;
        return;
    }
    struct carry_brief *briefs = part->items + part->first_brief, *to = briefs;
    find_last_calls(filter, briefs, count);
    for (size_t first = 0; first < count; first += 64)
        for (uint64_t kept = filter->kept[first / 64]; kept; kept &= kept - 1)
            *to++ = briefs[first + (size_t)__builtin_ctzll(kept)];
    size_t dropped = count - (size_t)(to - briefs);
    part->count -= dropped;
    thread->queue.count -= dropped;
    filter->rests = dropped < count / 3 ? RESTS : 0;
}

/* A record's code, its type and the low bytes of its size, as one load gives them. */
static uint64_t head_of(uint32_t code, unsigned type, size_t size)
{
    uint8_t record[RECORD_HEAD];

    record_put_head(record, 0, code, type, size - RECORD_HEAD);
    return load_host64(record + RECORD_CODE);
}

/* Gives the piece of the run's scale that has this time, and for how many ticks it holds. */
static uint64_t find_piece(const struct scale *scale, uint64_t tick, struct scale_piece *piece)
{
    size_t next = scale ? (size_t)scale->count : 0;

    while (next > 1 && scale->pieces[next - 1].tick > tick)
        next--;
    *piece = scale ? scale->pieces[next - 1]
                   : (struct scale_piece){.rate = (uint64_t)1 << SCALE_RATE_BITS};
    return (scale && next < scale->count ? scale->pieces[next].tick : UINT64_MAX) - piece->tick;
}

/* Takes the records of the usual sizes that follow `*record`, which is of their heap, and leaves it
 * at the last. Each record's place follows from the size of the one before, so all else here is
 * done in the time that this takes anyway. */
static size_t take_usual(const struct call_filter *filter, const struct record_run *run,
                         const uint8_t **record, uint32_t thread, struct carry_brief *briefs,
                         size_t room)
{
    const uint8_t *last = *record, *at = last + RECORD_HEAD + record_payload_size(last);
    const uint8_t *stop = at + MIN((size_t)(run->end - at), room * FREE_SIZE) - ALLOC_SIZE;
    const uint32_t heap = filter->heap;
    struct scale_piece piece;
    const uint64_t length = find_piece(run->scale, record_time(last), &piece);
    struct carry_brief *brief = briefs;

    for (; at <= stop; brief++) {
        size_t payload = load_host32(at + RECORD_SIZE), is_allocation = payload >> 4 & 1;
        uint64_t address = load_host64(at + RECORD_HEAD), ticks = record_time(at) - piece.tick;
        uint64_t size = load_host64(at + RECORD_HEAD + 8) | (is_allocation - 1);

        if (unlikely(load_host64(at + RECORD_CODE) != filter->heads[is_allocation]) ||
            unlikely((payload | 16) != ALLOC_SIZE - RECORD_HEAD) ||
            unlikely(size + 1 > CARRY_BRIEF_LIMIT) || unlikely(!address) ||
            unlikely(ticks >= length))
            break;
        __builtin_prefetch((const void *)((uintptr_t)at + 512));
        *brief =
            (struct carry_brief){(int64_t)((uint64_t)piece.time + scale_span(ticks, piece.rate)),
                                 address,
                                 (uint32_t)size,
                                 (uint32_t)load_host64(at + RECORD_HEAD + 16),
                                 heap,
                                 thread};
        last = at;
        at += RECORD_HEAD + payload;
    }
    *record = last;
    return (size_t)(brief - briefs);
}

/* Gives how many it has made of the record: none if it needs to be queued whole. */
static size_t make_briefs(const uint8_t *record, size_t size, struct carry_brief briefs[2])
{
    unsigned type = record[RECORD_TYPE];
    size_t count = (size - RECORD_HEAD) / 8, moves = type == RECORD_REALLOC;
    uint64_t words[1 + HEAP_USABLE + 1] = {0};
    const uint64_t *block = words + moves;

    if (type < RECORD_ALLOC || type > RECORD_FREE || size != RECORD_HEAD + 8 * count ||
        count > moves + HEAP_USABLE + 1)
        return 0;
    for (size_t i = 0; i < count; i++)
        words[i] = load_host64(record + RECORD_HEAD + 8 * i);
    uint64_t usable =
        count - moves > HEAP_USABLE ? block[HEAP_USABLE] : heap_usual_size(block[HEAP_SIZE]);
    if (!block[HEAP_ADDRESS] ||
        (type != RECORD_FREE && !carry_brief_fits(block[HEAP_SIZE], usable)))
        return 0;
    size_t frees = type != RECORD_ALLOC && words[0];
    briefs[0] = (struct carry_brief){.address = words[0], .size = CARRY_BRIEF_FREE};
    if (type == RECORD_FREE)
        return 1;
    briefs[frees] = (struct carry_brief){.address = block[HEAP_ADDRESS],
                                         .size = carry_brief_sizes(block[HEAP_SIZE], usable),
                                         .stack = (uint32_t)block[HEAP_STACK]};
    return frees + 1;
}

/* The briefs that are filtered together are of one heap. */
static bool choose_heap(struct call_filter *filter, struct fold_thread *thread,
                        const struct scale *scale, uint32_t code)
{
    const struct definition *definition = define_get(code);

    if (!definition || definition->key.role == ROLE_MAPPING_HEAP)
        return false;
    calls_filter(filter, thread, scale);
    if (thread->queue.last)
        thread->queue.last->first_brief = thread->queue.last->count;
    filter->heap = code;
    filter->heads[false] = head_of(code, RECORD_FREE, FREE_SIZE);
    filter->heads[true] = head_of(code, RECORD_ALLOC, ALLOC_SIZE);
    return true;
}

const uint8_t *calls_take(struct call_filter *filter, struct fold_thread *thread,
                          const struct record_run *run, const uint8_t *at, uint32_t *count,
                          const uint8_t **last)
{
    struct carry_brief briefs[2];
    struct queue_part *part;

    for (size_t size, made; (size = run_record_size(at, run->end)) &&
                            is_heap_type(at[RECORD_TYPE]) && (made = make_briefs(at, size, briefs));
         at = *last + RECORD_HEAD + record_payload_size(*last)) {
        uint32_t code = load_host32(at + RECORD_CODE);

        if (((!code || code != filter->heap) && !choose_heap(filter, thread, run->scale, code)) ||
            !(part = queue_reserve(thread, made)))
            break;
        int64_t time = run_time(run, *last = at);
        for (size_t i = 0; i < made; i++)
            part->items[part->count++] =
                (struct carry_brief){time, briefs[i].address,      briefs[i].size, briefs[i].stack,
                                     code, thread->carried->number};
        size_t taken = take_usual(filter, run, last, thread->carried->number,
                                  part->items + part->count, part->capacity - part->count);
        part->count += taken;
        thread->queue.count += made + taken;
        *count += 1 + (uint32_t)taken;
    }
    return at;
}
