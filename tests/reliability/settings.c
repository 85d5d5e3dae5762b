/* Settings as people type them. */
#include "reliability/tally.h"
#include "reliability/writers.h"

#define EVENTS 10000 /* more than the default buffer holds */

static void record(void)
{
    start_recording(TRACE);
    emit_many(0, EVENTS);
    stop_recording();
}

static void run_with(const char *variable, const char *value)
{
    start_round("%s=\"%s\"", variable, value);
    setenv(variable, value, 1);
    child_run(record, 0);
    unsetenv(variable);
}

static void expect_buffer_size(uint64_t size)
{
    shell(0, "litl_print -f " TRACE " | sed -n 's/^ buffer_size//p'");
    require_equal(strtoull(shell_stdout(), NULL, 10), size);
}

static void expect_default(const char *variable, const char *value)
{
    run_with(variable, value);
    expect_all_events(TRACE);
    require_equal(warning_count(), 1);
    require_text(child_stderr(), variable);
    require_text(child_stderr(), value);
}

TEST(sizes_take_units_and_stray_spaces)
{
    static const struct {
        const char *text;
        uint64_t size;
    } sizes[] = {{"16M", 16777216}, {"16MB", 16777216},     {"16 MiB", 16777216},
                 {"64k", 65536},    {"  64 K\t", 65536},    {"16m\n", 16777216},
                 {"5000", 5000},    {" 1.5 mib ", 1572864}, {"", 262144}};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        api = i % 2;
        run_with("LITL_BUFFER_SIZE", sizes[i].text);
        expect_clean_trace(TRACE);
        expect_buffer_size(sizes[i].size);
    }
}

TEST(any_other_size_warns_and_gives_the_default)
{
    static const char *const values[] = {"16 MiBs", "lots", "-1",  "0",  "M",
                                         "1 6M",    "1e6",  "16X", "4G", "99999999999999999999"};

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        api = i % 2;
        expect_default("LITL_BUFFER_SIZE", values[i]);
        expect_buffer_size(262144);
    }
}

TEST(switches_take_every_spelling_in_any_case)
{
    static const char *const pairs[][2] = {{"1", "0"},    {"on", "off"},     {"true", "false"},
                                           {"yes", "no"}, {"ON", "Off"},     {"True", "FALSE"},
                                           {"yEs", "NO"}, {" on ", "\toff "}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        api = i % 2;
        run_with("LITL_BUFFER_FLUSH", pairs[i][0]);
        expect_clean_trace(TRACE);
        run_with("LITL_BUFFER_FLUSH", pairs[i][1]);
        expect_losses_counted(TRACE);
        require(tally.lost > 0 && tally.total == tally.writers[0].next && warning_count() == 1);
        require_text(child_stderr(), "flushing is off");
    }
}

TEST(any_other_switch_warns_and_gives_the_default)
{
    static const char *const variables[] = {"LITL_BUFFER_FLUSH", "LITL_THREAD_SAFETY",
                                            "LITL_TID_RECORDING", "LITL_COMPRESS"};
    static const char *const values[] = {"2", "00", "offf", "o n", "disabled"};

    for (size_t i = 0; i < COUNT_OF(variables) * COUNT_OF(values); i++) {
        api = i % 2;
        expect_default(variables[i / COUNT_OF(values)], values[i % COUNT_OF(values)]);
    }
}

TEST(words_take_any_case_and_others_warn)
{
    api = API_NAMED;
    run_with("LITL_BUFFER_BACKING", " Touch ");
    expect_clean_trace(TRACE);
    require(!strcmp(tally.backing, "touch"));
    expect_default("LITL_BUFFER_BACKING", "disk");
    require(!strcmp(tally.backing, "file"));

    run_with("LITL_TIMING_METHOD", "REALTIME ");
    expect_clean_trace(TRACE);
    require(!strcmp(tally.clock, "realtime"));
    expect_default("LITL_TIMING_METHOD", "sundial");
    require(!strcmp(tally.clock, "counter") || !strcmp(tally.clock, "monotonic_raw"));
}

RUN_TESTS(CASE(sizes_take_units_and_stray_spaces), CASE(any_other_size_warns_and_gives_the_default),
          CASE(switches_take_every_spelling_in_any_case),
          CASE(any_other_switch_warns_and_gives_the_default),
          CASE(words_take_any_case_and_others_warn))
