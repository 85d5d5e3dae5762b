/* Reads the chunks that describe modules, mounts and stored symbols. */
#include "format/meta.h"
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

static const char *copy_item(struct process *process, const struct meta_item *item)
{
    return trace_set_copy_text(process->input, item->data, MIN(item->size, MAX_NAME_BYTES));
}

static const char *copy_as_hex(struct process *process, const struct meta_item *item)
{
    size_t size = MIN(item->size, 64);
    char *text = trace_set_alloc(process->input, 2 * size + 1);

    for (size_t i = 0; text && i < 2 * size; i++)
        text[i] = "0123456789abcdef"[item->data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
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

static bool take_text(const char **to, const char *text)
{
    if (text)
        *to = text;
    return text;
}

static bool load_item(struct process *process, struct module *module, const struct meta_item *item)
{
    if (item->tag == MODULE_PATH)
        return take_text(&module->path, copy_item(process, item));
    if (item->tag == MODULE_LOADED_AS)
        return take_text(&module->loaded_as, copy_item(process, item));
    if (item->tag == MODULE_BUILD_ID)
        return take_text(&module->build_id, copy_as_hex(process, item));
    if (item->tag == MODULE_SEGMENT)
        return add_segment(process, module, item);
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
    const char *line;
    bool has_memory = true;

    for (const uint8_t *at = payload; has_memory && meta_next(&at, payload + size, &item);)
        if (item.tag == MODULE_MOUNT)
            has_memory = (line = copy_item(process, &item)) && vec_push(&process->mounts, line);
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

    for (const uint8_t *at = payload; has_memory && meta_next(&at, payload + size, &item);)
        if (item.tag == SYMBOL_SITE) {
            has_memory = keep_place(process, site, &head, items);
            site = (uint32_t)item.number;
            head = (struct place){0};
        } else if (item.tag == SYMBOL_FUNCTION && head.count < PLACE_MAX_ITEMS) {
            items[head.count] = (struct place_item){"", "", 0};
            has_memory = take_text(&items[head.count++].function, copy_item(process, &item));
        } else if (item.tag == SYMBOL_FILE && head.count) {
            has_memory = take_text(&items[head.count - 1].file, copy_item(process, &item));
        } else if (item.tag == SYMBOL_LINE && head.count) {
            items[head.count - 1].line = (uint32_t)item.number;
        } else if (item.tag == SYMBOL_LINKAGE_NAME) {
            has_memory = take_text(&head.linkage_names, copy_item(process, &item));
        } else if (item.tag == SYMBOL_CALLEE) {
            has_memory = take_text(&head.callee, copy_item(process, &item));
        }
    return has_memory && keep_place(process, site, &head, items);
}
