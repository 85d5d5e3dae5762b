/* The streams of every table without Python: with each allocation failing in turn, and with a
 * consumer that keeps single columns for longer than the stream. */
#include "config.h"

#include <limits.h>

#include "no_memory.h"
#include "output/arrow/tables.h"

static const char *const traces[] = {"v1/named.litl", "v1/mixed.litl", "v4/cut-calls.litl"};

struct work {
    char path[PATH_MAX];
    struct arrow_trace *trace;
    struct arrow_request request;
    uint64_t digest; /* of a reading with no failure */
    size_t rows;
};

static bool has_bit(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static uint64_t hash_cell(uint64_t hash, const struct arrow_schema *type,
                          const struct arrow_array *array, int64_t row)
{
    const int32_t *offsets = array->buffers[1];

    if (array->null_count && !has_bit(array->buffers[0], row))
        return hash * 3 + 1;
    if (type->dictionary) {
        assert_in_range(offsets[row], 0, array->dictionary->length - 1);
        return hash_cell(hash, type->dictionary, array->dictionary, offsets[row]);
    }
    if (*type->format == 'b')
        return hash * 5 + has_bit(array->buffers[1], row);
    if (*type->format == '+') {
        for (int32_t item = offsets[row]; item < offsets[row + 1]; item++)
            hash = hash_cell(hash, *type->children, *array->children, item);
        return hash;
    }
    if (array->buffer_count == 3)
        return hash_bytes(hash, (const char *)array->buffers[2] + offsets[row],
                          (size_t)(offsets[row + 1] - offsets[row]));
    int64_t size = *type->format == 'i' ? 4 : 8;
    return hash_bytes(hash, (const char *)array->buffers[1] + size * row, (size_t)size);
}

/* Each column is moved out, and read only once its batch has been released. */
static uint64_t consume(const struct arrow_schema *schema, struct arrow_array *batch)
{
    struct arrow_array columns[64];
    int64_t count = batch->child_count;
    uint64_t hash = 0;

    assert_in_range(count, 1, COUNT_OF(columns));
    for (int64_t i = 0; i < count; i++) {
        columns[i] = *batch->children[i];
        batch->children[i]->release = NULL;
    }
    batch->release(batch);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t row = 0; row < columns[i].length; row++)
            hash = hash_cell(hash, schema->children[i], &columns[i], row);
        columns[i].release(&columns[i]);
    }
    return hash;
}

/* These tables fit in one batch. A failure that changes no row counts as having been told. */
static int read_table(void *context)
{
    struct work *work = context;
    struct report report = {0};
    struct arrow_stream stream;
    struct arrow_schema schema = {0};
    struct arrow_array batch = {0}, end = {0};
    int result = arrow_table_open(&stream, work->trace, &work->request, &report);

    if (result)
        return result;
    if ((result = stream.get_schema(&stream, &schema)) ||
        (result = stream.get_next(&stream, &batch)) || (result = stream.get_next(&stream, &end)))
        assert_non_null(strstr(stream.get_last_error(&stream), "memory"));
    assert_null(end.release);
    stream.release(&stream);
    size_t rows = (size_t)batch.length;
    uint64_t digest = batch.release && schema.release ? consume(&schema, &batch) : 0;
    if (schema.release)
        schema.release(&schema);
    if (result)
        return -result;
    if (!failing_allocation) {
        work->digest = digest;
        work->rows += rows;
    }
    assert_int_equal(digest, work->digest);
    return failing_allocation && allocations_made >= failing_allocation ? -ENOMEM : 0;
}

static int open_trace(struct work *work)
{
    char *path = work->path;
    struct report report = {0};

    return arrow_trace_open(&work->trace, &(struct arrow_options){.paths = {&path, 1}}, &report);
}

static void choose_trace(struct work *work, size_t index)
{
    snprintf(work->path, sizeof work->path, "%s/tests/formats/%s", getenv("LITL_SOURCE"),
             traces[index]);
}

static void a_reading_gives_all_rows_or_lacks_memory(void **state)
{
    (void)state;
    for (size_t table = 0; arrow_table_name(table); table++) {
        struct work work = {
            .request = {arrow_table_name(table), .from = INT64_MIN, .until = INT64_MAX}};

        for (size_t i = 0; i < COUNT_OF(traces); i++) {
            choose_trace(&work, i);
            assert_int_equal(open_trace(&work), 0);
            work.request.processes = &(size_t){0};
            work.request.process_count = 1;
            bool had_rows = work.rows;
            assert_int_equal(read_table(&work), 0);
            if (work.rows && !had_rows)
                assert_true(each_allocation_fails(read_table, &work) > 5);
            arrow_trace_release(work.trace);
        }
        assert_true(work.rows > 0);
    }
}

static int open_and_read(void *context)
{
    struct work *work = context;

    if (open_trace(work))
        return -ENOMEM;
    int result = read_table(work);
    arrow_trace_release(work->trace);
    return result;
}

static void opening_gives_a_whole_trace_or_fails(void **state)
{
    struct work work = {.request = {"counters", .from = INT64_MIN, .until = INT64_MAX}};

    (void)state;
    choose_trace(&work, 0);
    assert_int_equal(open_and_read(&work), 0);
    assert_int_equal(work.rows, 4);
    each_allocation_fails(open_and_read, &work);
}

int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(a_reading_gives_all_rows_or_lacks_memory),
                                       cmocka_unit_test(opening_gives_a_whole_trace_or_fails)};

    return RUN_CASES(cases);
}
