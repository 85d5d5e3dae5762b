/* A summary: a trace that keeps totals in place of its events. Only the process's trace can be one.
 *
 * Its file has no events, and gets its totals when it is closed. Until then a copy of them is
 * written now and then, and soon after the heap has grown; see summary_copy.h. */
#ifndef RECORD_SUMMARY_H
#define RECORD_SUMMARY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct summary;
struct trace;
struct registry;
struct lane;
struct side_segment;
struct pack_job;

#define SUMMARY_VARIABLE "LITL_SUMMARY"
/* This value leaves the events in the file too, so that tests can check the totals by them. */
#define SUMMARY_WITH_EVENTS "with-events"

/* These are for a guard. */

/* As the trace starts, with its lock. It stays a full trace unless its settings want a summary. */
void summary_start(struct trace *trace);

/* Once its lanes are finished: appends the totals. The second follows the closing of the file. */
void summary_finish(struct trace *trace);
void summary_free(struct trace *trace);

/* In a forked child, which starts a summary of its own. */
void summary_forget(struct trace *trace);

/* Writes a copy of the totals now. Needs the registry's lock and no other. */
void summary_commit(struct registry *registry, struct trace *trace);

/* Keeps a wrapped page sample, and has the same needs. */
void summary_add_page_sample(struct registry *registry, struct trace *trace, const uint8_t *chunk);

/* The chunks of the latest copy, for as long as that lock is held. Null if there is none. */
const uint8_t *summary_latest_copy(const struct trace *trace, size_t *size);

/* Keeps the payload of a thread chunk, in place of the file. */
void summary_describe_thread(struct summary *summary, const uint8_t *payload, size_t size);

/* Sees a chunk that a tracer adds. True if only events could use it, as the paths of files. */
bool summary_drops_chunk(struct trace *trace, const uint8_t *chunk);

/* A lane's part. */
struct summary_lane {
    bool is_on; /* only for the first level, which has no slices then */
    /* Its probes stop after this many bytes, to look at the clock. */
    uint32_t stride;
    int64_t last_stop;
    /* Of a lane of stacks: how far it has been written. */
    uint32_t stream, sequence, written;
};

/* With the lane's lock: leaves in a segment's job what is to be written, which may be nothing. */
void summary_trim_job(struct lane *lane, const struct side_segment *segment, struct pack_job *job);

/* The rest is for any thread outside a guard, and safe in signal handlers. */

extern atomic_bool summary_is_on __attribute__((visibility("hidden")));

/* For the owner of a lane whose probe has stopped. */
void summary_stop_lane(struct summary_lane *lane);

/* After recording allocations of about this many bytes. */
void summary_note_growth(size_t bytes);

/* After recording a pause or a resumption. */
void summary_note_pause(void);

#endif
