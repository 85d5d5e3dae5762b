/* A trace being recorded: what its threads share. Call these inside a guard. They take the trace's
 * lock themselves, deal with their own failures, and warn at most once for each trace. */
#ifndef RECORD_TRACE_H
#define RECORD_TRACE_H

#include "format/compress.h"
#include "record/backing.h"
#include "record/calibrate.h"
#include "record/gate.h"
#include "record/lock.h"
#include "record/preload.h"
#include "record/sink.h"

#define COMMAND_SIZE 4096

struct trace {
    /* Under the registry's lock. */
    struct trace *next;
    uint32_t stream_count;
    bool takes_definitions;
    bool is_preloaded;      /* liblitl-alloc started it, so litl_stop leaves it running */
    bool ends_with_process; /* so the kernel is about to take back its memory, at less cost */
    bool inherits_unseen;   /* what bypasses the hooks here does so in forked children too */
    bool is_on_trial;       /* it is given up if its file cannot be created */

    struct gate *gate;
    struct settings settings;
    struct preload preload;
    struct fold *fold;       /* null without a ring or a summary */
    struct ring *ring;       /* may be null */
    struct summary *summary; /* may be null */
    atomic_bool flushes, has_warned;
    atomic_bool is_finishing; /* so events that cannot be written stay in their buffers */

    struct lock clock_lock;
    struct calibration calibration;
    uint64_t scale_version;

    struct lock lock; /* over all that follows */
    bool is_started, is_named, has_parent, has_topology;
    bool is_suspended; /* closed for an exec, which may yet fail */
    const char *clock; /* the name of the timing method that readers should assume */
    int failure;       /* the latest, as a negative errno value */
    int side_failure;  /* why some buffers are not in the side file */
    enum backing backing;
    uint32_t definitions_written;
    uint64_t lost;       /* by the trace as a whole */
    uint64_t lanes_lost; /* what its lanes have reported of their own counts */
    int64_t start_time, start_wall_time, fork_time;
    uint8_t parent[FORMAT_ID_SIZE];
    char pattern[PATH_MAX];
    char overlong_name[64]; /* the start of one that did not fit there */
    struct sink sink;
    struct side_file side;
    char command[COMMAND_SIZE];
    uint8_t chunk[COMMAND_SIZE + 3 * PATH_MAX];
};

static inline bool trace_compresses(const struct trace *trace)
{
    return trace->settings.compress && compress_is_ready();
}

/* Creates no file yet. Null when out of memory. */
struct trace *trace_new(struct gate *gate, const uint32_t *buffer_size);

/* Takes a pattern, as name.h describes. A file that exists already moves. */
void trace_set_name(struct trace *trace, const char *pattern, enum sink_claim claim);

/* Creates the trace's files, unless that has been tried. Needs the registry's lock. Returns 0 or a
 * negative errno value. */
int trace_start(struct trace *trace);

/* Maps a region with the best backing available, from `best` down to `worst`. False if there is
 * none. */
bool trace_map_region(struct trace *trace, struct region *region, enum backing best,
                      enum backing worst);

/* Appends wrapped chunks that lie end to end, mostly in one write. False if one could not be
 * written: its events count as lost, and if it has none, the trace is marked as incomplete. */
bool trace_append_all(struct trace *trace, uint8_t *chunks, size_t size);

static inline bool trace_append(struct trace *trace, uint8_t *chunk)
{
    return trace_append_all(trace, chunk, chunk_total_size(chunk));
}

void trace_write_definitions(struct trace *trace);

/* Counts events that no lane counts, or passes on part of a lane's count. */
void trace_lose(struct trace *trace, uint64_t count, const char *reason);
void trace_note_lane_losses(struct trace *trace, uint64_t count);

/* Makes the times of all earlier ticks final, and refreshes a copy of the scale if it is old. */
void trace_check_clock(struct trace *trace, struct scale *copy, uint64_t *version);

/* Appends the latest measurement of the node's clock. Needs the registry's lock. */
void trace_note_clocks(struct trace *trace);

/* The header is rewritten in place, so this works on a full disk too. */
void trace_set_flag(struct trace *trace, enum header_flag flag);

/* Call when the timing method may have changed. */
void trace_note_timing(struct trace *trace);

/* Closes the member and removes the side file, once no lane is left. Whatever needs either opens
 * them again. Needs the registry's lock. */
void trace_suspend(struct trace *trace);

/* Closes the file and frees the trace. Returns 0, or a negative errno value if it is not whole. */
int trace_finish(struct trace *trace, bool finalized);

/* In a forked child: leaves the parent's files alone, and becomes a trace that has not started. */
void trace_renew(struct trace *trace, int64_t fork_time);

/* Writes a chunk that describes the process into `trace->chunk`. Needs the trace's lock. */
void trace_describe(struct trace *trace);

/* The same, and appends it. */
void trace_write_description(struct trace *trace);

#endif
