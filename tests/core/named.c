/* The macros and the controls of litl.h. */
#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "cases.h"
#include "litl.h"
#include "support.h"

static litl_reader_t *stop_and_read(void)
{
    assert_int_equal(litl_stop(), 0);
    return open_reader("run.litl");
}

static const litl_event_t *expect_named(litl_reader_t *reader, litl_kind_t kind, const char *name,
                                        unsigned field_count)
{
    const litl_event_t *event = next_event(reader);

    assert_int_equal(event->kind, kind);
    assert_string_equal(event->name, name);
    assert_int_equal(event->field_count, field_count);
    return event;
}

static litl_value_t field(const litl_event_t *event, unsigned index, const char *name,
                          litl_field_type_t type)
{
    assert_string_equal(event->fields[index].name, name);
    assert_int_equal(event->fields[index].type, type);
    return event->values[index];
}

CASE(macros_keep_each_type_of_field)
{
    char text[] = "copied";

    litl_start("run.litl");
    for (int i = 0; i < 2; i++)
        LITL_EVENT("numbers", LITL_INT("i", (short)-i), LITL_UINT("u", UINT64_MAX),
                   LITL_DOUBLE("d", 0.25f), LITL_POINTER("p", text));
    LITL_EVENT("texts", LITL_STRING("s", text), LITL_INT("i", 7), LITL_STRING("null", NULL));
    text[0] = 'X';

    litl_reader_t *reader = stop_and_read();
    const litl_event_t *event;
    for (int i = 0; i < 2; i++) {
        event = expect_named(reader, LITL_KIND_EVENT, "numbers", 4);
        assert_int_equal(field(event, 0, "i", LITL_FIELD_INT).i, -i);
        assert_int_equal(field(event, 1, "u", LITL_FIELD_UINT).u, UINT64_MAX);
        assert_true(field(event, 2, "d", LITL_FIELD_DOUBLE).d == 0.25);
        assert_int_equal(field(event, 3, "p", LITL_FIELD_POINTER).u, (uintptr_t)text);
    }
    event = expect_named(reader, LITL_KIND_EVENT, "texts", 3);
    assert_string_equal(field(event, 0, "s", LITL_FIELD_STRING).s, "copied");
    assert_int_equal(field(event, 1, "i", LITL_FIELD_INT).i, 7);
    assert_string_equal(field(event, 2, "null", LITL_FIELD_STRING).s, "");
    expect_end(reader);
}

CASE(a_counter_takes_the_type_of_its_value_and_evaluates_it_once)
{
    int64_t whole = INT64_MAX - 1;

    litl_start("run.litl");
    LITL_COUNTER("whole", whole++);
    LITL_COUNTER("real", 1.5f);
    assert_int_equal(whole, INT64_MAX);

    litl_reader_t *reader = stop_and_read();
    assert_int_equal(
        field(expect_named(reader, LITL_KIND_COUNTER, "whole", 1), 0, "value", LITL_FIELD_INT).i,
        INT64_MAX - 1);
    assert_true(
        field(expect_named(reader, LITL_KIND_COUNTER, "real", 1), 0, "value", LITL_FIELD_DOUBLE)
            .d == 1.5);
    expect_end(reader);
}

static int leave_scopes_early(void)
{
    LITL_SCOPE(__func__);
    for (int i = 5;; i++) {
        LITL_SCOPE("loop", LITL_INT("i", i));
        if (i == 6)
            return i;
    }
}

CASE(scopes_end_however_their_block_is_left)
{
    litl_start("run.litl");
    LITL_BEGIN("outer");
    LITL_END("outer", LITL_INT("result", leave_scopes_early()));

    litl_reader_t *reader = stop_and_read();
    expect_named(reader, LITL_KIND_BEGIN, "outer", 0);
    expect_named(reader, LITL_KIND_BEGIN, "leave_scopes_early", 0);
    for (int i = 5; i <= 6; i++) {
        assert_int_equal(expect_named(reader, LITL_KIND_BEGIN, "loop", 1)->values->i, i);
        expect_named(reader, LITL_KIND_END, "loop", 0);
    }
    expect_named(reader, LITL_KIND_END, "leave_scopes_early", 0);
    assert_int_equal(expect_named(reader, LITL_KIND_END, "outer", 1)->values->i, 6);
    expect_end(reader);
}

static int ticks;

static void *tick(void *unused)
{
    LITL_EVENT("tick", LITL_INT("n", ++ticks));
    return unused;
}

CASE(probes_evaluate_nothing_before_the_start_while_paused_or_after_the_stop)
{
    ticks = 0;
    tick(NULL);
    litl_start("run.litl");
    tick(NULL);
    litl_pause();
    tick(NULL);
    run_in_thread(tick, NULL);
    litl_heap_free_all(litl_heap_define("pool"));
    litl_resume();
    tick(NULL);

    litl_reader_t *reader = stop_and_read();
    tick(NULL);
    assert_int_equal(ticks, 2);
    assert_int_equal(litl_reader_process(reader, 0)->lost, 0);
    assert_int_equal(expect_named(reader, LITL_KIND_EVENT, "tick", 1)->values->i, 1);
    /* The pause has hidden something from a heap's history. */
    expect_named(reader, LITL_KIND_EVENT, "recording_resumed", 0);
    assert_int_equal(expect_named(reader, LITL_KIND_EVENT, "tick", 1)->values->i, 2);
    expect_end(reader);
}

CASE(a_probe_still_has_its_name_in_a_second_trace)
{
    ticks = 0;
    for (int n = 1; n <= 2; n++) {
        assert_int_equal(litl_start("run.litl"), 0);
        tick(NULL);
        litl_reader_t *reader = stop_and_read();
        assert_int_equal(expect_named(reader, LITL_KIND_EVENT, "tick", 1)->values->i, n);
        expect_end(reader);
    }
}

static void *tick_under_name(void *name)
{
    tick(NULL);
    litl_name_thread(name);
    return NULL;
}

CASE(threads_have_their_names_cut_at_63_bytes)
{
    char long_name[100] = {0};

    memset(long_name, 'n', sizeof long_name - 1);
    litl_start("run.litl");
    run_in_thread(tick_under_name, "solver");
    run_in_thread(tick_under_name, long_name);

    litl_reader_t *reader = stop_and_read();
    long_name[63] = '\0';
    assert_string_equal(next_event(reader)->thread->name, "solver");
    assert_string_equal(next_event(reader)->thread->name, long_name);
    expect_end(reader);
}

CASE(equal_definitions_share_an_id_and_invalid_ones_get_none)
{
    const litl_field_t number = {"n", LITL_FIELD_INT}, text = {"n", LITL_FIELD_STRING};
    litl_field_t many[LITL_MAX_FIELDS + 1];
    litl_id_t id = litl_define(LITL_KIND_EVENT, "same", &number, 1);

    for (size_t i = 0; i < COUNT_OF(many); i++)
        many[i] = (litl_field_t){&"abcdefghijklmnopq"[i], LITL_FIELD_INT};
    assert_int_not_equal(id, 0);
    assert_int_equal(litl_define(LITL_KIND_EVENT, (char[]){"same"}, &number, 1), id);
    assert_int_not_equal(litl_define(LITL_KIND_BEGIN, "same", &number, 1), id);
    assert_int_not_equal(litl_define(LITL_KIND_EVENT, "same", &text, 1), id);
    assert_int_equal(litl_define(LITL_KIND_EVENT, NULL, NULL, 0), 0);
    assert_int_equal(litl_define(LITL_KIND_ALLOC, "bad", NULL, 0), 0);
    assert_int_equal(litl_define(LITL_KIND_COUNTER, "bad", &text, 1), 0);
    assert_int_equal(litl_define(LITL_KIND_EVENT, "bad", many, COUNT_OF(many)), 0);
}

CASE(probes_given_no_id_count_as_lost)
{
    capture_stderr();
    litl_start("run.litl");
    litl_emit(0, NULL);
    litl_heap_free(0, "");
    litl_stop();
    assert_non_null(strstr(captured_stderr(), "no valid definition"));

    litl_reader_t *reader = open_reader("run.litl");
    assert_int_equal(litl_reader_process(reader, 0)->lost, 2);
    expect_end(reader);
}

CASE(starting_returns_its_errors_and_leaves_errno_alone)
{
    capture_stderr();
    errno = EDOM;
    int result = litl_start("/dev/null/run.litl"), errnum = errno;
    captured_stderr();
    assert_int_equal(result, -ENOTDIR);
    assert_int_equal(errnum, EDOM);
    assert_int_equal(litl_start("run.litl"), 0);
    assert_int_equal(litl_start("other.litl"), -EALREADY);
    expect_end(stop_and_read());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(macros_keep_each_type_of_field),
        IN_FOLDER(a_counter_takes_the_type_of_its_value_and_evaluates_it_once),
        IN_FOLDER(scopes_end_however_their_block_is_left),
        IN_FOLDER(probes_evaluate_nothing_before_the_start_while_paused_or_after_the_stop),
        IN_FOLDER(a_probe_still_has_its_name_in_a_second_trace),
        IN_FOLDER(threads_have_their_names_cut_at_63_bytes),
        IN_FOLDER(equal_definitions_share_an_id_and_invalid_ones_get_none),
        IN_FOLDER(probes_given_no_id_count_as_lost),
        IN_FOLDER(starting_returns_its_errors_and_leaves_errno_alone),
    };

    return RUN_CASES(tests);
}
