/* CRC-32C by the processor's instruction, or by tables. */
#include "format/crc32c.h"

#include <stdatomic.h>

#include "base/bytes.h"
#include "base/cpu.h"

#define POLYNOMIAL 0x82f63b78u

static uint32_t shift_bits(uint32_t crc, unsigned bits)
{
    while (bits--)
        crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
    return crc;
}

static uint32_t tables[8][256];

/* Never waits: a caller that finds the tables half built does without them. */
static bool tables_ready(void)
{
    enum { EMPTY, BUILDING, READY };
    static atomic_int state;
    int seen = EMPTY;

    if (atomic_load(&state) == READY)
        return true;
    if (!atomic_compare_exchange_strong(&state, &seen, BUILDING))
        return false;
    for (unsigned distance = 0; distance < 8; distance++)
        for (unsigned byte = 0; byte < 256; byte++)
            tables[distance][byte] = shift_bits(distance ? tables[distance - 1][byte] : byte, 8);
    atomic_store(&state, READY);
    return true;
}

static uint32_t update_portable(uint32_t crc, const uint8_t *at, size_t size)
{
    if (tables_ready())
        for (; size >= 8; at += 8, size -= 8) {
            uint64_t word = load64(at) ^ crc;

            crc = 0;
#pragma GCC unroll 8
            for (unsigned i = 0; i < 8; i++)
                crc ^= tables[7 - i][word >> 8 * i & 0xff];
        }
    while (size--)
        crc = shift_bits(crc ^ *at++, 8);
    return crc;
}

#if CPU_X86_64
#include <immintrin.h>

#define STRIPE ((size_t)256)
/* x^(8 * STRIPE - 33) modulo the polynomial, bit-reversed. */
#define STRIPE_FACTOR 0xb9e02b86

/* Gives what `crc` becomes after STRIPE zero bytes. */
CPU_TUNED static uint64_t skip_stripe(uint64_t crc)
{
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)crc),
                                           _mm_cvtsi64_si128(STRIPE_FACTOR), 0);

    return _mm_crc32_u64(0, (uint64_t)_mm_cvtsi128_si64(product));
}

CPU_TUNED static uint32_t update_tuned(uint64_t crc, const uint8_t *at, size_t size)
{
    /* The instruction takes three cycles, so three stripes at once keep it busy. */
    for (; size >= 3 * STRIPE; at += 3 * STRIPE, size -= 3 * STRIPE) {
        uint64_t second = 0, third = 0;

#pragma GCC unroll 4
        for (size_t i = 0; i < STRIPE; i += 8) {
            crc = _mm_crc32_u64(crc, load64(at + i));
            second = _mm_crc32_u64(second, load64(at + STRIPE + i));
            third = _mm_crc32_u64(third, load64(at + 2 * STRIPE + i));
        }
        crc = skip_stripe(skip_stripe(crc) ^ second) ^ third;
    }
    for (; size >= 8; at += 8, size -= 8)
        crc = _mm_crc32_u64(crc, load64(at));
    while (size--)
        crc = _mm_crc32_u8((uint32_t)crc, *at++);
    return (uint32_t)crc;
}

/* x^(8 * STRIPE + 31), likewise. */
#define EARLIER_WORD_FACTOR 0xdcb17aa4

/* Multiplies each 16 bytes onto those a stripe later, which leaves the checksum as it is, until one
 * stripe stands for all. Takes at least one. */
CPU_AVX512 static uint32_t update_avx512(uint32_t crc, const uint8_t *at, size_t size)
{
    const __m512i factors =
        _mm512_broadcast_i32x4(_mm_set_epi64x(STRIPE_FACTOR, EARLIER_WORD_FACTOR));
    __m512i stripe[STRIPE / 64];

    memcpy(stripe, at, STRIPE);
    stripe[0] ^= _mm512_maskz_set1_epi32(1, (int)crc);
    for (at += STRIPE, size -= STRIPE; size >= STRIPE; at += STRIPE, size -= STRIPE)
#pragma GCC unroll 4
        for (size_t i = 0; i < STRIPE / 64; i++)
            stripe[i] = _mm512_clmulepi64_epi128(stripe[i], factors, 0) ^
                        _mm512_clmulepi64_epi128(stripe[i], factors, 0x11) ^
                        _mm512_loadu_si512(at + 64 * i);
    return update_tuned(update_tuned(0, (const uint8_t *)stripe, STRIPE), at, size);
}
#elif CPU_AARCH64
/* In assembly, since compilers disagree on how one function asks for the extension. */
static uint32_t update_tuned(uint32_t crc, const uint8_t *at, size_t size)
{
#pragma GCC unroll 4
    for (; size >= 8; at += 8, size -= 8)
        __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(crc) : "r"(load64(at)));
    for (; size; at++, size--)
        __asm__(".arch_extension crc\n\tcrc32cb %w0, %w0, %w1" : "+r"(crc) : "r"((uint32_t)*at));
    return crc;
}
#endif

uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
#if CPU_X86_64
    if (size >= 4 * STRIPE && cpu_has_avx512())
        return ~update_avx512(~crc, data, size);
#endif
#if CPU_X86_64 || CPU_AARCH64
    if (cpu_is_tuned())
        return ~update_tuned(~crc, data, size);
#endif
    return ~update_portable(~crc, data, size);
}
