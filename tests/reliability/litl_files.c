/* Files that LiTL 0.1.9 wrote, damaged: alone, and wrapped with checksums in one of our archives.
 */
#include "reliability/faults.h"
#include "reliability/tally.h"

#define TRACE "run.litl"
#define EVENTS 80 /* of the second thread; the first has twice as many */
#define ALL_EVENTS (3 * (uint64_t)EVENTS)

/* From LiTL's layout, for events of three words. */
enum { BUFFER_SIZE_AT = 398, BODY_AT = 418, EVENT_SIZE = 41, SIZE_AT = 13, LINK_SIZE = 22 };
enum { WRAPPED_AT = 160, BLOCK_SIZE = 4096 };

static uint8_t *bytes;
static size_t size, ends[ALL_EVENTS]; /* of the first thread's events, then the second's */

static void make_file(bool wrapped)
{
    build_old_writer();
    shell(0, "./old ./%s finish %d", wrapped ? "old.litl" : TRACE, EVENTS);
    if (wrapped)
        shell(0, "litl_merge -o " TRACE " old.litl");
    expect_all_events(TRACE);
    require_equal(tally.total, ALL_EVENTS);
    free(bytes);
    bytes = file_load(TRACE, &size);
    for (uint64_t i = 0; i < ALL_EVENTS; i++) {
        uint64_t check = check_value(i / EVENTS / 2, i % (ALL_EVENTS - EVENTS), 0);
        const uint8_t *found = memmem(bytes, size, &check, sizeof check);

        require(found);
        ends[i] = (size_t)(found - bytes) + sizeof check;
    }
}

static uint64_t events_before(size_t place)
{
    uint64_t count = 0;

    for (size_t i = 0; i < ALL_EVENTS; i++)
        count += ends[i] <= place;
    return count;
}

static void store_changed(size_t at)
{
    uint8_t change = (uint8_t)(1 + draw(255));

    label_round("byte %zu of %zu changed by %#x", at, size, change);
    bytes[at] ^= change;
    file_store(TRACE, bytes, size);
    bytes[at] ^= change;
}

TEST(a_cut_file_gives_every_event_before_the_cut)
{
    make_file(false);
    for (size_t length = 0; length < size; length++) {
        label_round("cut at %zu of %zu", length, size);
        file_store(TRACE, bytes, length);
        tally_read(TRACE);
        require(tally.status < 0 && tally.damage[0]);
        require_equal(tally.total, events_before(length));
    }
}

/* Nothing can show that a value has changed, so this counts events without checking them. */
static uint64_t count_events(void)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_event_t *event;
    uint64_t count = 0;

    require(reader);
    if (!litl_reader_add(reader, TRACE))
        while (litl_reader_next(reader, &event) == 1)
            require(++count <= size / 14);
    litl_reader_free(reader);
    return count;
}

TEST(a_changed_byte_never_costs_the_events_before_it)
{
    make_file(false);
    for (size_t at = 0; at < size; at++) {
        store_changed(at);
        require(count_events() >= events_before(at));
    }
}

static void expect_lie_found(size_t at, uint64_t value, size_t width, const char *message,
                             uint64_t events)
{
    uint8_t kept[8];

    label_round("%" PRIu64 " at byte %zu", value, at);
    memcpy(kept, bytes + at, width);
    memcpy(bytes + at, &value, width);
    file_store(TRACE, bytes, size);
    memcpy(bytes + at, kept, width);
    faults_clear();
    faults->is_armed = true;
    tally_read(TRACE);
    faults->is_armed = false;
    require_text(tally.damage, message);
    require_equal(tally.total, events);
    require(faults->largest_allocation > 0 && faults->largest_allocation < 1 << 20);
    shell(1, "litl_print " TRACE);
}

/* How many events the first chunk has. */
static uint64_t first_chunk_events(void)
{
    uint64_t count = 1;

    while (ends[count] == ends[count - 1] + EVENT_SIZE)
        count++;
    return count;
}

TEST(links_that_loop_or_leave_the_file_end_only_their_thread)
{
    make_file(false);
    uint64_t count = first_chunk_events(), left = count + EVENTS;
    size_t link = ends[count - 1], target = link + LINK_SIZE - 8;
    expect_lie_found(target, ends[0] - EVENT_SIZE - BODY_AT, 8, "links backwards", left);
    expect_lie_found(target, link - BODY_AT, 8, "links backwards", left);
    expect_lie_found(target, size, 8, "past the end", left);
    expect_lie_found(target, UINT64_MAX - 3, 8, "skipped the rest of thread", left);
}

TEST(a_thread_table_that_loops_or_leaves_the_file_ends_there)
{
    make_file(false);
    expect_lie_found(BODY_AT + 24, 16, 8, "thread table", ALL_EVENTS - EVENTS);
    expect_lie_found(BODY_AT + 24, UINT64_MAX - 3, 8, "thread table", ALL_EVENTS - EVENTS);
}

TEST(bad_sizes_drive_no_allocation)
{
    make_file(false);
    size_t second_size = ends[0] + SIZE_AT;
    store32(bytes + BUFFER_SIZE_AT, UINT32_MAX);
    expect_lie_found(second_size, UINT32_MAX, 4, "past the end", 1 + EVENTS);
    expect_lie_found(second_size, 60 << 20, 4, "past the end", 1 + EVENTS);
    expect_lie_found(second_size - 1, 9, 1, "no valid type", 1 + EVENTS);
}

TEST(a_wrapped_file_gives_no_wrong_event_and_all_before_the_damaged_block)
{
    make_file(true);
    size_t wrapped_size = (size_t)load64(bytes + WRAPPED_AT / 2 + 40);
    for (size_t at = 0; at < size; at++) {
        bool is_inside = at >= WRAPPED_AT && at < WRAPPED_AT + wrapped_size;

        store_changed(at);
        tally_read(TRACE);
        require(tally.status < 0);
        if (at < WRAPPED_AT + wrapped_size)
            expect_damage_at(at);
        if (is_inside)
            require(tally.total >= events_before(at - (at - WRAPPED_AT) % BLOCK_SIZE));
    }
    for (size_t length = WRAPPED_AT / 2; length < size; length++) {
        label_round("cut at %zu of %zu", length, size);
        file_store(TRACE, bytes, length);
        tally_read(TRACE);
        require(tally.status < 0);
        expect_damage_at(length);
    }
}

RUN_TESTS(CASE(a_cut_file_gives_every_event_before_the_cut),
          CASE(a_changed_byte_never_costs_the_events_before_it),
          CASE(links_that_loop_or_leave_the_file_end_only_their_thread),
          CASE(a_thread_table_that_loops_or_leaves_the_file_ends_there),
          CASE(bad_sizes_drive_no_allocation),
          CASE(a_wrapped_file_gives_no_wrong_event_and_all_before_the_damaged_block))
