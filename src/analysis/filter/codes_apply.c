/* Reads a coded event's parameters or bytes as the fields that the table gives it. */
#include "config.h"

#include <inttypes.h>

#include "analysis/filter/codes.h"
#include "read/event_text.h"
#include "read/legacy.h"

static litl_value_t value_from(uint64_t bits, litl_field_type_t type, unsigned size)
{
    litl_value_t value = {.u = bits & low_bytes_mask(size)};
    uint32_t narrow = (uint32_t)bits;
    float single;

    if (type == LITL_FIELD_INT && value.u >> (8 * size - 1))
        value.u |= ~low_bytes_mask(size);
    if (type == LITL_FIELD_DOUBLE && size == sizeof single) {
        memcpy(&single, &narrow, sizeof single);
        value.d = single;
    }
    return value;
}

static unsigned size_of(const struct code_name *entry, uint32_t field,
                        const struct process *process)
{
    return entry->sizes[field] != FIELD_IS_WORD ? entry->sizes[field]
           : process->word_size == 4            ? 4
                                                : 8;
}

/* Both give how many of the table's fields the event has. A parameter cannot be a string. */
static uint32_t take_parameters(struct codes *codes, const struct code_name *entry,
                                const struct process *process, const litl_event_t *event)
{
    uint32_t count = 0;

    memcpy(codes->values, event->values, event->field_count * sizeof *event->values);
    for (; count < MIN(entry->field_count, event->field_count); count++) {
        if (entry->fields[count].type == LITL_FIELD_STRING)
            break;
        codes->values[count] = value_from(event->values[count].u, entry->fields[count].type,
                                          size_of(entry, count, process));
    }
    codes->event.field_count = count == entry->field_count && entry->kind != LITL_KIND_COUNTER
                                   ? event->field_count
                                   : count;
    return count;
}

static uint32_t take_bytes(struct codes *codes, const struct code_name *entry,
                           const struct process *process, const litl_event_t *event)
{
    const uint8_t *at = event->data;
    size_t left = event->kind == LITL_KIND_RAW ? event_text_size(event) : event->data_size;
    uint32_t count = 0;

    if (!vec_reserve(&codes->strings, left + LITL_MAX_FIELDS))
        return 0;
    for (char *text = codes->strings.items; count < entry->field_count; count++) {
        size_t size = size_of(entry, count, process);

        if (entry->fields[count].type == LITL_FIELD_STRING) {
            size = strnlen((const char *)at, left);
            codes->values[count].s = memcpy(text, at, size);
            text[size++] = '\0';
            text += size;
            size = MIN(size, left);
        } else if (size <= left) {
            codes->values[count] =
                value_from(legacy_number(at, (unsigned)size, process->is_big_endian),
                           entry->fields[count].type, (unsigned)size);
        } else {
            break;
        }
        at += size;
        left -= size;
    }
    codes->event.field_count = count;
    codes->event.data = left ? at : NULL;
    codes->event.data_size = left;
    return count;
}

static void note_misfit(const struct codes *codes, struct code_misfit misfit, struct report *report)
{
    if (misfit.entry->has_misfit)
        return;
    misfit.entry->has_misfit = true;
    report_note(report, "%s:%zu: the fields do not fit an event 0x%" PRIx32 " of %zu %s; %s",
                codes->path, misfit.entry->line, misfit.code, misfit.size,
                misfit.is_regular ? "parameters" : "bytes",
                misfit.stays          ? "such events stay as they are"
                : misfit.lacks_fields ? "it has those that do"
                                      : "the rest is in its data");
}

void codes_note_misfits(const struct codes *borrowed, struct report *report)
{
    VEC_FOR_EACH (misfit, &borrowed->misfits)
        note_misfit(borrowed, misfit, report);
}

static void keep_misfit(struct codes *codes, struct code_misfit misfit)
{
    VEC_FOR_EACH (known, &codes->misfits)
        if (known.entry == misfit.entry)
            return;
    (void)vec_push(&codes->misfits, misfit);
}

const litl_event_t *codes_apply(struct codes *codes, const litl_event_t *event)
{
    struct code_name *entry = event_has_code(event) ? table_get(&codes->names, event->code) : NULL;

    if (!entry || event_is_unfilled(event))
        return event;
    const struct process *process = ((const struct thread *)event->thread)->process;
    bool is_regular = event->kind == LITL_KIND_REGULAR;
    codes->event = (litl_event_t){event->time,
                                  event->thread,
                                  entry->kind,
                                  event->flags | EVENT_WAS_CODED,
                                  entry->name,
                                  event->code,
                                  .fields = entry->fields,
                                  .values = codes->values};
    uint32_t count = (is_regular ? take_parameters : take_bytes)(codes, entry, process, event);
    bool drops_values = is_regular && codes->event.field_count < event->field_count;
    bool stays = drops_values || (entry->kind == LITL_KIND_COUNTER && !count);

    if (count < entry->field_count || codes->event.data_size || drops_values) {
        struct code_misfit misfit = {
            entry,      event->code, is_regular ? event->field_count : event->data_size,
            is_regular, stays,       count < entry->field_count};

        if (codes->is_borrowed)
            keep_misfit(codes, misfit);
        else
            note_misfit(codes, misfit, &process->input->report);
    }
    return stays ? event : &codes->event;
}
