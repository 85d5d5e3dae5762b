/* The environment variables that steer a trace. Call these inside a guard. */
#ifndef RECORD_SETTINGS_H
#define RECORD_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the most wanted to the least. */
enum backing { BACKING_FILE, BACKING_POPULATE, BACKING_TOUCH, BACKING_MALLOC };
extern const char *const backing_names[];

#define DEFAULT_BUFFER_SIZE ((uint32_t)256 << 10)

#define RING_VARIABLE "LITL_RING"

/* A side file takes whole pages. */
uint64_t settings_least_ring(void);

struct settings {
    uint32_t buffer_size;
    enum backing backing;
    bool has_buffer_size; /* somebody chose it, so threads get all of it at once */
    bool flush, compress;
    bool is_summary, summary_has_events;
    uint64_t ring_size;           /* 0 without a ring */
    char buffer_folder[PATH_MAX]; /* absolute, or empty */
};

/* A value that makes no sense gets one warning, and the default. `buffer_size` is the program's
 * choice, or null. */
void settings_read(struct settings *settings, const uint32_t *buffer_size);

#define COMPRESS_VARIABLE "LITL_COMPRESS"

/* Loads libzstd if that variable asks for it. Not for signal handlers; hold no lock. */
void settings_load_compressor(void);

/* Null if the variable is unset or blank. */
const char *settings_get(const char *variable);

/* Whether LITL_RANKS lets this process record, and LITL_TOPOLOGY lets it ask hwloc. */
bool settings_want_rank(void);
bool settings_want_topology(void);

/* Applies LITL_TIMING_METHOD, the first time that it has a given value. */
void settings_apply_timing(void);

#endif
