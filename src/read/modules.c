/* Reads the chunks that describe modules, mounts and stored symbols. */
#include "base/out.h"
#include "format/statics.h"
#include "format/symbol_texts.h"
#include "read/stacks.h"

#define MAX_SEGMENTS 32

static struct module *find_module(struct process *process, uint32_t id)
{
    struct module *module = table_get(&process->module_ids, id);

    if (module)
        return module;
    if (!(module = trace_set_alloc(process->input, sizeof *module)) ||
        !table_put(&process->module_ids, id, module) || !vec_push(&process->modules, module))
        return NULL;
    *module = (struct module){
        .id = id, .path = "", .loaded_as = "", .build_id = "", .unloaded = INT64_MAX};
    return module;
}

static bool take_as_hex(struct process *process, const struct meta_item *item, const char **text)
{
    size_t size = MIN(item->size, 64);
    char *digits = trace_set_alloc(process->input, 2 * size + 1);

    if (!digits)
        return false;
    put_hex_bytes(digits, item->data, size);
    *text = digits;
    return true;
}

static bool add_segment(struct process *process, struct module *module,
                        const struct meta_item *item)
{
    size_t count = module->segment_count;
    const uint8_t *at = item->data;
    uint64_t numbers[4] = {0};

    if (count == MAX_SEGMENTS)
        return true;
    if (count % 4 == 0) {
        struct segment *segments = trace_set_alloc(process->input, (count + 4) * sizeof *segments);

        if (!segments)
            return false;
        if (count)
            memcpy(segments, module->segments, count * sizeof *segments);
        module->segments = segments;
    }
    for (size_t i = 0; i < COUNT_OF(numbers) && at < item->data + item->size; i++)
        at = varint_get(at, &numbers[i]);
    module->segments[module->segment_count++] =
        (struct segment){numbers[0], numbers[1], numbers[2], numbers[3]};
    return true;
}

static bool load_item(struct process *process, struct module *module, const struct meta_item *item)
{
    if (item->tag == MODULE_PATH)
        return trace_set_take_text(process->input, item, &module->path);
    if (item->tag == MODULE_LOADED_AS)
        return trace_set_take_text(process->input, item, &module->loaded_as);
    if (item->tag == MODULE_BUILD_ID)
        return take_as_hex(process, item, &module->build_id);
    if (item->tag == MODULE_SEGMENT)
        return add_segment(process, module, item);
    if (item->tag == MODULE_STATICS) {
        module->statics = trace_set_intern(process->input, item->data, item->size);
        module->statics_size = module->statics ? item->size : 0;
        return module->statics;
    }
    if (item->tag == MODULE_BIAS)
        module->bias = item->number;
    else if (item->tag == MODULE_LOADED)
        module->loaded = (int64_t)item->number;
    else if (item->tag == MODULE_UNLOADED)
        module->unloaded = (int64_t)item->number;
    return true;
}

bool stacks_load_modules(struct process *process, const uint8_t *payload, size_t size)
{
    struct module *module = NULL;
    struct meta_item item;
    const char *line = NULL;
    bool has_memory = true;

    for (const uint8_t *at = payload; has_memory && meta_next(&at, payload + size, &item);)
        if (item.tag == MODULE_MOUNT)
            has_memory = trace_set_take_text(process->input, &item, &line) &&
                         vec_push(&process->mounts, line);
        else if (item.tag == MODULE_ID)
            has_memory = (module = find_module(process, (uint32_t)item.number)) != NULL;
        else if (module)
            has_memory = load_item(process, module, &item);
    return has_memory;
}

static bool keep_place(struct process *process, uint32_t site, const struct place *head,
                       const struct place_item *items)
{
    struct place *place =
        site ? trace_set_alloc(process->input, sizeof *place + head->count * sizeof *items) : NULL;

    if (!place)
        return !site;
    *place = *head;
    memcpy(place->items, items, head->count * sizeof *items);
    return table_put(&process->stored_places, site, place);
}

bool stacks_load_symbols(struct process *process, const uint8_t *payload, size_t size)
{
    struct place_item items[PLACE_MAX_ITEMS];
    struct meta_item item;
    struct place head = {0};
    uint32_t site = 0;
    bool has_memory = true;
    VEC(const char *) texts = {0};

    for (const uint8_t *at = payload; has_memory && meta_next(&at, payload + size, &item);) {
        const char *text = "";

        if (symbol_is_by_number(item.tag)) {
            item.tag -= SYMBOL_BY_NUMBER;
            if (item.number && item.number <= texts.count)
                text = texts.items[item.number - 1];
        } else if (item.tag == SYMBOL_TEXT || item.tag == SYMBOL_VARIABLE ||
                   symbol_is_by_number(item.tag + SYMBOL_BY_NUMBER)) {
            has_memory = trace_set_take_text(process->input, &item, &text);
        }
        if (item.tag == SYMBOL_TEXT) {
            has_memory = has_memory && vec_push(&texts, text);
        } else if (item.tag == SYMBOL_SITE) {
            has_memory = keep_place(process, site, &head, items);
            site = (uint32_t)item.number;
            head = (struct place){0};
        } else if (item.tag == SYMBOL_FUNCTION && head.count < PLACE_MAX_ITEMS) {
            items[head.count++] = (struct place_item){text, "", 0};
        } else if (item.tag == SYMBOL_FILE && head.count) {
            items[head.count - 1].file = text;
        } else if (item.tag == SYMBOL_LINE && head.count) {
            items[head.count - 1].line = (uint32_t)item.number;
        } else if (item.tag == SYMBOL_LINKAGE_NAME) {
            head.linkage_names = text;
        } else if (item.tag == SYMBOL_CALLEE) {
            head.callee = text;
        } else if (item.tag == SYMBOL_VARIABLE) {
            head.variable = text;
        }
    }
    free(texts.items);
    return has_memory && keep_place(process, site, &head, items);
}
