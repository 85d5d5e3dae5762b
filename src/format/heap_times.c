/* Many clocks advance in steps of several nanoseconds: counters on ARM and POWER tick slowly, and
 * AMD's leap by some tens of ticks. Counting such steps keeps each time exactly, in fewer bits. */
#include "format/heap_times.h"

#include "base/cpu.h"
#include "format/heap_model.h"

#define SAMPLED_STEPS 32
#define MAX_STEP 65535
#define ONE_NANOSECOND ((uint64_t)1 << SCALE_RATE_BITS)

/* Plain frees have a code of their own, which follows the other in the encoder. */
#define OF_FREE 64

/* The greatest common divisor of the first intervals. */
static uint64_t guess_step(const uint64_t *times, size_t count)
{
    uint64_t step = 0;

    for (size_t i = 1; i < MIN(count, SAMPLED_STEPS) && step != 1; i++)
        for (uint64_t other = times[i] - times[i - 1], rest; other; step = other, other = rest)
            rest = step % other;
    return step && step <= MAX_STEP ? step : 1;
}

/* Finds each time's number and symbol. False if any interval is too long, or is no multiple of the
 * step: multiplying by the inverse makes that too long as well. */
ALWAYS_INLINE bool count_steps_body(const struct heap_times *events, uint32_t *restrict counts,
                                    uint64_t step)
{
    const uint64_t *restrict times = events->times;
    const uint8_t *restrict codes = events->codes;
    uint64_t *restrict steps = events->steps;
    uint8_t *restrict symbols = events->symbols;
    unsigned shift = (unsigned)__builtin_ctzll(step);
    uint64_t odd = step >> shift, inverse = odd, last = times[0], too_long = 0;
    size_t count = events->count;

    for (int bits = 3; bits < 64; bits *= 2) /* Newton's method */
        inverse *= 2 - odd * inverse;
    memset(counts, 0, sizeof *counts * 2 * OF_FREE);
    for (size_t i = 0; i < count; i++)
        symbols[i] = codes[i] & PATTERN_MASK ? 63 : OF_FREE + 63;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t time = times[i], product = (time - last) * inverse;
        uint64_t number = (product >> shift | product << (-shift & 63)) + 1;
        size_t symbol = symbols[i] ^ (size_t)__builtin_clzll(number | 1);

        too_long |= number - 1;
        steps[i] = number;
        symbols[i] = (uint8_t)symbol;
        counts[symbol]++;
        last = time;
    }
    return !(too_long >> (TIME_SYMBOLS - 1));
}

CPU_DISPATCH(bool, count_steps, (const struct heap_times *events, uint32_t *counts, uint64_t step),
             (events, counts, step))

/* Null unless one piece holds both. */
static const struct scale_piece *piece_of(const struct scale *scale, uint64_t first, uint64_t last)
{
    for (size_t i = (size_t)scale->count; i-- > 0;)
        if (scale->pieces[i].tick <= last)
            return scale->pieces[i].tick <= first ? &scale->pieces[i] : NULL;
    return NULL;
}

uint8_t *heap_put_times(uint8_t *to, struct pack_job *job, const struct heap_times *events)
{
    const struct huffman_alphabet alphabet = heap_time_alphabet();
    uint64_t *times = events->times;
    size_t count = events->count;
    const struct scale_piece *piece =
        job->scale ? piece_of(job->scale, times[0], times[count - 1]) : NULL;
    uint64_t step = guess_step(times, count);
    struct span *span = &job->head.span;
    uint32_t counts[2 * OF_FREE];

    if (piece && piece->rate > ONE_NANOSECOND / step && count_steps(events, counts, step)) {
        span->earliest = scale_time(job->scale, times[0]);
        span->latest = scale_time(job->scale, times[count - 1]);
        to = varint_put(varint_put(to, piece->rate), (uint64_t)piece->time);
        to = varint_put(to, times[0] - piece->tick);
    } else {
        if (job->scale)
            scale_convert(job->scale, times, count);
        if (job->scale || !count_steps(events, counts, step))
            if (!count_steps(events, counts, step = 1))
                return NULL;
        span->earliest = (int64_t)times[0];
        span->latest = (int64_t)times[count - 1];
        to = varint_put(varint_put(to, 0), times[0]);
    }
    if (span->earliest > span->latest) /* they rose past the greatest time */
        return NULL;
    to = huffman_put_code(varint_put(to, step), events->encoder, 0, counts, &alphabet);
    to = huffman_put_code(to, events->encoder, OF_FREE, counts + OF_FREE, &alphabet);
    return huffman_put_stream(to, events->encoder, events->symbols, events->steps, count);
}
