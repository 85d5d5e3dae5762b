/* Parses the variables of liblitl-alloc. */
#include "config.h"

#include "preload/runtime/options.h"

#include <signal.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "base/signals.h"
#include "format/snapshot.h"
#include "format/tracers.h"

static bool parse_depth(const char *text, uint64_t *value)
{
    return parse_number(text, value) && *value <= MAX_DEPTH;
}

static bool parse_rate(const char *text, uint64_t *value)
{
    return parse_number(text, value) && *value >= 1 && *value <= 10000;
}

static bool parse_interval(const char *text, uint64_t *value)
{
    return parse_size(text, value) && *value <= (uint64_t)1 << 40;
}

static bool parse_on_off(const char *text, uint64_t *value)
{
    bool on = false, is_valid = parse_switch(text, &on);

    *value = on;
    return is_valid;
}

/* Words with commas between them, each of which stands for a bit. */
static bool parse_set(const char *text, uint64_t *value, unsigned (*bit_of)(const char *word))
{
    *value = 0;
    do {
        size_t size = strcspn(text, ",");
        char word[32] = "";

        memcpy(word, text, MIN(size, sizeof word - 1));
        unsigned bit = bit_of(word);
        if (!bit)
            return false;
        *value |= bit;
        text += size;
    } while (*text++);
    return true;
}

/* "peak" or "peak:5%". */
static unsigned peak_named(const char *word)
{
    char copy[32] = "";
    uint64_t percent = 0;

    memcpy(copy, word, strnlen(word, sizeof copy - 1));
    char *step = strchr(copy, ':'), *sign = strrchr(copy, '%');
    if (step)
        *step++ = '\0';
    if (step && sign && parse_is_word(sign + 1, ""))
        *sign = '\0';
    if (!parse_is_word(copy, "peak") ||
        (step && (!parse_number(step, &percent) || !percent || percent > 100)))
        return 0;
    return CAUSE_PEAK | (unsigned)percent << PEAK_PERCENT_SHIFT;
}

static unsigned cause_named(const char *word)
{
    return parse_is_word(word, "call")     ? CAUSE_CALL
           : parse_is_word(word, "signal") ? CAUSE_SIGNAL
           : parse_is_word(word, "exit")   ? CAUSE_EXIT
                                           : peak_named(word);
}

static bool parse_causes(const char *text, uint64_t *value)
{
    /* Two steps would mix their bits. */
    return strchr(text, ':') == strrchr(text, ':') && parse_set(text, value, cause_named);
}

static unsigned tracer_named(const char *word)
{
    for (enum tracer_id id = TRACER_MALLOC; id < TRACER_ID_COUNT; id++)
        if (parse_is_word(word, tracer_name(id)))
            return 1u << id;
    return 0;
}

static bool parse_tracers(const char *text, uint64_t *value)
{
    return parse_set(text, value, tracer_named);
}

static bool parse_patterns(const char *text, uint64_t *value)
{
    return (*value = text[strspn(text, PATTERN_SEPARATOR)] != '\0');
}

#define PATTERNS "a pattern for the names of functions"
#define AT(member) offsetof(struct options, member)
const struct option_rule option_rules[OPTION_COUNT] = {
    [OPTION_TRACE] = {"LITL_TRACE", "a list, with commas, of modules among " TRACER_NAMES,
                      parse_tracers, .offset = AT(tracers), .fallback = 1 << TRACER_MALLOC,
                      .separator = ','},
    [OPTION_CALL_SITES] = {"LITL_CALL_SITES", "on or off", parse_on_off, .offset = AT(call_sites)},
    [OPTION_INCLUDE] = {"LITL_INCLUDE", PATTERNS, parse_patterns, .offset = AT(has_include),
                        .separator = ';'},
    [OPTION_EXCLUDE] = {"LITL_EXCLUDE", PATTERNS, parse_patterns, .offset = AT(has_exclude),
                        .separator = ';'},
    [OPTION_MIN_DURATION] = {"LITL_MIN_DURATION", "a duration (try 10us)", parse_duration,
                             .offset = AT(min_duration)},
    [OPTION_CPU_RATE] = {"LITL_CPU_RATE", "a rate from 1 to 10000", parse_rate,
                         .offset = AT(cpu_rate)},
    [OPTION_CPU_SYSTEM] = {"LITL_CPU_SYSTEM", "on or off", parse_on_off, .offset = AT(cpu_system)},
    [OPTION_DEPTH] = {"LITL_DEPTH", "a depth from 0 to 4096", parse_depth, .offset = AT(depth),
                      .fallback = DEFAULT_DEPTH},
    [OPTION_SAMPLE] = {"LITL_SAMPLE", "a size up to 1024G (try 512K)", parse_interval,
                       .offset = AT(sample)},
    [OPTION_TOGGLE_SIGNAL] = {"LITL_TOGGLE_SIGNAL", SIGNALS_CHOICE, signals_parse,
                              .offset = AT(toggle_signal)},
    [OPTION_DUMP_SIGNAL] = {DUMP_SIGNAL_VARIABLE, SIGNALS_CHOICE, signals_parse,
                            .offset = AT(dump_signal)},
    [OPTION_CHILDREN] = {"LITL_CHILDREN", "on or off", parse_on_off, .offset = AT(children),
                         .fallback = 1},
    [OPTION_PAUSED] = {"LITL_PAUSED", "on or off", parse_on_off, .offset = AT(paused)},
    [OPTION_FREE_STACKS] = {"LITL_FREE_STACKS", "on or off", parse_on_off,
                            .offset = AT(free_stacks)},
    [OPTION_EVENT_STACKS] = {"LITL_EVENT_STACKS", "on or off", parse_on_off,
                             .offset = AT(event_stacks)},
    [OPTION_CHECK_STACKS] = {"LITL_CHECK_STACKS", "on or off", parse_on_off,
                             .offset = AT(check_stacks)},
    [OPTION_PYTHON_FRAMES] = {"LITL_PYTHON_FRAMES", "on or off", parse_on_off,
                              .offset = AT(python_frames), .fallback = 1},
    [OPTION_PYTHON_OBJECTS] = {"LITL_PYTHON_OBJECTS", "on or off", parse_on_off,
                               .offset = AT(python_objects)},
    [OPTION_PAGE_SAMPLES] = {"LITL_PAGE_SAMPLES", "on or off", parse_on_off,
                             .offset = AT(page_samples), .fallback = 1},
    [OPTION_SNAPSHOT] =
        {
            "LITL_SNAPSHOT",
            "peak, peak:N% (once, N from 1 to 100), exit, signal or call, or several with commas",
            parse_causes, .offset = AT(snapshots), .separator = ','},
    [OPTION_SNAPSHOT_SIGNAL] = {"LITL_SNAPSHOT_SIGNAL", SIGNALS_CHOICE, signals_parse,
                                .offset = AT(snapshot_signal)}};

static const char *from_environment(const char *variable)
{
    return getenv(variable);
}

void options_read(struct options *options,
                  void (*complain)(const struct option_rule *, const char *))
{
    options_read_from(options, from_environment, complain);
}

void options_read_from(struct options *options, const char *(*get)(const char *variable),
                       void (*complain)(const struct option_rule *, const char *))
{
    for (const struct option_rule *rule = option_rules; rule < option_rules + OPTION_COUNT;
         rule++) {
        const char *text = get(rule->variable);
        bool is_given = text && !parse_is_word(text, "");
        uint64_t value = rule->fallback;

        if (is_given && !rule->parse(text, &value)) {
            value = rule->fallback;
            if (complain)
                complain(rule, text);
        }
        memcpy((char *)options + rule->offset, &value, sizeof value);
    }
    /* Pages say little without the blocks that lie in them. */
    if (options->tracers >> TRACER_PAGES & 1)
        options->tracers |= 1 << TRACER_MALLOC;
    if (options->paused && !options->toggle_signal)
        options->toggle_signal = options->dump_signal == SIGUSR2 ? SIGUSR1 : SIGUSR2;
    if (options->snapshot_signal)
        options->snapshots |= CAUSE_SIGNAL;
    else if (options->snapshots & CAUSE_SIGNAL)
        options->snapshot_signal =
            options->toggle_signal == SIGUSR1 || options->dump_signal == SIGUSR1 ? SIGUSR2
                                                                                 : SIGUSR1;
}
