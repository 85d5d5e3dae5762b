/* A table of names to start from, with a row for each code of a trace. */
#include "config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "output/print/print.h"
#include "output/print/totals.h"

struct code_usage {
    uint32_t code;
    litl_kind_t kind;
    size_t least; /* of its parameters or bytes */
};

static bool note_code(struct table *codes, struct code_usage usage)
{
    struct code_usage *seen = table_get(codes, usage.code);

    if (seen)
        seen->least = usage.kind == seen->kind ? MIN(seen->least, usage.least) : 0;
    else if ((seen = table_add(codes, usage.code, sizeof *seen)))
        *seen = usage;
    return seen;
}

static bool note_codes(void *codes, struct selection *selection)
{
    for (const litl_event_t *event; (event = selection_next(selection));)
        if (event_has_code(event) &&
            !note_code(codes, (struct code_usage){event->code, event->kind,
                                                  event->field_count + event->data_size}))
            return false;
    return true;
}

static bool add_codes(void *codes, const void *part)
{
    const struct table *more = part;

    for (size_t i = 0; i < more->capacity; i++)
        if (more->slots[i].value && !note_code(codes, *(struct code_usage *)more->slots[i].value))
            return false;
    return true;
}

static void free_codes(void *codes)
{
    table_free(codes, free);
}

static int compare_codes(const void *a, const void *b)
{
    return COMPARE(((const struct table_slot *)a)->key, ((const struct table_slot *)b)->key);
}

/* Packed bytes have no boundaries, so these are only the widest numbers that fill them. */
static void put_guessed_fields(struct out *out, const struct code_usage *seen)
{
    size_t left = seen->kind == LITL_KIND_REGULAR ? 8 * seen->least : seen->least;

    if (seen->kind == LITL_KIND_RAW && seen->least) {
        out_text(out, "text:string");
        return;
    }
    for (unsigned number = 1, size = 8; left && number <= LITL_MAX_FIELDS; number++, left -= size) {
        while (size > left)
            size /= 2;
        out_format(out, "%sp%u:uint%u", number > 1 ? " " : "", number, 8 * size);
    }
}

bool print_names_template(struct trace_set *input, struct filter *filter, struct out *out)
{
    struct table codes = {0};
    bool is_done = totals_count(
        input, filter, &(struct totals){sizeof codes, &codes, note_codes, add_codes, free_codes});

    if (codes.count)
        qsort(codes.slots, codes.capacity, sizeof *codes.slots, compare_codes);
    else
        report_note(&input->report, "the trace has no events with numeric codes");
    out_text(out, "code,name,kind,fields\n");
    for (size_t i = 0; i < codes.capacity; i++) {
        const struct code_usage *seen = codes.slots[i].value;

        if (!seen)
            continue;
        out_format(out, "0x%" PRIx32 ",code_0x%" PRIx32 ",event,", seen->code, seen->code);
        put_guessed_fields(out, seen);
        out_char(out, '\n');
    }
    free_codes(&codes);
    return is_done;
}
