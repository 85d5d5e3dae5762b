/* Keeps for each definition where its fields go. */
#include "config.h"

#include "analysis/spans/traced_calls.h"

static struct field_map *map_fields(struct call_decoder *decoder,
                                    const struct definition *definition)
{
    struct field_map *map = table_add(&decoder->field_maps, (uintptr_t)definition, sizeof *map);

    if (map)
        map->definition = definition;
    for (unsigned field = 0; map && field < decoder->field_count; field++)
        for (uint32_t i = 0; i < definition->field_count; i++) {
            litl_field_type_t type = definition->fields[i].type;

            if (type != LITL_FIELD_DOUBLE &&
                (type == LITL_FIELD_STRING) == (decoder->text_fields >> field & 1) &&
                !strcmp(definition->fields[i].name, decoder->field_name(field))) {
                map->known |= 1u << field;
                map->moves[map->count++] = (struct field_move){(uint8_t)i, (uint8_t)field};
                break;
            }
        }
    return map;
}

const struct field_map *call_decoder_find(struct call_decoder *decoder,
                                          const struct definition *definition)
{
    const struct field_map *map = table_get(&decoder->field_maps, (uintptr_t)definition);

    return *call_decoder_slot(decoder, definition) = map ? map : map_fields(decoder, definition);
}

void call_decoder_free(struct call_decoder *decoder)
{
    table_free(&decoder->field_maps, free);
}
