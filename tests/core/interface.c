/* The 0.1 calls, where they correct LiTL or have no counterpart in its output to compare with. */
#include "config.h"

#include <glob.h>

#include "cases.h"
#include "litl.h"
#include "litl_read.h"
#include "litl_timer.h"
#include "litl_tools.h"
#include "support.h"

static litl_read_trace_t *finalize_and_open(litl_write_trace_t *trace)
{
    litl_write_finalize_trace(trace);
    litl_read_trace_t *opened = litl_read_open_trace("run");
    litl_read_init_processes(opened);
    return opened;
}

static litl_read_event_t *expect_code(litl_read_trace_t *trace, litl_code_t code)
{
    litl_read_event_t *event = litl_read_next_event(trace);

    require(event);
    assert_int_equal(LITL_READ_GET_CODE(event), code);
    return event;
}

static void expect_no_more(litl_read_trace_t *trace)
{
    assert_null(litl_read_next_event(trace));
    litl_read_finalize_trace(trace);
}

CASE(regular_probes_keep_all_arguments_and_get_param_reads_them)
{
    const uint64_t expected[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, UINT64_MAX};
    litl_write_trace_t *trace = start_trace("run", 4096);
    uint64_t p[10];
    int narrow;
    void *pointer;

    litl_write_probe_reg_10(trace, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, UINT64_MAX);
    litl_write_probe_reg_2(trace, 2, (litl_param_t)-7, (litl_param_t)p);

    litl_read_trace_t *read = finalize_and_open(trace);
    litl_read_get_param_10(expect_code(read, 1), p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7],
                           p[8], p[9]);
    assert_memory_equal(p, expected, sizeof p);
    litl_read_get_param_2(expect_code(read, 2), narrow, pointer);
    assert_int_equal(narrow, -7);
    assert_ptr_equal(pointer, p);
    expect_no_more(read);
}

CASE(any_code_is_a_users_code_even_one_that_looks_like_a_link)
{
    static const litl_code_t codes[] = {LITL_OFFSET_CODE, 0, UINT32_MAX, LITL_OFFSET_CODE};
    litl_write_trace_t *trace = start_trace("run", 4096);

    litl_set_timing_method(litl_get_time_none);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        litl_write_probe_reg_1(trace, codes[i], 0);

    litl_read_trace_t *read = finalize_and_open(trace);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        expect_code(read, codes[i]);
    expect_no_more(read);
}

CASE(a_trace_with_no_name_gets_one)
{
    litl_write_trace_t *trace = litl_write_init_trace(4096);
    glob_t found;

    record_filler(trace, 5, 1, 6);
    litl_write_finalize_trace(trace);
    require(!glob("*", 0, NULL, &found));
    assert_int_equal(found.gl_pathc, 1);
    litl_reader_t *reader = open_reader(found.gl_pathv[0]);
    globfree(&found);
    expect_filler(reader, 5);
    expect_end(reader);
}

CASE(probes_return_the_event_and_changes_to_it_are_kept)
{
    litl_write_trace_t *trace = start_trace("run", 4096);
    litl_t *event = litl_write_probe_reg_2(trace, 7, 10, 20);

    require(event);
    assert_int_equal(event->code, 7);
    assert_int_equal(event->type, LITL_TYPE_REGULAR);
    assert_int_equal(event->parameters.regular.param[1], 20);
    assert_int_equal(__litl_get_gen_event_size(event), 14 + 2 * 8);
    event->parameters.regular.param[1] = 21;
    litl_write_probe_pack_2(trace, 8, (char)'a', (short)0, event);
    require(event);
    assert_int_equal(event->type, LITL_TYPE_PACKED);
    assert_int_equal(event->parameters.packed.param[0], 'a');
    assert_int_equal(__litl_get_gen_event_size(event), 17 + 3);

    litl_read_trace_t *read = finalize_and_open(trace);
    assert_int_equal(LITL_READ_REGULAR(expect_code(read, 7))->param[1], 21);
    expect_code(read, 8);
    expect_no_more(read);
}

static void *expect_silence(void *trace)
{
    litl_t *packed;

    litl_write_probe_pack_1(trace, 99, 1, packed);
    assert_null(packed);
    assert_null(litl_write_probe_reg_0(trace, 99));
    assert_null(litl_write_probe_raw(trace, 99, 1, "x"));
    assert_null(__litl_write_get_event(trace, LITL_TYPE_PACKED, 99, 8));
    return NULL;
}

CASE(probes_give_null_while_paused_after_finalizing_and_for_no_trace)
{
    litl_write_trace_t *trace = start_trace("run", 4096);

    expect_silence(NULL);
    litl_write_probe_reg_0(trace, 1);
    litl_write_pause_recording(trace);
    expect_silence(trace);
    run_in_thread(expect_silence, trace);
    litl_write_resume_recording(trace);
    litl_write_probe_reg_0(trace, 2);
    litl_write_pause_recording(trace);

    litl_read_trace_t *read = finalize_and_open(trace);
    litl_write_resume_recording(trace);
    expect_silence(trace);
    expect_code(read, 1);
    expect_code(read, 2);
    expect_no_more(read);
}

/* Offers `count` events to a new trace. Returns how many were kept, which must be the first ones,
 * with the rest counted and reported. */
static uint64_t count_kept(uint32_t buffer_size, void (*set_up)(litl_write_trace_t *),
                           uint64_t count)
{
    capture_stderr();
    litl_write_trace_t *trace = start_trace("run", buffer_size);
    if (set_up)
        set_up(trace);
    record_filler(trace, 0, 1, count);
    litl_write_finalize_trace(trace);
    const char *message = captured_stderr();

    litl_reader_t *reader = open_reader("run");
    uint64_t kept = count - litl_reader_process(reader, 0)->lost;
    assert_int_equal(strstr(message, "lost") != NULL, kept < count);
    for (uint64_t i = 0; i < kept; i++)
        expect_filler(reader, i);
    expect_end(reader);
    return kept;
}

CASE(flushing_is_on_unless_turned_off)
{
    assert_int_equal(count_kept(1024, NULL, 5000), 5000);
}

CASE(with_flushing_off_a_thread_holds_the_bytes_asked_for_and_counts_the_rest)
{
    static const uint32_t sizes[] = {FILLER_EVENT_BYTES, 1000, 8192, 100000, 1 << 20, 3000001};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint64_t fit = sizes[i] / FILLER_EVENT_BYTES;

        assert_in_range(count_kept(sizes[i], litl_write_buffer_flush_off, 2 * fit + 200), fit,
                        2 * fit + 199);
    }
}

CASE(with_flushing_off_small_and_packed_events_take_no_more_room_than_in_litl)
{
    const uint32_t rounds = 20000, round_bytes = 14 + (17 + 1) + (17 + 4);
    litl_write_trace_t *trace = start_trace("run", rounds * round_bytes);
    litl_t *event;

    litl_write_buffer_flush_off(trace);
    for (uint32_t i = 0; i < rounds; i++) {
        assert_non_null(litl_write_probe_reg_0(trace, 1));
        assert_non_null(litl_write_probe_raw(trace, 2, 0, ""));
        litl_write_probe_pack_1(trace, 3, i, event);
        assert_non_null(event);
    }
    litl_write_finalize_trace(trace);
}

CASE(the_variables_set_the_size_and_the_flushing_and_calls_override_them)
{
    setenv("LITL_BUFFER_FLUSH", "0", 1);
    setenv("LITL_BUFFER_SIZE", "94000", 1);
    setenv("LITL_THREAD_SAFETY", "0", 1);
    setenv("LITL_TID_RECORDING", "0", 1);
    assert_in_range(count_kept(64, NULL, 5000), 1000, 2000);
    assert_int_equal(count_kept(64, litl_write_buffer_flush_on, 5000), 5000);
}

CASE(a_null_timing_method_is_refused)
{
    assert_int_equal(litl_set_timing_method(test_clock), 0);
    assert_int_equal(litl_set_timing_method(NULL), -1);
    test_time = 1234;
    assert_int_equal(litl_get_time(), 1234);
}

CASE(resetting_a_process_goes_back_to_its_first_event)
{
    litl_write_trace_t *trace = start_trace("run", 4096);

    for (litl_code_t code = 0; code < 1000; code++)
        litl_write_probe_reg_0(trace, code);
    litl_read_trace_t *read = finalize_and_open(trace);
    for (litl_code_t end = 400; end <= 1000; end += 300) {
        litl_read_reset_process(read->processes[0]);
        for (litl_code_t code = 0; code < end; code++)
            assert_int_equal(LITL_READ_GET_TID(expect_code(read, code)), pthread_self());
    }
    expect_no_more(read);
}

CASE(named_events_reach_the_old_reader_as_raw_text)
{
    litl_start("run");
    LITL_EVENT("send", LITL_INT("peer", -3));
    litl_stop();

    litl_read_trace_t *read = finalize_and_open(NULL);
    litl_read_event_t *event = expect_code(read, 0xffffff00 + LITL_KIND_EVENT);
    assert_int_equal(LITL_READ_GET_TYPE(event), LITL_TYPE_RAW);
    assert_string_equal(LITL_READ_RAW(event)->data, "event send peer=-3");
    expect_no_more(read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(regular_probes_keep_all_arguments_and_get_param_reads_them),
        IN_FOLDER(any_code_is_a_users_code_even_one_that_looks_like_a_link),
        IN_FOLDER(a_trace_with_no_name_gets_one),
        IN_FOLDER(probes_return_the_event_and_changes_to_it_are_kept),
        IN_FOLDER(probes_give_null_while_paused_after_finalizing_and_for_no_trace),
        IN_FOLDER(flushing_is_on_unless_turned_off),
        IN_FOLDER(with_flushing_off_a_thread_holds_the_bytes_asked_for_and_counts_the_rest),
        IN_FOLDER(with_flushing_off_small_and_packed_events_take_no_more_room_than_in_litl),
        IN_FOLDER(the_variables_set_the_size_and_the_flushing_and_calls_override_them),
        IN_FOLDER(a_null_timing_method_is_refused),
        IN_FOLDER(resetting_a_process_goes_back_to_its_first_event),
        IN_FOLDER(named_events_reach_the_old_reader_as_raw_text),
    };

    return RUN_CASES(tests);
}
