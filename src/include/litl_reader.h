/* Reading traces: every thread and process of any number of files, in time order.
 *
 * A reader takes litl-ng's files and LiTL's, finished or not. It never prints and never ends the
 * program. One thread at a time may use a reader; litl_reader_share makes one for each thread. The
 * structs below belong to the reader and later releases add members at their ends, so use them only
 * through the pointers that it gives. */
#ifndef LITL_READER_H
#define LITL_READER_H

#include "litl_field.h"
#include "litl_probe.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct litl_reader litl_reader_t;

typedef enum litl_ending {
    LITL_ENDING_FINISHED = 0,   /* the program finalized its trace */
    LITL_ENDING_UNFINISHED = 1, /* it was killed, or exited or called exec first */
    LITL_ENDING_RUNNING = 2     /* it is still recording */
} LITL_WHOLE_INT_ litl_ending_t;

/* How a process's times were put on the timeline, which is the clock of rank 0's node. */
typedef enum litl_alignment {
    LITL_ALIGNED_NONE = 0, /* as recorded: there is one host, or the program chose its own clock */
    LITL_ALIGNED_WALL = 1, /* by the hosts' wall clocks, with an unknown error */
    LITL_ALIGNED_OFFSET = 2, /* by a measurement at MPI_Init */
    LITL_ALIGNED_DRIFT = 3   /* by that and one at MPI_Finalize */
} LITL_WHOLE_INT_ litl_alignment_t;

/* What a process's trace lacks. Later releases may add to these. */
#define LITL_GAP_LOST 1u    /* events that the recorder could not keep */
#define LITL_GAP_DAMAGED 2u /* a part that was damaged before, or buffers that are out of reach */
#define LITL_GAP_UNSEEN 4u  /* a child, an allocator, mappings or calls that could not be traced */

LITL_LAYOUT_BEGIN_

/* Valid until the reader is freed. Unknown strings are empty, never null. */
typedef struct litl_process_info {
    const char *name; /* of its trace file when it was recorded */
    const char *host;
    const char *command;
    const char *clock;   /* "counter", or the timing method that the program chose */
    const char *backing; /* of its buffers: "file", "populate", "touch" or "malloc" */
    int64_t pid;         /* -1 if unknown */
    int64_t rank;        /* -1 if unknown */
    uint64_t lost;       /* events that the recorder could not keep */
    litl_ending_t ending;

    /* A forked child starts with the blocks that its parent had at `fork_time`. */
    const struct litl_process_info *parent LITL_ON_WORD_; /* null if not forked, or it is absent */
    int64_t fork_time;

    /* If not 0, a block of n bytes on the malloc heap was recorded with chance 1 - exp(-n / this).
     */
    uint64_t sample_interval;

    /* Adding a file may change these two, `fork_time` and the times of events. */
    litl_alignment_t alignment;
    uint64_t clock_error LITL_ON_WORD_; /* if measured: no event's time is further off, in ns */

    /* The trace is complete if this is 0 in every process, and litl_reader_next ends with 0. */
    unsigned gaps;
    const char *const *unseen; /* a sentence for each thing that was not seen, and then null */

    /* How it ended. Each is 0 if it is not known. */
    int signal;             /* that killed it */
    int64_t end_time;       /* adding a file may change it too */
    uint64_t peak_resident; /* bytes */

    /* A ring, a cut or a dump has all events from the first time and before the second. They are
     * INT64_MIN and INT64_MAX if nothing is left out. Adding a file may change them. */
    int64_t kept_from, kept_until;
    int is_attached; /* it was running already, and nothing is known of what it did before */
} litl_process_info_t;

/* Valid until the reader is freed. */
typedef struct litl_thread_info {
    const litl_process_info_t *process;
    const char *name;
    uint64_t tid;    /* the kernel's id; in LiTL's files, the same as `handle` */
    uint64_t handle; /* pthread_self() */
} litl_thread_info_t;

/* An event flag: a binary built against LiTL 0.1 may not have finished filling in `data`. */
#define LITL_UNCONFIRMED 0x100u

/* An event flag: a call or sample that a module of litl_record traced, not the program's own event.
 */
#define LITL_FROM_MODULE 0x200u

/* Event flags, for the events outside a process's kept part. A carried one matters within that
 * part, such as the allocation of a live block or the begin of an open span. An earlier one is
 * among a quiet thread's last. Its free or its end may be missing, so leave it out of any analysis.
 */
#define LITL_CARRIED 0x400u
#define LITL_EARLIER 0x800u

/* Valid, with its values and data, until the reader moves. `name` and the field names
 * last until the reader is freed. Members that do not apply to the kind are zero. */
typedef struct litl_event {
    int64_t time; /* nanoseconds on the scale of rank 0's litl_get_time(); never goes back */
    const litl_thread_info_t *thread;
    litl_kind_t kind;
    unsigned flags;   /* LITL_POINTER_FREE, and the event flags above */
    const char *name; /* of the event or its heap; empty for the 0.1 kinds */
    uint32_t code;    /* of the 0.1 kinds */

    /* Named, regular, flush and lost events. */
    uint32_t field_count;
    const litl_field_t *fields;
    const litl_value_t *values;

    /* Raw and packed events. A raw event's data includes the zero byte that its probe added. */
    const void *data;
    size_t data_size;

    /* Allocation and region events. A failed allocation has address 0. A free has a size only if it
     * gives back a range, as munmap does. */
    uint64_t address;
    uint64_t size;
    uint64_t old_address;  /* of a reallocation */
    const char *type_name; /* null if none was given */
    uint64_t usable_size;  /* what the allocator really gave; 0 if unknown */
    uint64_t old_size;     /* of a mapping that was resized */

    /* In one process, equal numbers mean equal call stacks; 0 if it has none. */
    uint32_t stack;
} litl_event_t;

/* A frame of a call stack. Valid until the reader is freed. */
typedef struct litl_frame {
    const struct litl_frame *caller; /* null for the outermost */
    const char *path;                /* of its program or library; empty if it was in none */
    uint64_t address;                /* the return address */
    uint64_t offset;                 /* the same as an address in that file */
    int is_cut;                      /* it is the outermost here, but the real stack went on */
} litl_frame_t;

/* A function at a frame's address. Unknown strings are empty; they last as the frame does. */
typedef struct litl_symbol {
    const char *function; /* demangled */
    const char *file;
    uint32_t line; /* 0 if unknown */
} litl_symbol_t;

/* Events in time order. All are valid, with their values and data, until the reader moves. */
typedef struct litl_batch {
    size_t count;
    size_t event_size; /* the distance between events, which later releases may raise */
    const void *events;
} litl_batch_t;

LITL_LAYOUT_END_

static inline const litl_event_t *litl_batch_event(const litl_batch_t *batch, size_t index)
{
#ifdef __cplusplus
    return static_cast<const litl_event_t *>(static_cast<const void *>(
        static_cast<const char *>(batch->events) + index * batch->event_size));
#else
    return (const litl_event_t *)(const void *)((const char *)batch->events +
                                                index * batch->event_size);
#endif
}

typedef enum litl_severity {
    LITL_NOTE = 0,  /* worth telling the user: a killed program, lost events, a clock step */
    LITL_DAMAGE = 1 /* part of the input could not be read */
} LITL_WHOLE_INT_ litl_severity_t;

typedef void litl_message_fn(void *context, litl_severity_t severity, const char *message);

/* A reader flag: also deliver LITL_KIND_FLUSH and LITL_KIND_LOST events. */
#define LITL_READER_RECORDER_EVENTS 1u

/* Returns null when out of memory, or for a flag that this release does not know. */
LITL_API litl_reader_t *litl_reader_new(unsigned flags);
LITL_API void litl_reader_free(litl_reader_t *reader);

/* Another reader of the same files, at their first event, with its own choices and messages. The
 * two may be used by different threads and freed in any order. They give the same pointers to
 * processes, threads, names and frames, which last until both are freed. Fails as litl_reader_new
 * does. */
LITL_API litl_reader_t *litl_reader_share(litl_reader_t *reader, unsigned flags);

/* Has `function` called with each note and each piece of damage as the reader meets it. */
LITL_API void litl_reader_on_message(litl_reader_t *reader, litl_message_fn *function,
                                     void *context);

/* Adds a trace or an archive, and goes back to the first event. Returns 0 or a negative errno
 * value. A damaged file is added with what can be read of it. -EBUSY while the files are shared. */
LITL_API int litl_reader_add(litl_reader_t *reader, const char *path);

/* Returns 1 and the next event, or 0 at the end. If there was damage or a failure on the way, the
 * end is a negative errno value instead, after all the events that could be read. */
LITL_API int litl_reader_next(litl_reader_t *reader, const litl_event_t **event);

/* The same for 1 to `most` events at once. A short batch does not mean the end. */
LITL_API int litl_reader_next_batch(litl_reader_t *reader, size_t most, const litl_batch_t **batch);

/* Each replaces its earlier choice, and goes back to the first event that is chosen. The indexes
 * are those of litl_reader_process; null chooses all. Both times are included. They return 0 or a
 * negative errno value, and then change nothing. */
LITL_API int litl_reader_select_processes(litl_reader_t *reader, const size_t *indexes,
                                          size_t count);
LITL_API int litl_reader_select_times(litl_reader_t *reader, int64_t first, int64_t last);

/* Moves, in either direction, to the first chosen event at or after `time`. */
LITL_API int litl_reader_seek(litl_reader_t *reader, int64_t time);

/* The innermost frame of an event that the reader has just given; null if it has no stack. */
LITL_API const litl_frame_t *litl_reader_stack(litl_reader_t *reader, const litl_event_t *event);

/* The functions at a frame: from index 0, those that were inlined, and last the one that holds
 * them. Null past the last, which is at once if nothing is known. Valid until the next such call.
 * Names come from the trace if it stores them, and else from the program's files, through
 * liblitl-symbols.so. A note tells of any file that cannot be used. */
LITL_API const litl_symbol_t *litl_reader_symbol(litl_reader_t *reader, const litl_frame_t *frame,
                                                 size_t index);

/* Describes the latest failure or damage, naming the file and the cause; empty if none. */
LITL_API const char *litl_reader_error(const litl_reader_t *reader);

/* These return null past the last one. */
LITL_API const litl_process_info_t *litl_reader_process(const litl_reader_t *reader, size_t index);
LITL_API const litl_thread_info_t *litl_reader_thread(const litl_reader_t *reader, size_t index);

#ifdef __cplusplus
}
#endif
#endif
