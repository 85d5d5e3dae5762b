/* Turns each heap record into a symbol and a number, which say how it differs from the model's
 * prediction. */
#include "base/cpu.h"
#include "format/heap_packer.h"

ALWAYS_INLINE size_t hash_to(uint64_t value, unsigned bits)
{
    return (size_t)(value * 0x9e3779b97f4a7c15u >> (64 - bits));
}

/* `how` is a symbol's top bits. */
ALWAYS_INLINE void put_code(struct heap_packer *packer, const struct walk *walk, size_t how,
                            uint64_t number, uint64_t pattern)
{
    size_t top = top_bit(number);

    packer->symbols[walk->count] = (uint8_t)(how + top);
    packer->numbers[walk->count] = number + (pattern << top);
}

ALWAYS_INLINE void put_distance(struct heap_packer *packer, const struct walk *walk, size_t how,
                                uint64_t distance, uint64_t pattern)
{
    const uint64_t reach = (uint64_t)1 << (ADDRESS_ESCAPE - 2 + HEAP_UNIT_BITS);

    if (likely(!((distance + reach) & ~(2 * reach - (1 << HEAP_UNIT_BITS))))) {
        put_code(packer, walk, how, (zigzag(distance) >> HEAP_UNIT_BITS) + 1, pattern);
        return;
    }
    packer->sides[packer->side_count++] = zigzag(distance);
    put_code(packer, walk, how + ADDRESS_ESCAPE, 1, pattern);
}

/* An event has one code, so one that also takes a block puts its release among the side numbers. */
ALWAYS_INLINE void put_release(struct heap_packer *packer, const struct walk *walk,
                               uint64_t address, size_t how, uint64_t pattern, bool is_aside)
{
    struct heap_history *history = &packer->zeroed.history;
    size_t block = packer->zeroed.blocks[hash_to(address, BLOCK_HASH_BITS)];

    if (history->addresses[block] == address) {
        size_t age = (walk->taken - 1 - block) % HEAP_HISTORY + 1;

        history_release(history, block);
        if (is_aside)
            packer->sides[packer->side_count++] = age;
        else
            put_code(packer, walk, how + ADDRESS_RECENT, age, pattern);
        return;
    }
    if (is_aside) {
        packer->sides[packer->side_count++] = 0;
        packer->sides[packer->side_count++] = zigzag(address - packer->last_released);
    } else {
        put_distance(packer, walk, how, address - packer->last_released, pattern);
    }
    packer->last_released = address;
}

ALWAYS_INLINE void put_take(struct heap_packer *packer, struct walk *walk, uint64_t address,
                            size_t how, uint64_t pattern)
{
    struct heap_history *history = &packer->zeroed.history;
    uint16_t *slot = &packer->zeroed.blocks[hash_to(address, BLOCK_HASH_BITS)];
    size_t block = *slot, size_class = walk->pattern->size_class;

    if (history->addresses[block] == address) {
        size_t top = history->last_freed[size_class], below = history->below[top];
        size_t other = 0 - (size_t)(top != block); /* no branch could predict it */

        history->last_freed[size_class] = (uint16_t)(below ^ ((below ^ top) & other));
        put_code(packer, walk, how + ADDRESS_RECENT,
                 (((walk->taken - 1 - block) % HEAP_HISTORY + 1) & other) + 1, pattern);
    } else {
        put_distance(packer, walk, how, address - packer->fresh, pattern);
        packer->fresh = address + heap_block_span(size_class);
    }
    *slot = (uint16_t)walk->taken;
    history_take(history, walk->taken, address, size_class);
    walk->taken = (walk->taken + 1) % HEAP_HISTORY;
}

ALWAYS_INLINE uint64_t value_or_zero(const uint8_t *values, size_t count, size_t index)
{
    return index < count ? load_host64(values + 8 * index) : 0;
}

ALWAYS_INLINE bool is_pattern(const struct heap_packer *packer, const struct pattern *pattern,
                              const uint8_t *values, size_t count, size_t shape)
{
    uint64_t differs = 0;

    if (pattern->shape != shape)
        return false;
    for (size_t i = 0; i < count; i++)
        differs |=
            load_host64(values + 8 * i) ^
            (i < COUNT_OF(pattern->first) ? pattern->first[i]
                                          : load_host64(packer->records + pattern->values + 8 * i));
    return !differs;
}

ALWAYS_INLINE void put_addresses(struct heap_packer *packer, struct walk *walk,
                                 const uint8_t *words, struct heap_role role, size_t how,
                                 uint64_t pattern)
{
    if (role.releases)
        put_release(packer, walk, load_host64(words), how, pattern, role.takes);
    if (role.takes)
        put_take(packer, walk, load_host64(words + (size_t)8 * role.releases), how, pattern);
    if (!role.releases && !role.takes)
        put_code(packer, walk, how, 1, pattern);
}

/* A pattern that has lost its slot to another is defined again. */
ALWAYS_INLINE void put_event(struct heap_packer *packer, struct walk *walk, const uint8_t *words,
                             size_t word_count, struct heap_role role, size_t shape)
{
    size_t addresses = (size_t)role.releases + role.takes, count = word_count - addresses;
    const uint8_t *values = words + 8 * addresses;
    struct pattern *previous = walk->pattern;
    uint64_t hash = shape;

    walk->pattern = &packer->patterns[previous->next];
    if (is_pattern(packer, walk->pattern, values, count, shape)) {
        put_addresses(packer, walk, words, role, PATTERN_PREDICTED, 0);
        return;
    }
    for (size_t i = 0; i < count; i++)
        hash = (hash << 21 | hash >> 43) + load_host64(values + 8 * i);
    uint16_t *slot = &packer->zeroed.patterns[hash_to(hash, PATTERN_HASH_BITS)];
    size_t number = *slot, how = PATTERN_NUMBERED, told = number;
    if (!is_pattern(packer, &packer->patterns[number], values, count, shape)) {
        *slot = (uint16_t)(number = ++packer->pattern_count);
        packer->patterns[number] = (struct pattern){
            .first = {value_or_zero(values, count, 0), value_or_zero(values, count, 1)},
            .values = (uint32_t)(values - packer->records),
            .shape = (uint8_t)shape,
            .size_class =
                heap_size_class(value_or_zero(values, count, 0), value_or_zero(values, count, 2))};
        how = PATTERN_NEW;
        told = 0;
    }
    previous->next = (uint16_t)number;
    walk->pattern = &packer->patterns[number];
    put_addresses(packer, walk, words, role, how, told);
}

/* Gives NO_SHAPE for a record that this coding cannot hold. */
ALWAYS_INLINE size_t find_shape(struct heap_packer *packer, const uint8_t *record, size_t left)
{
    if (left < RECORD_HEAD)
        return NO_SHAPE;
    uint32_t code = load_host32(record + RECORD_CODE), size = load_host32(record + RECORD_SIZE);
    uint8_t type = record[RECORD_TYPE];
    size_t i = 0;

    if (size % 8 || size > MIN(RECORD_MAX_WORD_BYTES, left - RECORD_HEAD))
        return NO_SHAPE;
    for (; i < packer->shape_count; i++)
        if (packer->shapes[i].type == type && packer->shapes[i].words == size / 8 &&
            packer->shapes[i].code == code)
            return i;
    if (i == HEAP_MAX_SHAPES ||
        (type != RECORD_NAMED && (type < RECORD_ALLOC || type > RECORD_FREE_ALL)))
        return NO_SHAPE;
    packer->shapes[i] = (struct heap_shape){.code = code,
                                            .type = type,
                                            .words = (uint8_t)(size / 8),
                                            .role = heap_role_of(type, size / 8)};
    return packer->shape_count++;
}

ALWAYS_INLINE bool has_head(const uint8_t *record, uint64_t head, size_t words)
{
    return load_host64(record + RECORD_CODE) == head &&
           load_host32(record + RECORD_SIZE) == 8 * words;
}

/* Takes any one record, and gives its end, or null. */
ALWAYS_INLINE const uint8_t *put_record_body(struct heap_packer *packer, const uint8_t *record,
                                             const uint8_t *end)
{
    const struct heap_role takes = {.takes = true}, releases = {.releases = true};
    size_t number = find_shape(packer, record, (size_t)(end - record));
    struct walk *walk = &packer->walk;

    if (number == NO_SHAPE)
        return NULL;
    struct heap_shape *shape = &packer->shapes[number];
    const uint8_t *words = record + RECORD_HEAD;
    if (shape->type == RECORD_FREE && shape->words == 1 && packer->free_shape == NO_SHAPE) {
        packer->free_shape = number;
        packer->free_head = load_host64(record + RECORD_CODE);
    }
    if (shape->type == RECORD_ALLOC && shape->words == ALLOC_WORDS &&
        packer->alloc_shape == NO_SHAPE) {
        packer->alloc_shape = number;
        packer->alloc_head = load_host64(record + RECORD_CODE);
    }
    packer->times[walk->count] = record_time(record);
    /* The usual sizes are constants here, which unrolls the loops over their words. */
    if (number == packer->free_shape)
        put_release(packer, walk, load_host64(words), PATTERN_FREE, 0, false);
    else if (shape->type == RECORD_REALLOC && shape->words == 1 + ALLOC_WORDS)
        put_event(packer, walk, words, 1 + ALLOC_WORDS, (struct heap_role){true, true}, number);
    else if (shape->type == RECORD_ALLOC && shape->words == HEAP_USABLE + 1)
        put_event(packer, walk, words, HEAP_USABLE + 1, takes, number);
    else if (shape->type == RECORD_FREE && shape->words == HEAP_STACK + 1)
        put_event(packer, walk, words, HEAP_STACK + 1, releases, number);
    else
        put_event(packer, walk, words, shape->words, shape->role, number);
    shape->count++;
    walk->count++;
    return words + (size_t)8 * shape->words;
}

CPU_DISPATCH(const uint8_t *, put_record,
             (struct heap_packer * packer, const uint8_t *record, const uint8_t *end),
             (packer, record, end))

/* Takes plain frees and allocations, which are nearly all, if they start before `stop`. */
ALWAYS_INLINE const uint8_t *put_plain_body(struct heap_packer *packer, const uint8_t *record,
                                            const uint8_t *stop)
{
    struct walk walk = packer->walk;

    for (; record < stop; walk.count++) {
        const uint8_t *words = record + RECORD_HEAD;

        packer->times[walk.count] = record_time(record);
        if (has_head(record, packer->free_head, 1)) {
            put_release(packer, &walk, load_host64(words), PATTERN_FREE, 0, false);
            record = words + 8;
        } else if (likely(has_head(record, packer->alloc_head, ALLOC_WORDS))) {
            __builtin_prefetch((const void *)((uintptr_t)record + 1024));
            put_event(packer, &walk, words, ALLOC_WORDS, (struct heap_role){.takes = true},
                      packer->alloc_shape);
            record = words + (size_t)8 * ALLOC_WORDS;
        } else {
            break;
        }
    }
    packer->walk = walk;
    return record;
}

CPU_DISPATCH(const uint8_t *, put_plain,
             (struct heap_packer * packer, const uint8_t *record, const uint8_t *stop),
             (packer, record, stop))

const uint8_t *heap_walk(struct heap_packer *packer, const uint8_t *record, const uint8_t *until,
                         const uint8_t *end)
{
    size_t first = packer->walk.count;
    const uint8_t *stop =
        until - MIN((size_t)(until - packer->records), RECORD_HEAD + (size_t)8 * ALLOC_WORDS);

    while (record && record < until)
        record = put_record(packer, put_plain(packer, record, stop), end);
#pragma GCC unroll 4
    for (size_t i = first, count = packer->walk.count; i < count; i++)
        packer->zeroed.counts[packer->symbols[i]]++;
    return record;
}
