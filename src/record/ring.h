/* A trace's ring: when to write a checkpoint, what goes in it, and how the size is shared with the
 * side file. Call these inside a guard. */
#ifndef RECORD_RING_H
#define RECORD_RING_H

#include "record/preload.h"

struct lane;
struct pack_job;
struct trace;

/* Sets the trace's `ring`, `fold` and `sink.ring`, unless it is out of memory. A forked child has
 * none of that memory, and only forgets the pointers. */
void ring_start(struct trace *trace);
void ring_free(struct trace *trace);

/* The next four need the trace's lock. */

/* As writer_append_run. Gives -EMSGSIZE for what the ring is too small for, and has then warned if
 * that was one chunk. */
int ring_append(struct trace *trace, uint8_t *chunks, unsigned count);

/* Whether the side file may grow by this much. If it `is_needed`, old events may make room. */
bool ring_lets_side_grow(struct trace *trace, size_t size, bool is_needed);

/* The most bytes that a page sample's payload may have. */
size_t ring_room_for_page_sample(const struct trace *trace);

/* The trace's lanes have gone, and new ones may come. */
void ring_forget_lanes(struct trace *trace);

/* The rest take that lock. The first is for a lane that has its buffer. */
void ring_add_lane(struct lane *lane);

/* Call for each segment that has been packed, before its chunk is passed on. */
void ring_note_segment(struct lane *lane, const struct pack_job *job);

/* Has every checkpoint define this stack, whose id a tracer keeps. */
void ring_keep_stack(struct trace *trace, uint32_t stack);

/* Needs no guard or lock, and serves the process's trace, now or later. */
void ring_add_holder(enum holder number, const struct id_holder *holder);

#endif
