/* What liblitl offers liblitl-alloc and liblitl-mpi, and nobody else. All must be of the same
 * release. */
#ifndef RECORD_PRELOAD_H
#define RECORD_PRELOAD_H

#include <stdatomic.h>

#include "format/outcome.h"
#include "format/role.h"
#include "format/sync.h"
#include "format/tracers.h"
#include "record/guard.h"

/* How litl_record tells the processes under it where to put all traces but the first. */
#define RECORD_FOLDER_VARIABLE "LITL_RECORD_FOLDER"

/* The state of a function's caller, from which its stack can be unwound. */
struct caller {
    uintptr_t pc, sp, fp;
};

/* On aarch64, Clang's __builtin_dwarf_cfa gives the frame pointer. */
#if defined(__aarch64__) && defined(__clang__)
#define CALLER_FRAME() ((uintptr_t)__builtin_sponentry())
#else
#define CALLER_FRAME() ((uintptr_t)__builtin_dwarf_cfa())
#endif
#if defined(__x86_64__) || defined(__aarch64__)
#define CALLER_FP() (*(uintptr_t *)__builtin_frame_address(0))
#else
#define CALLER_FP() 0
#endif
/* Use these in the function that the program calls. */
#define CALLER() \
    ((struct caller){(uintptr_t)__builtin_return_address(0), CALLER_FRAME(), CALLER_FP()})

/* Gives the id of the caller's stack, or 0. */
typedef uint32_t stack_fn(const struct caller *caller);

/* An event of a tracer's. It is defined when it first occurs. */
struct event_type {
    const char *name;
    const litl_field_t *fields;
    uint8_t field_count;
    uint8_t kind;      /* a litl_kind_t */
    uint8_t tracer;    /* a tracer_id */
    uint8_t operation; /* what it means to an analysis, by the tracer's header in format/ */
    litl_id_t id;
};

/* One length of time, for either kind of clock. */
struct duration {
    uint64_t ticks, nanoseconds;
};

/* A moment, in the units of a thread's records, and how far those had come. */
struct time_mark {
    uint64_t time; /* 0 if the thread has no buffer */
    const uint8_t *cursor;
    uint64_t sequence;
};

struct preload {
    unsigned tracers; /* a bit for each tracer_id that was asked for */
    uint64_t sample_interval, min_duration;
    stack_fn *event_stack; /* set to give the events of litl.h a stack */
    int (*take_snapshot)(const struct caller *caller);
    void (*before_exit)(const struct caller *caller); /* called after every destructor, with null */
    void (*note_failure)(
        int errnum); /* called in a guard if the trace cannot be created or written */
    bool starts_paused, stops_at_fork;
    bool is_attached; /* the process was running already */
    bool is_child;    /* of another traced process, whose file it must not replace */
};

/* A ring cannot define every stack and path for ever, so it asks those who hand out their ids. */
enum holder { HOLDER_OF_STACKS, HOLDER_OF_PATHS, HOLDER_COUNT };

/* The "id" of a table of stacks that is in use is how many calls of `forget` it has missed. */
enum held_id { HELD_STACK, HELD_TEXT, HELD_TABLE };
typedef void held_id_fn(void *context, enum held_id kind, uint32_t id);

/* Any thread may call these, in a guard and under the trace's lock. */
struct id_holder {
    void (*forget)(void); /* from now on, each is to be defined again before it is used */
    void (*list)(held_id_fn *take, void *context); /* the older ids that may yet be recorded */

    /* For one that uses ids again: if the first gives true, the second gets all in the ring. */
    bool (*wants_kept)(void);
    void (*keep)(uint32_t id);
};

struct preload_services {
    /* Starts the process's trace, which then runs until the process ends. Call outside a guard. */
    void (*start)(const struct preload *preload);
    void (*note_exit)(void); /* just before _exit: finishes it, unless other threads record */
    uint32_t (*define_type)(const char *name);

    bool (*guard_enter)(struct guard *guard);
    void (*guard_leave)(const struct guard *guard);
    bool (*is_nested)(uintptr_t frame, uintptr_t mark);

    /* In a guard. The first writes a chunk to this trace, and to those of forked children. */
    bool (*add_metadata)(enum chunk_type type, const uint8_t *payload, size_t size);
    void (*warn_once)(atomic_bool *given, const char *format, ...);

    /* Each thread has STACK_LANES lanes for the definitions of stacks. A lane has room for one
     * pointer, which passes with it to another thread once its own has ended. */
    void **(*stack_lane_slot)(unsigned lane);
    bool (*put_stack_record)(unsigned lane, unsigned type, uint32_t id, uint64_t first,
                             uint64_t second);

    /* Gives a measurement of the node's clock to every trace. Call outside a guard. */
    void (*note_clocks)(const struct sync *sync);

    /* In a guard. Wraps the payload after CHUNK_HEAD_SIZE bytes, and writes it to this trace only.
     */
    bool (*add_chunk)(enum chunk_type type, uint8_t *chunk, size_t payload_size);

    /* Outside a guard. */
    litl_id_t (*define_own)(enum role role);

    /* In a guard. Says in this trace that it is incomplete, and why. */
    void (*note_unseen)(enum unseen_cause cause, const char *subject);

    /* Outside a guard, just before an exec. Recording goes on if that fails. */
    void (*note_exec)(void);

    /* In a guard. These are add_metadata in two steps, so that many chunks take one write. */
    bool (*queue_metadata)(enum chunk_type type, const uint8_t *payload, size_t size);
    void (*write_metadata)(void);

    uint64_t (*boot)(void); /* counter_boot, which has its answer already */

    /* Outside a guard; see preload/runtime/events.h. */
    litl_id_t (*define_event)(struct event_type *type);
    void (*put_text)(litl_id_t event, const litl_value_t *values, uint32_t stack);

    /* The first step in taking back the thread's last record, which had `time` when it was put.
     * Null if another has come since, it may have been written out, or it is `age` old or more;
     * `age` may be null. Otherwise the thread is busy until litl_commit_, which may go back as far
     * as the record `first`; that is null if it only changes values. */
    struct litl_lane_ *(*claim_last)(const uint8_t *first, const uint8_t *record, uint64_t time,
                                     const struct duration *age);

    /* The second records an event without fields that happened at `time`, from any thread's mark,
     * but not before the thread's own mark `since` or any of its events. */
    void (*mark_time)(struct time_mark *mark);
    void (*put_earlier)(litl_id_t event, uint64_t time, const struct time_mark *since);

    /* For a thread that has found the trace paused. The function is called once, on that thread,
     * before its next event. False if that cannot be arranged now. Until that event, the second
     * records one without fields, with the time of the resumption; it gives what litl_put_slow_
     * does. */
    bool (*await_resumption)(void (*function)(void));
    void *(*put_at_resumption)(litl_id_t event);

    /* For rings. Call the last two outside a guard. A stack that is kept outlasts `forget`. */
    void (*add_id_holder)(enum holder number, const struct id_holder *holder);
    bool (*has_ring)(void);
    void (*keep_stack)(uint32_t stack);

    void (*note_growth)(size_t bytes); /* summary_note_growth */

    const struct page_services *pages; /* see page_services.h */
};

LITL_API extern const struct preload_services litl_private_services_;

#endif
