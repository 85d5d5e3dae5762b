/* Reads Huffman codes, and lists of numbers in them. It trusts no byte. */
#include "base/cpu.h"
#include "format/huffman.h"

bool body_get_varint(struct body_cursor *cursor, uint64_t limit, uint64_t *number)
{
    if (cursor->offset >= cursor->size)
        return false;
    cursor->offset = (size_t)(varint_get(cursor->body + cursor->offset, number) - cursor->body);
    return cursor->offset <= cursor->size && *number <= limit;
}

static bool get_lengths(struct body_cursor *cursor, struct huffman_code *code,
                        const struct huffman_alphabet *alphabet)
{
    size_t at = 8 * cursor->offset, symbol = 0, count = 0;

    while (symbol < alphabet->symbols && at < 8 * cursor->size) {
        uint64_t bits = bits_peek(cursor->body, at);
        unsigned length = bits & 15;

        if (length > alphabet->max_bits)
            return false;
        code->lengths[code->symbols[count] = (uint8_t)symbol] = (uint8_t)length;
        count += length > 0;
        symbol += 1 + (size_t)select_bits(length, 0, bits >> 4 & 15);
        at += (size_t)select_bits(length, 4, 8);
    }
    code->count = count;
    cursor->offset = (at + 7) / 8;
    return symbol == alphabet->symbols && cursor->offset <= cursor->size;
}

bool huffman_get_table(struct body_cursor *cursor, struct huffman_entry *table,
                       const struct huffman_alphabet *alphabet)
{
    enum { NONE = HUFFMAN_MAX_SYMBOLS };
    uint16_t firsts[HUFFMAN_MAX_BITS + 1], next[HUFFMAN_MAX_SYMBOLS]; /* symbols by length */
    struct huffman_code code;

    if (!get_lengths(cursor, &code, alphabet) || !huffman_assign(&code))
        return false;
    for (size_t length = 0; length < COUNT_OF(firsts); length++)
        firsts[length] = NONE;
    for (size_t i = 0; i < code.count; i++) {
        next[code.symbols[i]] = firsts[code.lengths[code.symbols[i]]];
        firsts[code.lengths[code.symbols[i]]] = code.symbols[i];
    }
    /* The table for words of one more bit is two copies of the last, and then those words. */
    table[0] = (struct huffman_entry){0};
    for (size_t length = 1, size = 1; length <= alphabet->max_bits; length++, size *= 2) {
        memcpy(table + size, table, size * sizeof *table);
        for (unsigned symbol = firsts[length]; symbol != NONE; symbol = next[symbol]) {
            struct huffman_range range = alphabet->describe(symbol, alphabet->argument);

            table[code.words[symbol]] =
                (struct huffman_entry){.length = (uint8_t)length,
                                       .total = (uint8_t)(length + range.bits),
                                       .symbol = (uint8_t)symbol,
                                       .base_bit = (uint8_t)top_bit(range.base | 1)};
        }
    }
    return true;
}

ALWAYS_INLINE uint64_t listed_number(const struct huffman_entry *entry, uint64_t rest)
{
    return select_bits(entry->symbol < HUFFMAN_DIRECT, entry->symbol,
                       rest | (uint64_t)1 << entry->base_bit);
}

/* Each number's place follows from the last one's, so two share a load where they can. */
ALWAYS_INLINE bool get_list_body(struct body_cursor *cursor, const struct huffman_entry *table,
                                 uint64_t *numbers, size_t count)
{
    const uint8_t *body = cursor->body;
    size_t at = 8 * cursor->offset, end = 8 * cursor->size;

    for (size_t i = 0; i < count && at <= end; i++) {
        uint64_t bits = bits_peek(body, at);
        const struct huffman_entry *entry = &table[low_bits(bits, HUFFMAN_MAX_BITS)];
        uint64_t after = bits >> entry->total % 64;
        const struct huffman_entry *second = &table[low_bits(after, HUFFMAN_MAX_BITS)];

        if (likely(entry->total + second->total <= 64 - 7 - HUFFMAN_MAX_BITS && i + 1 < count)) {
            numbers[i++] = listed_number(entry, huffman_rest(entry, bits));
            numbers[i] = listed_number(second, huffman_rest(second, after));
            at += (size_t)entry->total + second->total;
            continue;
        }
        bits = (uint32_t)(bits >> entry->length) | bits_peek(body, at + entry->length + 32) << 32;
        numbers[i] = listed_number(entry, low_bits(bits, (unsigned)entry->total - entry->length));
        at += entry->total;
    }
    cursor->offset = (at + 7) / 8;
    return at <= end;
}

CPU_DISPATCH(bool, get_list,
             (struct body_cursor * cursor, const struct huffman_entry *table, uint64_t *numbers,
              size_t count),
             (cursor, table, numbers, count))

bool huffman_get_list(struct body_cursor *cursor, uint64_t *numbers, size_t count)
{
    struct huffman_entry table[1 << HUFFMAN_MAX_BITS];

    if (count >= HUFFMAN_SHORT_LIST)
        return huffman_get_table(cursor, table, &huffman_list_alphabet) &&
               get_list(cursor, table, numbers, count);
    for (size_t i = 0; i < count; i++)
        if (!body_get_varint(cursor, UINT64_MAX, &numbers[i]))
            return false;
    return true;
}
