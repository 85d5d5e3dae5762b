/* Reads files in LiTL's four layouts, which a small writer here makes from their description. */
#include "config.h"

#include "cases.h"
#include "litl_merge.h"
#include "litl_split.h"
#include "support.h"

#define THREADS 5
#define EARLY_THREADS 2 /* the others are in two blocks of late threads */
#define CHUNKS 3
#define CHUNK_EVENTS 12
#define EVENTS (THREADS * CHUNKS * CHUNK_EVENTS)
#define BLOCK_PAIRS 33

static const struct layout {
    const char *version;
    size_t word, general;
} layouts[] = {{"0.1.9", 8, 138}, {"0.1.9", 4, 138}, {"0.2.0", 8, 144}, {"0.2.0", 4, 144}};

static struct {
    uint8_t bytes[64 << 10];
    size_t size, word;
} file;

static void patch(size_t at, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        file.bytes[at + (HOST_IS_BIG_ENDIAN ? size - 1 - i : i)] = (uint8_t)(number >> 8 * i);
}

static size_t skip_bytes(size_t size)
{
    return (file.size += size) - size;
}

static void put(uint64_t number, size_t size)
{
    patch(skip_bytes(size), number, size);
}

/* Event `n` of a process belongs to thread n % THREADS. Everything in it follows from its time. */
static uint64_t time_of(unsigned n, unsigned process)
{
    return 1000 + 10 * n + process;
}

static uint64_t value_of(uint64_t time, size_t index, size_t size)
{
    return (time * 0x0101010101010101u + index) & low_bytes_mask((unsigned)size);
}

static void put_event(uint64_t time)
{
    uint64_t type = time % 3, count = time % 11;
    size_t size = type == LITL_TYPE_REGULAR ? file.word : 1;

    put(time, file.word);
    put(time % 17, 4);
    put(type, 1);
    put(count, type == LITL_TYPE_REGULAR ? 1 : 4);
    for (size_t i = 0; i < count; i++)
        put(value_of(time, i, size), size);
}

static void expect_event(litl_reader_t *reader, unsigned n, unsigned process, size_t word)
{
    const litl_event_t *event = next_event(reader);
    uint64_t time = time_of(n, process);

    assert_int_equal(event->time, time);
    assert_int_equal(event->thread->handle, 100 + n % THREADS);
    assert_int_equal(event->thread->process->name[0], 'a' + process);
    assert_string_equal(event->thread->process->host, "node");
    assert_int_equal(event->code, time % 17);
    assert_int_equal(event->kind, LITL_KIND_REGULAR + time % 3);
    assert_int_equal(time % 3 ? event->data_size : event->field_count, time % 11);
    for (size_t i = 0; i < event->field_count; i++)
        assert_int_equal(event->values[i].u, value_of(time, i, word));
    for (size_t i = 0; i < event->data_size; i++)
        assert_int_equal(((const uint8_t *)event->data)[i], value_of(time, i, 1));
}

static void put_body(unsigned process)
{
    size_t word = file.word, body = file.size, links[THREADS];
    size_t pair = skip_bytes(2 * word * (EARLY_THREADS + 1));

    for (unsigned chunk = 0; chunk < CHUNKS; chunk++)
        for (unsigned thread = 0; thread < THREADS; thread++) {
            if (!chunk && (thread == EARLY_THREADS || thread == THREADS - 1)) {
                patch(pair + word, file.size - body, word);
                pair = skip_bytes(2 * word * BLOCK_PAIRS);
            }
            if (!chunk) {
                patch(pair, 100 + thread, word);
                links[thread] = pair + word;
                pair += 2 * word;
            }
            patch(links[thread], file.size - body, word);
            for (unsigned i = 0; i < CHUNK_EVENTS; i++)
                put_event(time_of((chunk * CHUNK_EVENTS + i) * THREADS + thread, process));
            put(0, word);
            put(LITL_OFFSET_CODE, 4);
            put(LITL_TYPE_REGULAR, 1);
            put(1, 1);
            links[thread] = skip_bytes(word);
        }
}

/* The processes are named a, b and so on, by their numbers. */
static void write_file(const char *path, const struct layout *layout, unsigned first,
                       unsigned count)
{
    size_t word = layout->word, header_size = 264 + 2 * word;

    memset(&file, 0, sizeof file);
    file.word = word;
    snprintf((char *)file.bytes, 8, "%s", layout->version);
    snprintf((char *)file.bytes + 8, 128, "Linux node 6.1 #1 x86_64");
    patch(136, count, 2);
    skip_bytes(layout->general + count * header_size);
    for (unsigned i = 0; i < count; i++) {
        size_t header = layout->general + i * header_size, body = file.size;

        put_body(first + i);
        file.bytes[header] = (uint8_t)('a' + first + i);
        patch(header + 256, THREADS, 2);
        patch(header + 258, EARLY_THREADS, 2);
        patch(header + 260, 2048, 4);
        patch(header + 264, count > 1 ? file.size - body : 0, word);
        patch(header + 264 + word, body, word);
    }
    FILE *stream = fopen(path, "w");
    require(stream);
    fwrite(file.bytes, 1, file.size, stream);
    require(!fclose(stream));
}

static void expect_events(litl_reader_t *reader, unsigned from, unsigned processes, size_t word)
{
    for (unsigned n = from; n < EVENTS; n++)
        for (unsigned process = 0; process < processes; process++)
            expect_event(reader, n, process, word);
}

CASE(reads_each_layout_with_its_late_threads)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        write_file("plain", &layouts[i], 0, 1);
        litl_reader_t *reader = open_reader("plain");
        assert_int_equal(litl_reader_process(reader, 0)->pid, -1);
        expect_events(reader, 0, 1, layouts[i].word);
        expect_end(reader);
    }
}

CASE(reads_and_seeks_in_archives_of_each_layout)
{
    static const unsigned targets[] = {0, 100, 7, EVENTS - 1, 60, EVENTS};

    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        write_file("archive", &layouts[i], 0, 3);
        litl_reader_t *reader = open_reader("archive");
        for (size_t t = 0; t < COUNT_OF(targets); t++) {
            assert_int_equal(litl_reader_seek(reader, (int64_t)time_of(targets[t], 0)), 0);
            expect_events(reader, targets[t], 3, layouts[i].word);
        }
        expect_end(reader);
    }
}

CASE(merges_all_four_layouts_and_splits_them_back_unchanged)
{
    char *paths[] = {"a", "b", "c", "d"};
    static uint8_t back[sizeof file.bytes];

    for (unsigned i = 0; i < COUNT_OF(layouts); i++)
        write_file(paths[i], &layouts[i], i, 1);
    litl_merge_traces("archive", paths, COUNT_OF(paths));
    litl_reader_t *reader = open_reader("archive");
    for (unsigned n = 0; n < EVENTS; n++)
        for (unsigned i = 0; i < COUNT_OF(layouts); i++)
            expect_event(reader, n, i, layouts[i].word);
    expect_end(reader);

    for (unsigned i = 0; i < COUNT_OF(layouts); i++)
        require(!remove(paths[i]));
    litl_split_archive("archive", ".");
    for (unsigned i = 0; i < COUNT_OF(layouts); i++) {
        FILE *stream = fopen(paths[i], "r");

        require(stream);
        write_file("expected", &layouts[i], i, 1);
        assert_int_equal(fread(back, 1, sizeof back, stream), file.size);
        assert_memory_equal(back, file.bytes, file.size);
        fclose(stream);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(reads_each_layout_with_its_late_threads),
        IN_FOLDER(reads_and_seeks_in_archives_of_each_layout),
        IN_FOLDER(merges_all_four_layouts_and_splits_them_back_unchanged),
    };

    return RUN_CASES(tests);
}
