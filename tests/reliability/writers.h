/* The recording side of a test: numbered events, each entered in the ledger. For children. */
#ifndef RELIABILITY_WRITERS_H
#define RELIABILITY_WRITERS_H

#include "reliability/harness.h"

#include <pthread.h>

#include "litl.h"
#include "litl_timer.h"
#include "litl_write.h"

#define TRACE "run.litl"

/* Which calls record: litl.h, or those of LiTL 0.1 as our headers give them. */
enum api { API_NAMED, API_CODED };
extern enum api api;
#define EACH_API      \
    api = API_NAMED;  \
    api <= API_CODED; \
    api++

extern litl_write_trace_t *coded_trace;

/* A null name sets none. Opening gives what litl_start gave, or 0 or -ENOMEM for the 0.1 calls. */
int try_recording(const char *name);
void start_recording(const char *name);
void stop_recording(void);
void set_paused(bool paused);

/* Each records the writer's next event and checks that errno is left alone. The first takes turns
 * among the API's kinds of probe, and is safe in signal handlers. */
void emit(uint64_t writer);
void emit_many(uint64_t writer, uint64_t count);

/* Past this many events, a thread with segments of 128 KiB has a stage and packs in slices. */
#define BUSY_EVENTS 90000

/* If set, the events of litl.h are all of one shape, which the packer has a way of its own for. */
extern bool emits_alike;

/* With this many bytes more. Call reserve_filler first, while there is one thread. */
void emit_large(uint64_t writer, size_t filler);
void reserve_filler(size_t size);

/* Runs `function` with each number from `first` on, in a thread of its own. */
void threads_start(uint64_t first, size_t count, void (*function)(uint64_t));
void threads_join(void);

/* Waits until the writer has this many probes behind it. */
void await_events(uint64_t writer, uint64_t count);

#endif
