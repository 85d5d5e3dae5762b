/* Names each site once. */
#include "config.h"

#include "output/export/source_lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"
#include "format/record.h"
#include "output/export/parts.h"
#include "read/python_sites.h"

const struct place *source_lines_place(struct export *export, struct site *site,
                                       union place_room *room)
{
    const struct trace_set *input = export->input;
    char name[320] = "unknown";

    parts_lock(export);
    const struct place *place =
        site && input->name_site ? input->name_site(input->namer, site) : NULL;
    parts_unlock(export);
    if (place && place->count && *place->items->function)
        return place;
    if (site)
        snprintf(name, sizeof name, "%.255s+0x%" PRIx64,
                 site->module ? path_base(site->module->path) : "", site->offset);
    room->place = (struct place){.count = 1};
    room->place.items[0] = (struct place_item){items_label(&export->items, name)->text, .file = ""};
    return &room->place;
}

const struct place *source_lines_titled(struct export *export, struct site *site,
                                        union place_room *room)
{
    char title[2 * SITE_TEXT_MAX + 4];

    if (!site_is_python(site))
        return source_lines_place(export, site, room);
    struct place_item item = site->place->items[0];
    python_write_title(title, sizeof title, item.function, item.file);
    item.function = items_label(&export->items, title)->text;
    room->place = (struct place){.count = 1};
    room->place.items[0] = item;
    return &room->place;
}

static const char *text_of(struct source_lines *lines, struct site *site)
{
    const char *text = table_get(&lines->texts, (uintptr_t)site);
    union place_room room;
    char whole[800];

    if (text)
        return text;
    const struct place_item *at = source_lines_place(lines->export, site, &room)->items;
    snprintf(whole, sizeof whole, "%.500s (%.255s:%" PRIu32 ")", at->function, path_base(at->file),
             at->line);
    text = items_label(&lines->export->items, *at->file ? whole : at->function)->text;
    out_check(&lines->export->out, table_put(&lines->texts, (uintptr_t)site, (void *)text));
    return text;
}

const struct frame *source_lines_frame(struct export *export, const litl_event_t *event)
{
    struct process *process = ((const struct thread *)event->thread)->process;

    if (event->stack && unlikely(!stacks_are_loaded(process))) {
        parts_lock(export);
        stacks_load(process);
        parts_unlock(export);
    }
    return stacks_of(event);
}

const struct frame *source_lines_site(struct export *export, const litl_event_t *event)
{
    struct stack_walk walk = {.frame = source_lines_frame(export, event)};

    if (walk.frame && frame_caller(walk.frame) && export->input->has_python) {
        parts_lock(export);
        python_skip_to_source(&walk);
        parts_unlock(export);
    }
    return walk.frame;
}

struct item source_lines_add(struct source_lines *lines, const litl_event_t *event,
                             struct item item)
{
    const struct frame *frame = source_lines_site(lines->export, event);
    litl_field_t *fields = table_get(&lines->fields, (uintptr_t)event->fields);
    uint32_t count = event->field_count;

    if (!frame || !frame->site)
        return item;
    lines->export->omitted[OMITTED_CALLERS] += frame_caller(frame) != NULL;
    if (!fields) {
        fields = table_add(&lines->fields, (uintptr_t)event->fields, (count + 1) * sizeof *fields);
        if (!out_check(&lines->export->out, fields))
            return item;
        memcpy(fields, event->fields, count * sizeof *fields);
        fields[count] = (litl_field_t){"location", LITL_FIELD_STRING};
    }
    for (uint32_t i = 0; i < count; i++)
        lines->values[i] = event->values[i];
    lines->values[count].s = text_of(lines, frame->site);
    item.class = items_class(&lines->export->items, event, fields, count + 1, event->data_size);
    item.values = lines->values;
    return item;
}

void source_lines_free(struct source_lines *lines)
{
    table_free(&lines->texts, NULL);
    table_free(&lines->fields, free);
}
