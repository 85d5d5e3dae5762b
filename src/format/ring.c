/* Encodes and decodes the state of a ring file, and finds positions in it. */
#include "format/ring.h"

#include "base/bytes.h"
#include "format/crc32c.h"

#define CHECKED_SIZE (RING_STATE_SIZE - 4)

void ring_state_encode(uint8_t bytes[RING_STATES_SIZE], const struct ring_state *state)
{
    const uint64_t words[] = {state->size, state->base,   state->previous_lap,
                              state->lap,  state->oldest, state->end};

    memset(bytes, 0, RING_STATE_SIZE);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        store64(bytes + 8 * i, words[i]);
    store32(bytes + CHECKED_SIZE, crc32c(0, bytes, CHECKED_SIZE));
    memcpy(bytes + RING_STATE_SIZE, bytes, RING_STATE_SIZE);
}

static bool decode_copy(const uint8_t *bytes, struct ring_state *state)
{
    *state = (struct ring_state){load64(bytes),      load64(bytes + 8),  load64(bytes + 16),
                                 load64(bytes + 24), load64(bytes + 32), load64(bytes + 40)};
    return load32(bytes + CHECKED_SIZE) == crc32c(0, bytes, CHECKED_SIZE) &&
           RING_START <= state->base && state->base <= state->previous_lap &&
           state->previous_lap <= MIN(state->lap, state->oldest) && state->oldest <= state->end &&
           MAX(state->lap, state->end) < INT64_MAX / 2;
}

bool ring_state_decode(const uint8_t bytes[RING_STATES_SIZE], struct ring_state *state)
{
    return decode_copy(bytes, state) || decode_copy(bytes + RING_STATE_SIZE, state);
}

uint64_t ring_locate(const struct ring_state *state, uint64_t position, size_t *size)
{
    if (position >= state->lap)
        return state->base + position - state->lap;
    if (position < state->base) {
        *size = (size_t)MIN(*size, state->base - position);
        return position;
    }
    *size = (size_t)MIN(*size, state->lap - position);
    return state->base + position - state->previous_lap;
}
