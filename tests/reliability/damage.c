/* Our files, cut at every length and with every byte changed. */
#include "reliability/faults.h"
#include "reliability/tally.h"
#include "reliability/writers.h"

#include "format/compress.h"
#include "format/layout.h"

#define EVENTS 150
#define HEADS (CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE)

static const char *name;
static uint64_t first_writer;
static bool is_killed;

/* The undamaged file, and what its chunks hold. */
static uint8_t *bytes;
static size_t size, chunk_count;
static struct {
    size_t start, end;
    uint64_t events;
    bool is_compressed;
} chunks[32];
static uint64_t recovered;

static void record_some(uint64_t writer)
{
    emit_many(writer, EVENTS);
}

static void record(void)
{
    start_recording(name);
    record_some(first_writer);
    threads_start(first_writer + 1, 1, record_some);
    threads_join();
    record_some(first_writer);
    if (is_killed)
        raise(SIGKILL);
    stop_recording();
}

static void make_trace(const char *path, uint64_t writer, enum api with, bool killed)
{
    name = path;
    first_writer = writer;
    api = with;
    is_killed = killed;
    setenv("LITL_BUFFER_SIZE", "1k", 1);
    child_run(record, killed ? KILLED : 0);
}

static void survey(void)
{
    expect_prefixes(TRACE);
    recovered = tally.total;
    free(bytes);
    bytes = file_load(TRACE, &size);
    chunk_count = 0;
    for (size_t at = 0, end; at < size; at = end) {
        bool is_header = !memcmp(bytes + at, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);

        end = at + (is_header ? HEADER_SIZE : CHUNK_HEAD_SIZE + load32(bytes + at + 8));
        if (is_header || load16(bytes + at + 4) != CHUNK_EVENTS)
            continue;
        require(chunk_count < COUNT_OF(chunks));
        chunks[chunk_count].start = at;
        chunks[chunk_count].end = end;
        chunks[chunk_count].is_compressed = load32(bytes + at + HEADS - 4);
        recovered -= chunks[chunk_count++].events = load32(bytes + at + CHUNK_HEAD_SIZE + 12);
    }
    require(chunk_count >= 3);
}

/* A side file is found through the header. */
static void expect_all_but(size_t from, size_t to)
{
    uint64_t intact = from < HEADER_SIZE ? 0 : recovered;

    for (size_t i = 0; i < chunk_count; i++)
        if (chunks[i].end <= from || chunks[i].start >= to)
            intact += chunks[i].events;
    tally_read(TRACE);
    require_equal(tally.total, intact);
    require(tally.status < 0);
    if (from >= HEADER_SIZE || to < size)
        expect_damage_at(from);
}

static void cut_everywhere(void)
{
    for (size_t length = 0; length < size; length++) {
        label_round("cut at %zu of %zu", length, size);
        file_store(TRACE, bytes, length);
        expect_all_but(length, size);
    }
}

static void change_everywhere(void)
{
    for (size_t at = 0; at < size; at++) {
        uint8_t change = (uint8_t)(at % 2 ? 1u << draw(8) : 1 + draw(255));

        label_round("byte %zu of %zu changed by %#x", at, size, change);
        bytes[at] ^= change;
        file_store(TRACE, bytes, size);
        bytes[at] ^= change;
        expect_all_but(at, at + 1);
    }
}

static void damage_everywhere(void)
{
    survey();
    cut_everywhere();
    change_everywhere();
}

TEST(a_damaged_trace_gives_every_intact_chunk)
{
    make_trace(TRACE, 0, API_NAMED, false);
    damage_everywhere();
    require_equal(recovered, 0);
}

TEST(so_does_a_compressed_one)
{
    setenv("LITL_COMPRESS", "zstd", 1);
    make_trace(TRACE, 0, API_CODED, false);
    damage_everywhere();
    require(chunks[0].is_compressed == compress_is_available());
}

TEST(so_does_a_killed_one_with_the_events_of_its_side_file)
{
    make_trace(TRACE, 0, API_NAMED, true);
    damage_everywhere();
    require(recovered > 0);
}

/* Nothing says how long such a file was, so a cut looks like the kill. */
TEST(so_does_a_killed_one_that_had_no_side_file)
{
    setenv("LITL_BUFFER_BACKING", "touch", 1);
    make_trace(TRACE, 0, API_CODED, true);
    survey();
    change_everywhere();
    for (size_t length = chunks[chunk_count - 1].start; length < size; length++) {
        file_store(TRACE, bytes, length);
        expect_prefixes(TRACE);
        require_text(tally.notes, "are missing");
    }
}

TEST(so_does_an_archive)
{
    make_trace("a.litl", 0, API_NAMED, true);
    make_trace("b.litl", 2, API_CODED, false);
    shell(0, "litl_merge -o " TRACE " a.litl b.litl; rm a.litl* b.litl");
    damage_everywhere();
}

TEST(commands_print_what_is_intact_and_end_with_status_1)
{
    make_trace(TRACE, 0, API_NAMED, false);
    survey();
    bytes[chunks[1].end - 1] ^= 1;
    file_store(TRACE, bytes, size);
    expect_all_but(chunks[1].end - 1, chunks[1].end);
    uint64_t intact = tally.total;

    shell(1, "litl_print --format=jsonl " TRACE);
    require_equal(line_count(shell_stdout()), intact);
    require_text(shell_stderr(), tally.damage);

    file_store(TRACE, bytes, size - 1);
    shell(1, "litl_merge -o saved.litl " TRACE);
    tally_read("saved.litl");
    require(!tally.status && tally.total == intact);
    require_text(tally.notes, "merged from a damaged trace");
}

static void expect_refusal(const char *path, const char *reason)
{
    static const char *const commands[] = {"litl_print", "litl_merge -o out",
                                           "litl_split -d out -f"};

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        shell(1, "%s %s", commands[i], path);
        require(!*shell_stdout() && line_count(shell_stderr()) == 1 && !file_count("out"));
        require_text(shell_stderr(), path);
        require_text(shell_stderr(), reason);
    }
}

TEST(files_that_are_no_trace_each_get_their_own_message)
{
    struct header header;

    make_trace(TRACE, 0, API_NAMED, true);
    shell(0, ": >a.bin; seq 1000 >b.bin; mkdir c.bin; head -c 999 /dev/zero >d.bin; "
             "cp *.buffers e.bin");
    expect_refusal("a.bin", "is empty");
    expect_refusal("b.bin", "is a text file");
    expect_refusal("c.bin", "is a folder");
    expect_refusal("d.bin", "is not a trace");
    expect_refusal("e.bin", "name the trace itself");
    expect_refusal("f.bin", "No such file");

    survey();
    require(header_decode(bytes, &header) == HEADER_VALID);
    header.version++;
    header_encode(bytes, &header);
    file_store(TRACE, bytes, size);
    expect_refusal(TRACE, "format version 5");
}

/* Checksums are made to fit, so that only the reader's own checks stand in the way. */
TEST(no_size_field_drives_an_allocation_past_the_limit)
{
    static const uint32_t lies[] = {MAX_CHUNK_BYTES, MAX_CHUNK_BYTES + 1, INT32_MAX, UINT32_MAX};
    static const size_t places[] = {8, CHUNK_HEAD_SIZE + 12, HEADS - 8};
    uint8_t *chunk, kept[HEADS];

    setenv("LITL_COMPRESS", "zstd", 1);
    make_trace(TRACE, 0, API_CODED, false);
    survey();
    memcpy(kept, chunk = bytes + chunks[0].start, sizeof kept);
    for (size_t i = 0; i < COUNT_OF(lies) * COUNT_OF(places); i++) {
        size_t place = places[i % COUNT_OF(places)];

        label_round("lie %zu", i);
        memcpy(chunk, kept, sizeof kept);
        store32(chunk + place, lies[i / COUNT_OF(places)]);
        if (place >= CHUNK_HEAD_SIZE)
            chunk_wrap(chunk, CHUNK_EVENTS, load32(chunk + 8));
        chunk_place(chunk, load32(chunk + 16), chunks[0].start);
        file_store(TRACE, bytes, size);
        faults_clear();
        faults->is_armed = true;
        expect_all_but(chunks[0].start, chunks[0].end);
        faults->is_armed = false;
        require(faults->largest_allocation > 0 && faults->largest_allocation < 66 << 20);
    }
}

TEST(a_reader_without_memory_says_so_and_gives_no_wrong_event)
{
    uint64_t number = 0;

    /* A new reader takes two blocks: its set of files, and itself. */
    while (number < 2) {
        label_round("allocation %" PRIu64, ++number);
        faults_clear();
        faults_plan(CALL_ALLOC, EFFECT_FAIL, number, number, ENOMEM);
        faults->is_armed = true;
        litl_reader_t *reader = litl_reader_new(0);
        faults->is_armed = false;
        require(!reader);
    }
    make_trace("a.litl", 0, API_NAMED, true);
    make_trace("b.litl", 2, API_CODED, false);
    do {
        label_round("allocation %" PRIu64, ++number);
        faults_clear();
        faults_plan(CALL_ALLOC, EFFECT_FAIL, number, number, ENOMEM);
        faults->is_armed = true;
        tally_read("?.litl");
        faults->is_armed = false;
        require(tally.status ? tally.damage[0] : tally.total == ledger_total());
    } while (faults->strikes);
    require(number > 50);
}

RUN_TESTS(CASE(a_damaged_trace_gives_every_intact_chunk), CASE(so_does_a_compressed_one),
          CASE(so_does_a_killed_one_with_the_events_of_its_side_file),
          CASE(so_does_a_killed_one_that_had_no_side_file), CASE(so_does_an_archive),
          CASE(commands_print_what_is_intact_and_end_with_status_1),
          CASE(files_that_are_no_trace_each_get_their_own_message),
          CASE(no_size_field_drives_an_allocation_past_the_limit),
          CASE(a_reader_without_memory_says_so_and_gives_no_wrong_event))
