/* The form in which results go from one worker to another: numbers, texts and places in the source,
 * with no pointers. A text or a place is written out only the first time, so a wire must be read in
 * the order that it was written, though it may travel in several packets. */
#ifndef ANALYSIS_PARTS_WIRE_H
#define ANALYSIS_PARTS_WIRE_H

#include "analysis/sites/calls.h"
#include "base/workers.h"

/* Set `packet` in a zeroed one, and `set` to read. A lack of memory, or of bytes to read, sets the
 * packet's `has_failed`; numbers are then 0, and texts empty. */
struct wire {
    struct packet *packet;
    struct trace_set *set;   /* keeps the texts that are read */
    struct table numbers[2]; /* of the texts and the places that have been written */
    VEC(const char *) texts;
    VEC(const struct location *) locations;
};

void wire_put(struct wire *wire, uint64_t number);
uint64_t wire_take(struct wire *wire);

/* For a struct of nothing but 64-bit integers. */
void wire_put_numbers(struct wire *wire, const void *numbers, size_t size);
void wire_take_numbers(struct wire *wire, void *numbers, size_t size);

/* Equal texts are read as one pointer. Null stays null, here and for places. */
void wire_put_text(struct wire *wire, const char *text);
const char *wire_take_text(struct wire *wire);

void wire_put_location(struct wire *wire, const struct location *location);
const struct location *wire_take_location(struct wire *wire, struct calls *calls);

static inline bool wire_is_whole(const struct wire *wire)
{
    return !wire->packet->has_failed;
}

void wire_free(struct wire *wire);

/* Gives every worker the bytes that worker 0 has there. All call it. False if any has failed. */
bool wire_broadcast(struct workers *workers, void *data, size_t size, bool has_memory);

/* As workers_exchange. */
bool wire_exchange(struct workers *workers, bool has_memory);

#endif
