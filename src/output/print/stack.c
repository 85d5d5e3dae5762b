/* Expands frames into their inlined functions, and writes them as text. */
#include "output/print/stack.h"

#include "base/text.h"

void stack_name_sites(const litl_event_t *event)
{
    const struct trace_set *input = ((const struct thread *)event->thread)->process->input;
    const struct frame *frame = input->name_site ? stacks_of(event) : NULL;

    for (size_t depth = 0; frame && depth < MAX_FRAMES; depth++, frame = frame_caller(frame))
        if (frame->site && !frame->site->place)
            input->name_site(input->namer, frame->site);
}

bool stack_begin(struct stack_cursor *cursor, const litl_event_t *event)
{
    if (!event->stack)
        return false;
    const struct trace_set *input = ((const struct thread *)event->thread)->process->input;
    if (!input->name_site)
        return false;
    *cursor = (struct stack_cursor){.next = stacks_of(event), .is_cut = true};
    return true;
}

bool stack_next(struct stack_cursor *cursor)
{
    const struct frame *frame = cursor->frame = cursor->next;

    if (!frame || cursor->depth == MAX_FRAMES)
        return false;
    const struct place *place = frame->site ? frame->site->place : NULL;
    size_t count = place ? place->count : 0;
    cursor->item = count ? place->items[cursor->next_item] : (struct place_item){"", "", 0};
    if ((cursor->is_inlined = ++cursor->next_item < count))
        return true;
    cursor->next_item = 0;
    cursor->depth++;
    cursor->next = frame_caller(frame);
    cursor->is_cut = cursor->next || frame->public.is_cut;
    return true;
}

static void put_text(struct out *out, const char *text)
{
    describe_text(out, text, strlen(text), false);
}

void stack_describe(struct out *out, const litl_event_t *event, const char *before,
                    const char *after)
{
    struct stack_cursor cursor;

    if (!stack_begin(&cursor, event))
        return;
    while (stack_next(&cursor)) {
        const litl_frame_t *frame = &cursor.frame->public;

        out_text(out, before);
        put_text(out, *cursor.item.function ? cursor.item.function : "??");
        if (*cursor.item.file) {
            out_text(out, " at ");
            put_text(out, cursor.item.file);
            out_char(out, ':');
            out_uint(out, cursor.item.line);
        }
        bool is_python = site_is_python(cursor.frame->site);
        out_text(out, cursor.is_inlined ? " (inlined" : is_python ? " (Python" : " (");
        if (!cursor.is_inlined && !is_python) {
            put_text(out, frame->path);
            out_text(out, *frame->path ? "+" : "");
            out_hex(out, frame->offset);
        }
        out_char(out, ')');
        out_text(out, after);
    }
    if (cursor.is_cut)
        out_format(out, "%s... (stack cut here)%s", before, after);
}
