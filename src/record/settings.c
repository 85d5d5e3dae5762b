/* Reads and checks the recorder's environment variables. */
#include "config.h"

#include "record/settings.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/name.h"
#include "base/parse.h"
#include "base/rank.h"
#include "format/compress.h"
#include "record/attached.h"
#include "record/clock.h"
#include "record/summary.h"
#include "record/sys.h"
#include "record/warn.h"

const char *const backing_names[] = {"file", "populate", "touch", "malloc"};

static const char *_Atomic given_entries;

void settings_use(const char *entries)
{
    given_entries = entries;
}

static const char *find_entry(const char *entries, const char *variable)
{
    for (size_t size = strlen(variable); *entries; entries += strlen(entries) + 1)
        if (!strncmp(entries, variable, size) && entries[size] == '=')
            return entries + size + 1;
    return NULL;
}

const char *settings_get(const char *variable)
{
    const char *entries = given_entries;
    const char *value = entries ? find_entry(entries, variable) : getenv(variable);

    return value && !parse_is_word(value, "") ? value : NULL;
}

static bool read_switch(const char *variable, bool fallback, atomic_bool *warned)
{
    const char *value = settings_get(variable);

    if (value && !parse_switch(value, &fallback))
        warn_once(warned, "%s=\"%.100s\" is neither on nor off; using %s", variable, value,
                  fallback ? "on" : "off");
    return fallback;
}

static uint32_t read_buffer_size(uint32_t fallback)
{
    static atomic_bool warned;
    const char *value = settings_get("LITL_BUFFER_SIZE");
    uint64_t size = 0;

    if (!value)
        return fallback;
    if (parse_size(value, &size) && size && size <= UINT32_MAX)
        return (uint32_t)size;
    unsigned power = !fallback || fallback % 1024 ? 0 : fallback % (1 << 20) ? 1 : 2;
    warn_once(&warned, "LITL_BUFFER_SIZE=\"%.100s\" is not a size%s (try 16M); using %u%s", value,
              size ? " below 4G" : "", (unsigned)(fallback >> 10 * power),
              (const char *[]){"", "K", "M"}[power]);
    return fallback;
}

uint64_t settings_least_ring(void)
{
    return MAX((uint64_t)128 << 10, (uint64_t)16 * sys_page_size());
}

/* Whoever asks for a ring must not get a trace that fills the disk, even after a slip. */
static uint64_t read_ring_size(void)
{
    static atomic_bool warned;
    const char *value = settings_get(RING_VARIABLE);
    uint64_t size = (uint64_t)64 << 20, least = settings_least_ring();
    bool is_on = true;

    if (!value || (parse_switch(value, &is_on) && !is_on))
        return 0;
    if (!parse_size(value, &size))
        warn_once(&warned, RING_VARIABLE "=\"%.100s\" is not a size; using 64M", value);
    else if (size < least)
        warn_once(&warned, RING_VARIABLE "=\"%.100s\" is too small for a ring; using %uK", value,
                  (unsigned)(least >> 10));
    return MIN(MAX(size, least), (uint64_t)1 << 50);
}

/* Buffers count toward a ring's size, so they start small whoever has chosen theirs. */
static void fit_to_ring(struct settings *settings)
{
    settings->flush = true;
    settings->has_buffer_size = false;
    settings->buffer_size = (uint32_t)MIN(settings->buffer_size, settings->ring_size / 16);
}

static void read_summary(struct settings *settings)
{
    static atomic_bool warned;
    const char *value = settings_get(SUMMARY_VARIABLE);

    settings->summary_has_events = value && !strcmp(value, SUMMARY_WITH_EVENTS);
    settings->is_summary =
        settings->summary_has_events || read_switch(SUMMARY_VARIABLE, false, &warned);
    if (settings->is_summary && settings->ring_size)
        warn_once(&warned, SUMMARY_VARIABLE " does not go with " RING_VARIABLE "; keeping a ring");
    settings->is_summary &= !settings->ring_size;
}

static enum backing read_backing(void)
{
    static atomic_bool warned;
    const char *value = settings_get("LITL_BUFFER_BACKING");

    if (!sys_can_map()) {
        if (value && !parse_is_word(value, backing_names[BACKING_MALLOC]))
            warn_once(&warned,
                      "LITL_BUFFER_BACKING=\"%.100s\": this system has no mmap; using malloc, "
                      "so a kill loses what is buffered",
                      value);
        return BACKING_MALLOC;
    }
    for (enum backing backing = 0; value && backing <= BACKING_MALLOC; backing++)
        if (parse_is_word(value, backing_names[backing]))
            return backing;
    if (value)
        warn_once(
            &warned,
            "LITL_BUFFER_BACKING=\"%.100s\" is not file, populate, touch or malloc; using file",
            value);
    return BACKING_FILE;
}

static bool read_compress(void)
{
    static atomic_bool warned;
    const char *value = settings_get(COMPRESS_VARIABLE);
    bool on = value && parse_is_word(value, "zstd");

    if (value && !on && !parse_is_word(value, "none") && !parse_switch(value, &on))
        warn_once(&warned, "LITL_COMPRESS=\"%.100s\" is not zstd or none; using none", value);
#ifndef HAVE_ZSTD
    if (on)
        warn_once(&warned, "LITL_COMPRESS: this build lacks zstd (install libzstd-dev and build "
                           "again); using none");
#endif
    return on;
}

void settings_load_compressor(void)
{
#ifdef HAVE_ZSTD
    static atomic_bool warned;

    if (read_compress() && !compress_is_available())
        warn_once(&warned, "LITL_COMPRESS: cannot load libzstd.so.1; using none");
#endif
}

void settings_read(struct settings *settings, const uint32_t *buffer_size)
{
    /* These change nothing here, but a mistake in one is still worth a word. */
    static atomic_bool warned[4];
    read_switch("LITL_THREAD_SAFETY", true, &warned[0]);
    read_switch("LITL_TID_RECORDING", true, &warned[1]);
    read_switch("LITL_PORTABLE", false, &warned[2]);

    settings->flush = read_switch("LITL_BUFFER_FLUSH", true, &warned[3]);
    settings->buffer_size = read_buffer_size(buffer_size ? *buffer_size : DEFAULT_BUFFER_SIZE);
    settings->has_buffer_size = buffer_size || settings_get("LITL_BUFFER_SIZE");
    settings->backing = read_backing();
    settings->compress = read_compress();
    if ((settings->ring_size = read_ring_size()))
        fit_to_ring(settings);
    read_summary(settings);

    const char *folder = settings_get("LITL_BUFFER_DIR");
    if (!folder || !name_resolve(settings->buffer_folder, folder))
        settings->buffer_folder[0] = '\0';
}

bool settings_want_rank(void)
{
    static atomic_bool warned;
    const char *list = settings_get(RANKS_VARIABLE);
    bool is_wanted = true;

    if (list && !rank_look_up(list, &is_wanted))
        warn_once(&warned,
                  RANKS_VARIABLE "=\"%.100s\" is not a list of ranks (try 0,8-15); recording all",
                  list);
    return is_wanted;
}

bool settings_want_topology(void)
{
    static atomic_bool warned;

    return read_switch("LITL_TOPOLOGY", true, &warned);
}

void settings_apply_timing(void)
{
    static atomic_bool warned;
    static _Atomic uint64_t applied;
    const char *value = settings_get("LITL_TIMING_METHOD");

    /* Only once, so that a later trace does not undo the program's litl_set_timing_method. */
    if (!value || atomic_exchange(&applied, hash_bytes(1, value, strlen(value))) ==
                      hash_bytes(1, value, strlen(value)))
        return;
    litl_timing_method_t method = clock_find_method(value);
    if (method)
        clock_choose(method);
    else
        warn_once(&warned,
                  "LITL_TIMING_METHOD=\"%.100s\" is not ticks, monotonic_raw, monotonic, realtime, "
                  "process_cputime, thread_cputime or none; using ticks",
                  value);
}
