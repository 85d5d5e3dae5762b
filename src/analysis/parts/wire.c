/* Writes numbers as varints, and texts and places by their numbers in a growing dictionary. */
#include "config.h"

#include "analysis/parts/wire.h"

#include "read/trace_set.h"

/* Higher ones are those of the dictionary. */
enum { ENTRY_NULL, ENTRY_NEW, ENTRY_FIRST };

static bool check(struct wire *wire, bool is_whole)
{
    wire->packet->has_failed |= !is_whole;
    return is_whole;
}

void wire_put(struct wire *wire, uint64_t number)
{
    uint8_t bytes[VARINT_MAX];

    packet_put(wire->packet, bytes, (size_t)(varint_put(bytes, number) - bytes));
}

uint64_t wire_take(struct wire *wire)
{
    struct packet *packet = wire->packet;
    size_t left = packet->bytes.count - packet->at;
    uint8_t last[VARINT_MAX] = {0};
    uint64_t number;

    if (!check(wire, left))
        return 0;
    const uint8_t *from = packet->bytes.items + packet->at;
    if (left < VARINT_MAX)
        from = memcpy(last, from, left);
    return check(wire, packet_view(packet, (size_t)(varint_get(from, &number) - from))) ? number
                                                                                        : 0;
}

void wire_put_numbers(struct wire *wire, const void *numbers, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t number;

        memcpy(&number, (const char *)numbers + at, sizeof number);
        wire_put(wire, number);
    }
}

void wire_take_numbers(struct wire *wire, void *numbers, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy((char *)numbers + at, &(uint64_t){wire_take(wire)}, sizeof(uint64_t));
}

/* Gives whether it is new, so that its contents must follow. */
static bool put_entry(struct wire *wire, struct table *numbers, const void *entry, uint64_t key)
{
    uintptr_t number = entry ? (uintptr_t)table_get(numbers, key) : ENTRY_NULL;
    bool is_new = entry && !number;

    wire_put(wire, is_new ? ENTRY_NEW : number);
    return is_new &&
           check(wire, table_put(numbers, key, (void *)(uintptr_t)(ENTRY_FIRST + numbers->count)));
}

void wire_put_text(struct wire *wire, const char *text)
{
    if (!put_entry(wire, &wire->numbers[0], text, text ? hash_string(1, text) : 0))
        return;
    wire_put(wire, strlen(text));
    packet_put(wire->packet, text, strlen(text));
}

const char *wire_take_text(struct wire *wire)
{
    uint64_t number = wire_take(wire);

    if (number == ENTRY_NULL)
        return wire_is_whole(wire) ? NULL : "";
    if (number >= ENTRY_FIRST)
        return check(wire, number - ENTRY_FIRST < wire->texts.count)
                   ? wire->texts.items[number - ENTRY_FIRST]
                   : "";
    size_t size = (size_t)wire_take(wire);
    const char *text = packet_view(wire->packet, size);
    text = text ? trace_set_intern(wire->set, text, size) : NULL;
    return check(wire, text && vec_push(&wire->texts, text)) ? text : "";
}

void wire_put_location(struct wire *wire, const struct location *location)
{
    if (!put_entry(wire, &wire->numbers[1], location, (uintptr_t)location))
        return;
    wire_put(wire, location->line);
    wire_put(wire, location->offset);
    wire_put(wire, location->is_python);
    wire_put_text(wire, location->function);
    wire_put_text(wire, location->file);
    wire_put_text(wire, location->module);
}

const struct location *wire_take_location(struct wire *wire, struct calls *calls)
{
    uint64_t number = wire_take(wire);
    struct location wanted = {0};

    if (number == ENTRY_NULL)
        return NULL;
    if (number >= ENTRY_FIRST)
        return check(wire, number - ENTRY_FIRST < wire->locations.count)
                   ? wire->locations.items[number - ENTRY_FIRST]
                   : NULL;
    wanted.line = (uint32_t)wire_take(wire);
    wanted.offset = wire_take(wire);
    wanted.is_python = wire_take(wire);
    wanted.function = wire_take_text(wire);
    wanted.file = wire_take_text(wire);
    wanted.module = wire_take_text(wire);
    const struct location *location = calls_intern(calls, wanted);
    check(wire, vec_push(&wire->locations, location));
    return location;
}

void wire_free(struct wire *wire)
{
    table_free(&wire->numbers[0], NULL);
    table_free(&wire->numbers[1], NULL);
    free(wire->texts.items);
    free(wire->locations.items);
}

bool wire_exchange(struct workers *workers, bool has_memory)
{
    return !workers_exchange(workers, has_memory ? 0 : report_no_memory(workers->report));
}

bool wire_broadcast(struct workers *workers, void *data, size_t size, bool has_memory)
{
    for (unsigned i = 0; !workers->index && i < workers->count; i++)
        packet_put(&workers->to[i], data, size);
    return wire_exchange(workers, has_memory) && packet_take(workers->from, data, size);
}
