/* Comma-separated values, quoted as RFC 4180 says. Cells that do not apply are empty. */
#include "output/print/print.h"
#include "output/print/rows.h"
#include "output/print/stack.h"

static void put_cell(struct out *out, const char *text, size_t size)
{
    bool needs_quotes = false;

    for (size_t i = 0; i < size; i++)
        needs_quotes |= text[i] == ',' || text[i] == '"' || text[i] == ';';
    if (needs_quotes)
        out_char(out, '"');
    /* A spreadsheet would run a cell that starts like a formula. */
    size_t first = 0;
    while (first < size && text[first] == ' ')
        first++;
    if (first < size && strchr("=+-@'", text[first]))
        out_char(out, '\'');
    for (const char *quote; size && (quote = memchr(text, '"', size)); text = quote + 1) {
        out_bytes(out, text, (size_t)(quote + 1 - text));
        out_char(out, '"');
        size -= (size_t)(quote + 1 - text);
    }
    out_bytes(out, text, size);
    if (needs_quotes)
        out_char(out, '"');
}

static void put_if_known(struct out *out, int64_t number)
{
    if (number >= 0)
        out_int(out, number);
    out_char(out, ',');
}

static void put_thread(struct out *out, const litl_thread_info_t *thread, const void *context)
{
    (void)context;
    out_char(out, ',');
    put_if_known(out, thread->process->rank);
    put_if_known(out, thread->process->pid);
    out_uint(out, thread->tid);
    out_char(out, ',');
}

static void put_row(struct out *out, const litl_event_t *event, const struct thread_text *thread,
                    struct out *cell)
{
    out_int(out, event->time);
    row_put_thread(out, thread);
    out_text(out, describe_kind(event->kind));
    out_char(out, ',');
    put_if_known(out, event_had_code(event) ? (int64_t)event->code : -1);

    cell->at = cell->start;
    describe_text(cell, event->name, strlen(event->name), false);
    put_cell(out, cell->start, (size_t)(cell->at - cell->start));
    out_char(out, ',');
    if (event_has_address(event))
        out_hex(out, event->address);
    out_char(out, ',');
    if (event_has_size(event))
        out_uint(out, event->size);
    out_char(out, ',');
    if (event->kind == LITL_KIND_REALLOC)
        out_hex(out, event->old_address);
    out_char(out, ',');

    cell->at = cell->start;
    describe_details(cell, event, false);
    if (cell->at > cell->start)
        put_cell(out, cell->start + 1, (size_t)(cell->at - cell->start) - 1);
    out_char(out, ',');
    if (event->usable_size)
        out_uint(out, event->usable_size);
    out_char(out, ',');
    if (event->size && event_weight(event) != 1)
        describe_double(out, event_weight(event));
    out_char(out, ',');

    cell->at = cell->start;
    stack_describe(cell, event, " < ", "");
    if (cell->at > cell->start)
        put_cell(out, cell->start + 3, (size_t)(cell->at - cell->start) - 3);
    out_char(out, '\n');
}

static void put_block(const struct row_block *block, const void *context)
{
    (void)context;
    for (size_t i = 0; i < block->count; i++) {
        litl_event_t event;

        event_copy_open(block->copies[i], &event);
        put_row(block->out, &event, row_block_thread(block, i), block->scratch);
    }
}

bool print_more_csv(struct trace_set *input, struct filter *filter, struct out *out,
                    struct print_layout *layout)
{
    if (!layout->has_header)
        out_text(out,
                 "time_ns,rank,pid,tid,kind,code,name,address,size,old_address,fields,usable_size,"
                 "weight,stack\n");
    layout->has_header = true;
    return print_rows(input, filter, out, &(struct row_format){put_block, put_thread, NULL, false});
}

bool print_csv(struct trace_set *input, struct filter *filter, struct out *out)
{
    return print_more_csv(input, filter, out, &(struct print_layout){0});
}
