/* A begin that its own end follows at once pairs with it, whatever else is open and whether or not
 * spans nest. With wide vectors, such pairs are struck out round after round, and what is left is
 * counted one by one. */
#include "config.h"

#include "read/cut/span_order.h"

#include <errno.h>

#include "base/cpu.h"
#include "format/layout.h"

#define VECTOR ((size_t)64)
#define BYTE_NAMES 127 /* whose marks fit in a byte, beside that of other events */
#define BYTE_NONE UINT8_MAX

/* `begins` serves as the depth. The name past the last is that of other events. */
ALWAYS_INLINE void count_mark(struct unpaired *names, uint32_t mark)
{
    struct unpaired *name = &names[mark / 2];
    uint32_t is_end = mark & 1, is_unpaired = is_end & !name->begins;

    name->ends += is_unpaired;
    name->begins += 1 - 2 * is_end + is_unpaired;
}

static int count_all(struct unpaired *names, struct unpacker *unpacker, const uint32_t *marks,
                     size_t name_count)
{
    size_t shape_count = unpacker->shapes.count;
    int count;

    while ((count = unpack_tags(unpacker)) > 0)
        for (const uint64_t *tag = unpacker->tags, *end = tag + count; tag < end; tag++) {
            if (unlikely(*tag >= shape_count))
                return -EBADMSG;
            count_mark(names, MIN(marks[*tag], (uint32_t)(2 * name_count)));
        }
    return count;
}

#if CPU_X86_64
#include <immintrin.h>

struct byte_table {
    __m512i quarters[4];
};

CPU_AVX512 ALWAYS_INLINE __m512i look_up(const struct byte_table *table, __m512i bytes)
{
    return _mm512_mask_blend_epi8(
        _mm512_movepi8_mask(bytes),
        _mm512_permutex2var_epi8(table->quarters[0], bytes, table->quarters[1]),
        _mm512_permutex2var_epi8(table->quarters[2], bytes, table->quarters[3]));
}

/* The table goes by residual, which is `base + (residual << shift)` short of a shape's number. */
CPU_AVX512 static struct byte_table make_table(const uint32_t *marks, size_t shape_count,
                                               uint64_t base, unsigned shift)
{
    struct byte_table table;
    uint8_t *bytes = memset(&table, BYTE_NONE, sizeof table);

    for (uint64_t i = 0; i <= UINT8_MAX && base + (i << shift) < shape_count; i++)
        bytes[i] = (uint8_t)marks[base + (i << shift)];
    return table;
}

CPU_AVX512 static void expand_column(uint8_t *to, const uint8_t *from, size_t count, unsigned bits,
                                     const struct byte_table *table)
{
    uint64_t places[8], shifts = 0;

    for (uint64_t i = 0; i < 8; i++) {
        places[i] = 0x0706050403020100u + i * bits * 0x0101010101010101u;
        shifts |= i * bits << 8 * i;
    }
    const __m512i spread = _mm512_loadu_si512(places), select = _mm512_set1_epi64((int64_t)shifts);
    const __m512i mask = _mm512_set1_epi8((char)((1u << bits) - 1));
    for (size_t at = 0; at < count; at += VECTOR, from += (size_t)8 * bits) {
        __m512i packed = _mm512_maskz_loadu_epi8(
            _bzhi_u64(UINT64_MAX, (MIN(count - at, VECTOR) * bits + 7) / 8), from);
        __m512i each =
            _mm512_multishift_epi64_epi8(select, _mm512_permutexvar_epi8(spread, packed));

        _mm512_storeu_si512(to + at, look_up(table, _mm512_and_si512(each, mask)));
    }
}

CPU_AVX512 static int expand(uint8_t *to, struct unpacker *unpacker, const uint32_t *marks)
{
    const struct column *column = &unpacker->tag_column;
    size_t shape_count = unpacker->shapes.count;
    unsigned bits = column_bits(column->width);
    bool is_plain = shape_count > 1 && !unpacker->coding && !unpacker->has_repeats && bits &&
                    bits <= 8 && column->predictor == PREDICT_BASE && !column->has_varints;
    struct byte_table table =
        make_table(marks, shape_count, is_plain ? column->last : 0, is_plain ? column->shift : 0);
    int count = 0;

    if (is_plain)
        expand_column(to, unpacker->body + column->dense, unpacker->left, bits, &table);
    for (; !is_plain && (count = unpack_tags(unpacker)) > 0; to += count) {
        const uint64_t *restrict tags = unpacker->tags;

        for (int i = 0; i < count; i++)
            to[i] = (uint8_t)tags[i];
        for (size_t at = 0; at < (size_t)count; at += VECTOR)
            _mm512_storeu_si512(to + at, look_up(&table, _mm512_loadu_si512(to + at)));
    }
    return count;
}

/* Returns how many are left. It writes behind what it has read, so it can work in place. */
CPU_AVX512 static size_t strike_pairs(uint8_t *marks, size_t count)
{
    const __m512i one = _mm512_set1_epi8(1), none = _mm512_set1_epi8((char)BYTE_NONE);
    uint64_t carry = 0;
    size_t left = 0;

    _mm512_storeu_si512(marks + count, none);
    for (size_t at = 0; at < count; at += VECTOR) {
        __m512i own = _mm512_loadu_si512(marks + at), next = _mm512_loadu_si512(marks + at + 1);
        uint64_t begins = _mm512_mask_cmpeq_epi8_mask(_mm512_testn_epi8_mask(own, one),
                                                      _mm512_or_si512(own, one), next);
        uint64_t kept = _mm512_cmpneq_epi8_mask(own, none) & ~(begins | begins << 1 | carry);

        carry = begins >> 63;
        _mm512_storeu_si512(marks + left, _mm512_maskz_compress_epi8(kept, own));
        left += (size_t)__builtin_popcountll(kept);
    }
    return left;
}

static int count_by_vectors(struct span_order *order, struct unpacker *unpacker,
                            const uint32_t *marks)
{
    size_t count = unpacker->left, before;

    if (!vec_reserve(&order->marks, count + 2 * VECTOR))
        return -ENOMEM;
    int result = expand(order->marks.items, unpacker, marks);
    if (result)
        return result;
    /* A round costs about as much as counting a 32nd of its marks. */
    do
        count = strike_pairs(order->marks.items, before = count);
    while (count > VECTOR && before - count > before / 32);
    for (size_t i = 0; i < count; i++)
        count_mark(order->names.items, order->marks.items[i]);
    return 0;
}
#endif

int span_order_read(struct span_order *order, struct unpacker *unpacker, const uint32_t *marks,
                    size_t name_count)
{
    if (!vec_reserve(&order->names, name_count + 1))
        return -ENOMEM;
    memset(order->names.items, 0, (name_count + 1) * sizeof *order->names.items);
    order->names.count = name_count;
#if CPU_X86_64
    if (name_count <= BYTE_NAMES && unpacker->shapes.count <= UINT8_MAX + 1 && cpu_has_avx512())
        return count_by_vectors(order, unpacker, marks);
#endif
    return count_all(order->names.items, unpacker, marks, name_count);
}
