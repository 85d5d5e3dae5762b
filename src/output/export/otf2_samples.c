/* Source code locations, and stack samples as calling contexts. */
#include "config.h"

#include "output/export/otf2_calls.h"

#include "format/cpu_events.h"
#include "output/export/source_lines.h"

#ifdef HAVE_OTF2

struct otf2_context {
    const struct otf2_context *parent;
    OTF2_CallingContextRef reference;
    uint32_t depth;
};

static OTF2_SourceCodeLocationRef line_of(struct otf2 *otf2, const struct place_item *at)
{
    if (!*at->file)
        return OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    uint64_t key = otf2_key(OTF2_KEY_LINE, at->file, at->line);
    uintptr_t known = otf2_recall(otf2, key);
    if (!known) {
        struct otf2_globals *globals = otf2_globals(otf2);

        otf2_check(otf2, OTF2_GlobalDefWriter_WriteSourceCodeLocation(
                             globals->writer, globals->calls->line_count,
                             otf2_string(otf2, at->file), at->line));
        known = otf2_publish(otf2, key, ++globals->calls->line_count);
    }
    return (OTF2_SourceCodeLocationRef)(known - 1);
}

void otf2_add_source_line(struct otf2 *otf2, const litl_event_t *event)
{
    struct otf2_calls *calls = otf2->calls;
    const struct frame *frame = source_lines_site(otf2->export, event);
    union place_room room;

    if (!frame || !frame->site)
        return;
    otf2->export->omitted[OMITTED_CALLERS] += frame_caller(frame) != NULL;
    /* The reference plus 2, so 1 for the undefined one. */
    uintptr_t known = (uintptr_t)table_get(&calls->sites, (uintptr_t)frame->site);
    if (!known)
        known = export_remember(
            otf2->export, &calls->sites, (uintptr_t)frame->site,
            line_of(otf2, source_lines_place(otf2->export, frame->site, &room)->items) + 2);
    if (known == 1)
        return;
    if (!calls->line_attribute)
        calls->line_attribute =
            1 + otf2_attribute(otf2, items_label(&otf2->export->items, "SOURCE_CODE_LOCATION"),
                               OTF2_TYPE_SOURCE_CODE_LOCATION);
    otf2_check(otf2, OTF2_AttributeList_AddSourceCodeLocationRef(
                         otf2->attributes, calls->line_attribute - 1, (uint32_t)(known - 2)));
}

static OTF2_RegionRef function_region(struct otf2 *otf2, const struct place_item *at)
{
    struct label *name = items_label(&otf2->export->items, at->function);
    uint64_t key = otf2_key(OTF2_KEY_CALL, name->text, TRACER_CPU << 8 | 2);
    uintptr_t known = otf2_recall(otf2, key);

    if (!known)
        known = otf2_publish(otf2, key,
                             1 + otf2_define_region(otf2, name, OTF2_REGION_ROLE_FUNCTION,
                                                    OTF2_PARADIGM_SAMPLING,
                                                    otf2_string(otf2, at->file)));
    return (OTF2_RegionRef)(known - 1);
}

/* All processes share them. Null when out of memory. */
static const struct otf2_context *child_of(struct otf2 *otf2, const struct otf2_context *parent,
                                           const struct place_item *at)
{
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_RegionRef region = function_region(otf2, at);
    OTF2_SourceCodeLocationRef line = line_of(otf2, at);
    OTF2_CallingContextRef above = parent ? parent->reference : OTF2_UNDEFINED_CALLING_CONTEXT;
    struct otf2_context *child =
        otf2_entry(otf2, &globals->calls->contexts,
                   key_with(key_with(0, above), (uint64_t)region << 32 | line), sizeof *child);

    if (child && !child->depth) {
        *child = (struct otf2_context){parent, globals->calls->context_count++,
                                       parent ? parent->depth + 1 : 1};
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteCallingContext(globals->writer, child->reference,
                                                                  region, line, above));
    }
    return child;
}

static const struct otf2_context *context_of(struct otf2 *otf2, const struct frame *frame)
{
    struct table *frames = &otf2->calls->frames;
    const struct otf2_context *context = NULL;
    const struct frame *unknown[MAX_FRAMES];
    size_t count = 0;
    union place_room room;

    for (; frame && count < MAX_FRAMES && !(context = table_get(frames, (uintptr_t)frame));
         frame = frame_caller(frame))
        unknown[count++] = frame;
    while (count-- > 0) {
        const struct place *place = source_lines_titled(otf2->export, unknown[count]->site, &room);

        for (size_t i = place->count; i-- > 0;)
            if (!(context = child_of(otf2, context, &place->items[i])))
                return NULL;
        export_remember(otf2->export, frames, (uintptr_t)unknown[count], (uintptr_t)context);
    }
    return context;
}

/* 1, plus the frames that the earlier sample did not have. */
static uint32_t unwind_distance(const struct otf2_context *now, const struct otf2_context *before)
{
    uint32_t distance = 1;

    while (now && now != before)
        if (before && before->depth > now->depth) {
            before = before->parent;
        } else {
            now = now->parent;
            distance++;
        }
    return distance;
}

bool otf2_put_sample(const struct otf2_step *step)
{
    struct otf2 *otf2 = step->otf2;
    const litl_event_t *event = step->event;
    const struct otf2_context *context =
        event_definition(event)->operation == CPU_SAMPLE && event->kind == LITL_KIND_EVENT &&
                event->field_count
            ? context_of(otf2, source_lines_frame(otf2->export, event))
            : NULL;

    if (!context)
        return false;
    struct otf2_globals *globals = otf2_globals(otf2);
    /* The rate varies, so each sample has its own period as an attribute. */
    if (!globals->calls->has_generator)
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteInterruptGenerator(
                             globals->writer, 0, otf2_string(otf2, "thread CPU clock"),
                             OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -9,
                             event->values->u));
    globals->calls->has_generator = true;
    otf2_add_attributes(otf2, step->item);
    otf2_check(otf2, OTF2_EvtWriter_CallingContextSample(
                         step->track->own, otf2->attributes, step->time, context->reference,
                         unwind_distance(context, step->thread->sampled), 0));
    step->thread->sampled = context;
    return true;
}

#endif
