/* Goes through the rows of one function, and through the instructions of those that match. */
#include "config.h"

#include "analysis/symbols/fortran_calls.h"

#include "analysis/common/arrays.h"

#define ROW_BYTES_MAX (1 << 20)

struct row {
    Dwarf_Addr address;
    const char *file;
    int line, column;
    unsigned discriminator;
    bool is_end;
};

bool fortran_is_allocator(const char *callee)
{
    return callee && (!strcmp(callee, "malloc") || !strcmp(callee, "calloc"));
}

static struct row read_row(Dwarf_Line *line)
{
    struct row row = {.file = dwarf_linesrc(line, NULL, NULL)};

    dwarf_lineaddr(line, &row.address);
    dwarf_lineno(line, &row.line);
    dwarf_linecol(line, &row.column);
    dwarf_linediscriminator(line, &row.discriminator);
    dwarf_lineendsequence(line, &row.is_end);
    return row;
}

/* The last one that starts at or before the address, or else the first. */
static size_t find_row(Dwarf_Lines *lines, size_t count, Dwarf_Addr address)
{
    size_t low = 0;

    for (; count > 1; count -= count / 2)
        if (read_row(dwarf_onesrcline(lines, low + count / 2)).address <= address)
            low += count / 2;
    return low;
}

static bool fits(const struct row *row, const struct fortran_source *source, bool has_exact_columns)
{
    uint32_t width =
        (size_t)row->line - 1 < source->widths.count ? source->widths.items[row->line - 1] : 0;

    return !row->line || (width && (!has_exact_columns || (uint32_t)row->column <= width));
}

/* A call's bytes must lead to the allocator's entry, so no other instruction passes for one. */
static bool add_calls(struct object *object, const struct row *row, Dwarf_Addr start,
                      Dwarf_Addr end, fortran_calls_t *calls)
{
    if (end > start && end - start > ROW_BYTES_MAX)
        return false;
    for (Dwarf_Addr at = start; at < end; at++)
        if (fortran_is_allocator(object_callee(object, at + 1)) &&
            !vec_push(calls, ((struct fortran_call){at + 1, row->discriminator})))
            return false;
    return true;
}

static int compare_calls(const void *a, const void *b)
{
    return COMPARE(((const struct fortran_call *)a)->return_address,
                   ((const struct fortran_call *)b)->return_address);
}

bool fortran_calls_find(struct object *object, struct lookup *found,
                        const struct fortran_source *source, bool has_exact_columns,
                        fortran_calls_t *calls)
{
    const struct row own = read_row(found->row);
    Dwarf_Addr base, start, end;
    Dwarf_Lines *lines;
    size_t count;

    if (!own.file || dwarf_getsrclines(&found->unit, &lines, &count) || !count)
        return false;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&found->function, at, &base, &start, &end)) > 0;) {
        size_t i = find_row(lines, count, start);

        for (struct row row = read_row(dwarf_onesrcline(lines, i)), next;
             ++i < count && row.address < end; row = next) {
            next = read_row(dwarf_onesrcline(lines, i));
            if (row.is_end || !row.file ||
                (row.file != own.file && strcmp(row.file, own.file) != 0))
                continue;
            if (!fits(&row, source, has_exact_columns) ||
                (row.line == own.line && row.column == own.column &&
                 !add_calls(object, &row, MAX(row.address, start), MIN(next.address, end), calls)))
                return false;
        }
    }
    vec_sort(calls, compare_calls);
    return true;
}
