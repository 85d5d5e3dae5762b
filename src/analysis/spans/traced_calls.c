/* Keeps for each definition where its fields go. */
#include "config.h"

#include "analysis/spans/traced_calls.h"

struct field_map {
    uint32_t known;
    uint8_t places[]; /* for each bit of `known`, from the lowest: the field's place in an event */
};

static struct field_map *map_fields(struct call_decoder *decoder,
                                    const struct definition *definition)
{
    struct field_map *map =
        table_add(&decoder->field_maps, (uintptr_t)definition, sizeof *map + CALL_FIELDS_MAX);

    for (unsigned field = 0, count = 0; map && field < decoder->field_count; field++)
        for (uint32_t i = 0; i < definition->field_count; i++) {
            litl_field_type_t type = definition->fields[i].type;

            if (type != LITL_FIELD_DOUBLE &&
                (type == LITL_FIELD_STRING) == (decoder->text_fields >> field & 1) &&
                !strcmp(definition->fields[i].name, decoder->field_name(field))) {
                map->known |= 1u << field;
                map->places[count++] = (uint8_t)i;
                break;
            }
        }
    return map;
}

struct traced_call *call_decode(struct call_decoder *decoder, call_stack_t *stack,
                                const litl_event_t *event)
{
    const struct definition *definition = module_definition(event);
    const struct field_map *map = table_get(&decoder->field_maps, (uintptr_t)definition);

    if ((!map && !(map = map_fields(decoder, definition))) || !vec_reserve(stack, stack->count + 1))
        return NULL;
    struct traced_call *call = stack->items + stack->count;
    if (event->kind == LITL_KIND_END && stack->count &&
        call[-1].definition->name == definition->name) {
        stack->count--;
        call--;
        call->known &= ~decoder->text_fields;
    } else {
        call->definition = definition;
        call->start = event->time;
        call->stack = event->stack;
        call->known = 0;
        call->own[0] = call->own[1] = 0;
        stack->count += call->has_begin = event->kind == LITL_KIND_BEGIN;
    }
    call->known |= map->known;
    const uint8_t *place = map->places;
    for (uint32_t rest = map->known; rest; rest &= rest - 1)
        call->values[__builtin_ctz(rest)] = event->values[*place++];
    return call;
}

void call_decoder_free(struct call_decoder *decoder)
{
    table_free(&decoder->field_maps, free);
}
