/* Decodes the tables of a summary's totals. */
#include "config.h"

#include "read/totals_reader.h"

#include <errno.h>

#include "format/column.h"
#include "format/huffman.h"
#include "read/walk.h"

#define SKIPPED "the summary's totals from there on"

static void stop(struct totals_reader *reader, const char *problem)
{
    const struct chunk_ref *chunk = &reader->process->totals_chunks.items[reader->chunk - 1];

    reader->has_stopped = true;
    if (problem && chunk->offset & CATALOG_RECOVERED)
        report_damage(reader->report, "%s: its latest totals are not valid; skipped some of them",
                      reader->process->source->path);
    else if (problem)
        walk_report_to(reader->report, reader->process, chunk->offset, chunk->size, problem,
                       SKIPPED);
}

void totals_reject(struct totals_reader *reader)
{
    stop(reader, "has totals that are not valid");
}

/* `values` and `gaps` are room for a number in each row. */
static bool decode_column(struct body_cursor *body, uint64_t *cells, size_t rows, uint64_t *values,
                          uint64_t *gaps)
{
    uint64_t head;

    if (!body_get_varint(body, 2 * rows + 1, &head))
        return false;
    size_t count = (size_t)(head / 2);
    if ((count < rows && !huffman_get_list(body, gaps, count)) ||
        !huffman_get_list(body, values, count))
        return false;
    for (size_t i = 0, row = 0; i < count; i++, row++) {
        if (count < rows && gaps[i] >= rows - row)
            return false;
        row += count < rows ? (size_t)gaps[i] : 0;
        cells[row * TOTALS_COLUMNS_MAX] = values[i];
    }
    for (uint64_t row = 0, sum = 0; head % 2 && row < rows; row++)
        cells[row * TOTALS_COLUMNS_MAX] = sum += unzigzag(cells[row * TOTALS_COLUMNS_MAX]);
    return true;
}

static void decode_table(struct totals_reader *reader, const struct meta_item *item)
{
    struct body_cursor body = {item->data, item->size, 0};
    uint64_t rows = 0, columns = 0;
    bool is_valid =
        body_get_varint(&body, MIN(TOTALS_ROWS_MAX, TOTALS_ROWS_PER_BYTE * item->size), &rows) &&
        body_get_varint(&body, UINT64_MAX, &columns);
    size_t count = is_valid ? (size_t)rows * TOTALS_COLUMNS_MAX : 0;

    if (count && !vec_reserve(&reader->cells, count + 2 * (size_t)rows)) {
        reader->has_failed = reader->has_stopped = true;
        return;
    }
    uint64_t *cells = reader->cells.items;
    if (count)
        memset(cells, 0, count * sizeof *cells);
    for (size_t i = 0; is_valid && count && i < MIN(columns, TOTALS_COLUMNS_MAX); i++)
        is_valid =
            decode_column(&body, cells + i, (size_t)rows, cells + count, cells + count + rows);
    reader->table = (enum totals_table)item->tag;
    reader->row = 0;
    reader->row_count = (size_t)rows;
    if (!is_valid)
        totals_reject(reader);
}

/* Only a process that was stopped early may have no totals yet. */
static bool has_whole_copy(const struct totals_reader *reader)
{
    const struct process *process = reader->process;
    size_t count = process->totals_chunks.count;

    if (count && process->totals_chunks.items->span.count == count)
        return true;
    if (count || process->info.ending == LITL_ENDING_FINISHED)
        report_damage(reader->report, "%s: the totals of process %lld are missing",
                      process->source->path, (long long)process->info.pid);
    return false;
}

static void read_chunk(struct totals_reader *reader)
{
    struct process *process = reader->process;
    const struct chunk_ref *chunk = &process->totals_chunks.items[reader->chunk++];

    if (!vec_reserve(&reader->bytes, CHUNK_HEAD_SIZE + (size_t)chunk->size + COLUMN_SLACK)) {
        reader->has_failed = reader->has_stopped = true;
        return;
    }
    const char *problem = walk_read(process, chunk->offset, chunk->size, reader->bytes.items);
    reader->at = reader->bytes.items + CHUNK_HEAD_SIZE + TOTALS_HEAD_SIZE;
    reader->end = reader->bytes.items + CHUNK_HEAD_SIZE + chunk->size;
    if (problem)
        stop(reader, problem);
}

const uint64_t *totals_next(struct totals_reader *reader)
{
    struct meta_item item;

    if (!reader->chunk && !reader->has_stopped)
        reader->has_stopped = !has_whole_copy(reader);
    while (!reader->has_stopped && reader->row == reader->row_count)
        if (reader->at == reader->end && reader->chunk == reader->process->totals_chunks.count)
            reader->has_stopped = true;
        else if (reader->at == reader->end)
            read_chunk(reader);
        else if (!meta_next(&reader->at, reader->end, &item))
            totals_reject(reader);
        else if (item.tag < TOTALS_TABLES && reader->wanted >> item.tag & 1)
            decode_table(reader, &item);
    return reader->has_stopped ? NULL : reader->cells.items + reader->row++ * TOTALS_COLUMNS_MAX;
}

bool totals_close(struct totals_reader *reader)
{
    free(reader->bytes.items);
    free(reader->cells.items);
    return !reader->has_failed;
}

static int load_times(struct process *process)
{
    struct report unheard = {0}; /* an analysis tells of it */
    struct totals_reader reader = {process, &unheard, .wanted = TOTALS_BIT(PROCESS)};
    const uint64_t *row = totals_next(&reader);

    process->event_count = row ? row[RUN_EVENTS] : 0;
    process->earliest = process->event_count ? (int64_t)row[RUN_EARLIEST] : INT64_MAX;
    process->latest =
        process->event_count ? MAX((int64_t)row[RUN_UNTIL], process->earliest) : INT64_MIN;
    return totals_close(&reader) ? 0 : report_no_memory(&process->input->report);
}

/* The first chunk's span keeps what the head says of the copy. */
int totals_load_chunk(struct process *process, const struct chunk_ref *chunk)
{
    const uint8_t *bytes = walk_load(process, chunk);

    if (!bytes || chunk->size < TOTALS_HEAD_SIZE)
        return 0;
    struct totals_head head = totals_head_decode(bytes + CHUNK_HEAD_SIZE);
    struct chunk_ref kept = {chunk->offset, chunk->size, CHUNK_TOTALS,
                             .span = {.sequence = head.copy, .count = head.count}};

    if (!head.place)
        process->totals_chunks.count = 0;
    if (head.place != process->totals_chunks.count ||
        (head.place && head.copy != process->totals_chunks.items->span.sequence))
        return 0;
    if (!vec_push(&process->totals_chunks, kept))
        return report_no_memory(&process->input->report);
    return head.place + 1 == head.count ? load_times(process) : 0;
}

const struct process *totals_find(const struct trace_set *set, size_t first)
{
    for (size_t i = first; i < set->processes.count; i++)
        if (set->processes.items[i]->kept.is_summary)
            return set->processes.items[i];
    return NULL;
}

/* A worker knows only the name of a process outside its share. */
static const char *name_of(const struct process *process)
{
    return process->input->workers || !process->source ? process->info.name : process->source->path;
}

int totals_refuse(struct trace_set *set, size_t first, const char *what)
{
    const struct process *summary = totals_find(set, first);

    if (summary && what)
        return report_failure(&set->report, ENOTSUP,
                              "%s: is a summary, and %s needs a full trace; record without "
                              "--summary or LITL_SUMMARY",
                              name_of(summary), what);
    VEC_FOR_EACH (process, &set->processes)
        if (summary && !process->kept.is_summary && process->event_count)
            return report_failure(&set->report, ENOTSUP,
                                  "%s: is a summary, and cannot be read as one run with the full "
                                  "trace %s; give them separately",
                                  name_of(summary), name_of(process));
    return 0;
}
