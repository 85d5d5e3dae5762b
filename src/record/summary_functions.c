/* Reads back the definitions of traced functions, which the recorder has only as chunks. */
#include "config.h"

#include "format/meta.h"
#include "record/summary_state.h"

static struct definition *take_item(struct summary *summary, struct definition *definition,
                                    const struct meta_item *item)
{
    struct pool *pool = &summary->threads_pool;

    if (item->tag == DEFINITION_ID && item->number > MAX_DEFINITIONS &&
        (definition =
             summary_add(summary, pool, &summary->functions, item->number, sizeof *definition)))
        definition->id = (litl_id_t)item->number;
    else if (item->tag == DEFINITION_ID || !definition)
        return NULL;
    if (item->tag == DEFINITION_KIND)
        definition->key.kind = (unsigned)item->number;
    else if (item->tag == DEFINITION_TRACER)
        definition->key.tracer = (uint8_t)item->number;
    else if (item->tag == DEFINITION_OPERATION)
        definition->key.operation = (uint8_t)item->number;
    char *name = item->tag == DEFINITION_NAME ? pool_take_zeroed(pool, item->size + 1) : NULL;
    if (name)
        definition->key.name = memcpy(name, item->data, item->size);
    else if (item->tag == DEFINITION_NAME)
        summary->has_failed = true;
    return definition;
}

const struct definition *summary_find_function(struct summary *summary, uint32_t id)
{
    const struct definition *found;

    lock_take(&summary->threads_lock);
    while (!(found = map_get(&summary->functions, id)) &&
           summary->definitions_seen < define_count()) {
        const struct definition *stored = define_get(++summary->definitions_seen);
        const uint8_t *at = stored->chunk + CHUNK_HEAD_SIZE;
        struct definition *definition = NULL;
        struct meta_item item;

        while (!stored->key.name && load16(stored->chunk + 4) == CHUNK_DEFINITIONS &&
               meta_next(&at, stored->chunk + chunk_total_size(stored->chunk), &item))
            definition = take_item(summary, definition, &item);
    }
    lock_release(&summary->threads_lock);
    return found;
}
