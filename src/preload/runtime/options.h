/* The variables that steer liblitl-alloc, which litl_record sets from its options. */
#ifndef PRELOAD_RUNTIME_OPTIONS_H
#define PRELOAD_RUNTIME_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_DEPTH 512
#define MAX_DEPTH 4096

/* The process id of the first process, as it is passed to the others. */
#define FIRST_PID_VARIABLE "LITL_RECORD_PID"

/* Between the patterns of a list. Names have commas and spaces in them. */
#define PATTERN_SEPARATOR ";"

struct options {
    uint64_t tracers; /* a bit for each tracer_id */
    uint64_t depth, sample;
    uint64_t min_duration, has_include, has_exclude;
    uint64_t cpu_rate, cpu_system;
    uint64_t toggle_signal, snapshot_signal, dump_signal;
    uint64_t snapshots; /* of enum snapshot_cause */
    uint64_t children, paused, free_stacks, event_stacks, check_stacks, call_sites; /* switches */
    uint64_t python_frames, python_objects;
    uint64_t page_samples; /* a switch, for those that come with the tracer `malloc` */
};

struct option_rule {
    const char *variable;
    const char *expected; /* in words that follow "is not" */
    bool (*parse)(const char *text, uint64_t *value);
    unsigned offset; /* in struct options */
    char separator;  /* of a list */
    uint64_t fallback;
};

enum option_name {
    OPTION_TRACE,
    OPTION_CALL_SITES,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_MIN_DURATION,
    OPTION_CPU_RATE,
    OPTION_CPU_SYSTEM,
    OPTION_DEPTH,
    OPTION_SAMPLE,
    OPTION_TOGGLE_SIGNAL,
    OPTION_DUMP_SIGNAL,
    OPTION_CHILDREN,
    OPTION_PAUSED,
    OPTION_FREE_STACKS,
    OPTION_EVENT_STACKS,
    OPTION_CHECK_STACKS,
    OPTION_PYTHON_FRAMES,
    OPTION_PYTHON_OBJECTS,
    OPTION_PAGE_SAMPLES,
    OPTION_SNAPSHOT,
    OPTION_SNAPSHOT_SIGNAL,
    OPTION_COUNT
};

extern const struct option_rule option_rules[OPTION_COUNT];

/* Reads the environment, and calls `complain`, if given, for each value that makes no sense. */
void options_read(struct options *options,
                  void (*complain)(const struct option_rule *, const char *));

/* The same, from variables that `get` gives. */
void options_read_from(struct options *options, const char *(*get)(const char *variable),
                       void (*complain)(const struct option_rule *, const char *));

#endif
