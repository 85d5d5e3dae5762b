/* Busy threads, whose chunks wait in a stage of the side file for one long write. */
#include "format/side.h"
#include "reliability/faults.h"
#include "reliability/tally.h"
#include "reliability/writers.h"

#include <sys/stat.h>

#define OWN_STATUS 5
#define MORE_EVENTS 30000

/* Shared with children: how many writes a child had made when it became busy. */
static uint64_t *early_writes;
static uint64_t delay, more_events;

static void prepare(unsigned round)
{
    start_round("round %u", round);
    faults_clear();
    early_writes = early_writes ? early_writes : shared_memory(sizeof *early_writes);
    api = round % 3 == 2;
    emits_alike = round % 3 == 1;
    more_events = MORE_EVENTS;
}

static void become_busy(void)
{
    start_recording(TRACE);
    emit_many(0, BUSY_EVENTS);
    *early_writes = faults->calls[CALL_PWRITE];
}

static void record_and_finish(void)
{
    become_busy();
    emit_many(0, more_events);
    stop_recording();
    _exit(OWN_STATUS);
}

static void record_and_die(void)
{
    become_busy();
    emit_many(0, more_events);
    raise(SIGKILL);
}

TEST(writes_several_segments_at_once)
{
    for (unsigned round = 0; round < 2; round++) {
        prepare(1);
        if (round)
            setenv("LITL_BUFFER_SIZE", "1M", 1);
        /* Sixty segments of 3,200 events, which pack to 10 bytes each. */
        more_events = 192000;
        child_run(record_and_die, KILLED);
        expect_all_events(TRACE);
        uint64_t writes = faults->calls[CALL_PWRITE] - *early_writes;
        require(writes >= 10 && writes <= 22);
    }
}

TEST(a_finished_trace_keeps_no_blocks_past_its_end)
{
    struct stat status;

    prepare(1);
    more_events = 160000;
    child_run(record_and_finish, OWN_STATUS);
    expect_clean_trace(TRACE);
    require(!stat(TRACE, &status) && status.st_size > 2200 << 10);
    require(status.st_blocks * 512 < status.st_size + (64 << 10));
}

static void record_until_killed(void)
{
    become_busy();
    kill_after(delay);
    emit_many(0, 10 * (uint64_t)MORE_EVENTS);
    sleep_forever();
}

TEST(keeps_events_after_kills_at_random_moments)
{
    for (unsigned round = 0; round < 24; round++) {
        prepare(round);
        delay = 1 + draw(1500);
        setenv("LITL_COMPRESS", round % 8 ? "none" : "zstd", 1);
        child_run(record_until_killed, KILLED);
        expect_all_events(TRACE);
    }
}

/* Gives the number of the first write after the child became busy, and of its last. */
static uint64_t count_writes(uint64_t *last)
{
    prepare(0);
    child_run(record_and_finish, OWN_STATUS);
    expect_clean_trace(TRACE);
    *last = faults->calls[CALL_PWRITE];
    return *early_writes + 1;
}

TEST(keeps_events_after_a_kill_amid_each_write)
{
    /* Times vary, and with them the sizes of chunks, so a child may make one write less. */
    for (uint64_t last, number = count_writes(&last); number < last - 1; number++) {
        prepare(0);
        faults_plan(CALL_PWRITE, EFFECT_KILL, number, number, 0);
        child_run(record_and_finish, KILLED);
        expect_all_events(TRACE);
    }
}

TEST(counts_staged_events_that_cannot_be_written)
{
    for (uint64_t last, number = count_writes(&last); number < last - 1; number++) {
        prepare(0);
        faults_plan(CALL_PWRITE, EFFECT_FAIL, number, UINT64_MAX, EIO);
        child_run(record_and_finish, OWN_STATUS);
        expect_losses_counted(TRACE);
        require(tally.total >= BUSY_EVENTS / 2 && warning_count() == 1);
    }
}

static void record_in_turns(uint64_t writer)
{
    emit_many(writer, BUSY_EVENTS + 1000 * writer);
    emit_large(writer, 200000);
    emit_many(writer, MORE_EVENTS);
}

static void hand_a_lane_on(void)
{
    reserve_filler(200000);
    start_recording(TRACE);
    for (uint64_t writer = 0; writer < 3; writer++) {
        threads_start(writer, 1, record_in_turns);
        threads_join();
    }
    raise(SIGKILL);
}

TEST(keeps_order_across_large_events_and_threads_that_share_a_stage)
{
    prepare(0);
    child_run(hand_a_lane_on, KILLED);
    expect_all_events(TRACE);
    require_equal(tally.threads, 3);
}

TEST(a_live_reading_misses_nothing_that_is_on_its_way_through_a_stage)
{
    for (unsigned round = 0; round < 6; round++) {
        prepare(round);
        more_events = 6 * (uint64_t)MORE_EVENTS;
        pid_t child = child_start(record_and_finish);
        await_events(0, BUSY_EVENTS - 5000 * (uint64_t)round);
        do {
            uint64_t before = ledger->writers[0].returned;

            expect_prefixes(TRACE);
            require(tally.total >= before);
        } while (tally.ending == LITL_ENDING_RUNNING);
        require_equal(child_wait(child), OWN_STATUS);
    }
}

static struct side_segment *find_stage(uint8_t *side)
{
    const struct side_header *header = (void *)side;

    for (uint8_t *at = side + header->size; at < side + header->end;) {
        const struct side_region *region = (void *)at;

        for (size_t i = 0; i < region->segment_count; i++) {
            struct side_segment *segment = (void *)(at + SIDE_HEAD_SIZE + i * region->segment_size);

            if (segment->state == SEGMENT_STAGE)
                return segment;
        }
        at += region->size;
    }
    give_up("there is no stage");
}

TEST(damage_to_a_stage_is_reported_and_invents_nothing)
{
    struct side_segment *stage = NULL;
    uint8_t *side = NULL;
    size_t size;

    for (unsigned round = 0; !stage || !stage->used; round++) {
        require(round < 8);
        prepare(0);
        more_events = 3000 * (uint64_t)round;
        child_run(record_and_die, KILLED);
        shell(0, "ln *.buffers side");
        free(side);
        stage = find_stage(side = file_load("side", &size));
    }
    uint8_t *chunks = (uint8_t *)stage + SIDE_HEAD_SIZE;
    uint8_t *const places[] = {chunks + 4,
                               chunks + 8,
                               chunks + 11,
                               chunks + 12,
                               chunks + 36,
                               chunks + stage->used - 1,
                               (uint8_t *)&stage->used + 2};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        label_round("place %zu", i);
        *places[i] ^= 0x40;
        file_store("side", side, size);
        tally_read(TRACE);
        require_text(tally.damage, ".buffers");
        require(tally.status && tally.total > BUSY_EVENTS / 2);
        *places[i] ^= 0x40;
    }
    file_store("side", side, size);
    expect_all_events(TRACE);
    free(side);
}

RUN_TESTS(CASE(writes_several_segments_at_once),
          CASE(a_finished_trace_keeps_no_blocks_past_its_end),
          CASE(keeps_events_after_kills_at_random_moments),
          CASE(keeps_events_after_a_kill_amid_each_write),
          CASE(counts_staged_events_that_cannot_be_written),
          CASE(keeps_order_across_large_events_and_threads_that_share_a_stage),
          CASE(a_live_reading_misses_nothing_that_is_on_its_way_through_a_stage),
          CASE(damage_to_a_stage_is_reported_and_invents_nothing))
