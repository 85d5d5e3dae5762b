/* A trace set: what is known of some trace files before any event is decoded, that is their
 * processes, threads, definitions and streams. Everything here lives until trace_set_free.
 *
 * Once its files are added and aligned, reading events and stacks changes nothing that another
 * reader sees, so any number of threads may each use cursors (cursor.h) on it. Adding files,
 * copying them, opening snapshots and naming sites are for one thread at a time. */
#ifndef READ_TRACE_SET_H
#define READ_TRACE_SET_H

#include <stdatomic.h>

#include "base/table.h"
#include "format/role.h"
#include "format/sync.h"
#include "format/tracers.h"
#include "read/kept.h"
#include "read/outcome.h"
#include "read/source.h"
#include "read/spill.h"

struct definition {
    unsigned kind;
    enum role role; /* as it was stored; use role_of on the name */
    const char *name;
    uint64_t offset; /* these two place a function that lacks its name; see function_names.h */
    uint32_t module;
    uint32_t field_count;
    uint8_t tracer;    /* a tracer_id, maybe of a later release */
    uint8_t operation; /* see that tracer's header in format/ */
    uint16_t text_ids; /* a bit for each string field that is stored as a FIELD_TEXT_ID */
    litl_field_t fields[];
};

/* Null unless a tracer recorded the event. Equal definitions have one address in a trace set. The
 * file may have given it any fields at all. */
static inline const struct definition *event_definition(const litl_event_t *event)
{
    return event->flags & LITL_FROM_MODULE
               ? (const struct definition *)((const char *)event->fields -
                                             offsetof(struct definition, fields))
               : NULL;
}

union definition_room {
    struct definition definition;
    uint8_t bytes[sizeof(struct definition) + LITL_MAX_FIELDS * sizeof(litl_field_t)];
};

static inline size_t definition_size(uint32_t field_count)
{
    return sizeof(struct definition) + field_count * sizeof(litl_field_t);
}

/* Processor n is bit n % 8 of byte n / 8. */
struct processor_set {
    uint8_t *bits;
    size_t size;
};

/* An offset with this bit is the number of a chunk recovered from a side file. */
#define CATALOG_RECOVERED ((uint64_t)1 << 63)

/* Where a chunk is. Those of events are kept in the spill. */
struct catalog_entry {
    uint64_t next; /* the position of the stream's following entry, or 0 */
    uint64_t offset;
    uint32_t size, count;
    int64_t earliest, latest;
};

/* The events that one thread recorded in one lane, in order. */
struct stream {
    struct thread *thread;
    struct stream *sibling;
    uint32_t last_sequence;
    bool is_earlier;            /* its events are from before the kept part, and not for analysis */
    uint64_t first, last_entry; /* catalog entries; in a LiTL file, the first record's position */
    int64_t earliest;           /* in a LiTL file, where it is known; else INT64_MAX */
    /* Each note is given once, by the first cursor that has cause. */
    atomic_bool told_of_step, told_of_unconfirmed;
};

struct thread {
    litl_thread_info_t info;
    struct process *process;
    uint32_t number;
    bool is_described, has_node;
    uint32_t node; /* the NUMA node of its buffer */
    struct processor_set binding, seen;
    struct kept_thread kept;
    struct stream *streams;
};

/* The part of a file that holds a LiTL trace or archive. */
struct legacy_view {
    uint64_t start, size;
    bool is_checked; /* it is wrapped in one of our archives, with block checksums after it */
};

#define LEGACY_HEADERS_MAX 424

struct legacy_process {
    struct legacy_view view;
    unsigned word_size;
    bool is_big_endian;
    uint64_t body, body_size; /* in the view */
    unsigned stated_threads;
    uint8_t headers[LEGACY_HEADERS_MAX]; /* as they would be in a file of its own */
    size_t headers_size;
    VEC(uint64_t) starts; /* of first chunks and table blocks, sorted: no chunk runs over one */
};

struct recovered_chunk {
    uint64_t position; /* in the spill */
    size_t size;
};

struct chunk_ref {
    uint64_t offset; /* in the member, or with CATALOG_RECOVERED */
    uint32_t size;   /* of the payload */
    uint16_t type;
    struct span span; /* of an events chunk */
};

/* Where a process that has not been opened is; see parts.h. */
struct part_place {
    const char *path;
    uint64_t from, to;
};

struct process {
    litl_process_info_t info;
    struct trace_set *input;
    size_t index; /* among its processes */
    struct source *source;
    const char *version, *system, *side_path, *run;
    const char *job; /* the launcher's name for its job; may be null */
    uint32_t buffer_size;
    uint32_t page_size; /* a power of two from 4 KiB to 1 MiB; 4 KiB if the trace does not say */
    unsigned tracers;   /* a bit for each tracer_id that it was recorded with; 0 if not known */
    uint8_t word_size;
    bool is_big_endian; /* of the program, and so of its packed data */
    bool has_parent;
    bool has_start; /* of recording, on a clock that the events' can be related to */
    int64_t start;
    int64_t earliest,
        latest;           /* of its events, on its own clock; INT64_MAX and INT64_MIN if unknown */
    uint64_t event_count; /* for showing progress: in a LiTL file it is a guess */
    VEC(struct thread *) threads; /* in the order that they first recorded */

    /* The times in its chunks of events go through `line`. Its start, fork and end, and its
     * modules' times, are on CLOCK_MONOTONIC_RAW and go through `raw_line`. See align.h. */
    int64_t start_wall, fork_time;
    uint64_t boot;
    struct sync sync, clock_pairs;
    struct sync_line line, raw_line;

    uint32_t world_size, allowed_processors;
    uint64_t topology;                  /* its machine's key, or 0 */
    const struct memory_limits *limits; /* null if they were not recorded */
    const char *cgroup;                 /* the one that has its memory limit; may be null */

    /* The member that holds it. A plain LiTL file has none, and `header.kind` is 0. */
    struct header header;
    uint64_t base, size;
    bool is_intact; /* closed and with no damage seen, so it can be copied as it is */
    bool has_tag;
    bool stores_topology; /* when it is copied */
    bool has_roles;       /* its recorder stored them */
    bool is_listed;       /* false once its file has been refused */
    /* A bit for each role that it has, and for each whose name the program has taken. */
    unsigned roles, taken_role_names;
    struct table thread_numbers, stream_numbers, definitions;
    VEC(struct recovered_chunk) recovered; /* wrapped chunks made from its side file */

    VEC(uint8_t *) additions; /* wrapped chunks that merging is to write with it */
    uint8_t parent_id[FORMAT_ID_SIZE];
    struct process *next_orphan; /* of the same parent */

    /* See stacks.h. The tables go by id. */
    atomic_bool has_loaded_links, has_loaded_stacks;
    VEC(struct module *) modules;
    VEC(const char *) mounts;
    VEC(struct catalog_entry) stack_chunks;
    struct table module_ids, sites, stored_places;
    VEC(struct frame_link) links; /* by id too */
    VEC(struct frame *) frames;   /* made from those, with nulls */
    struct table far_frames;      /* those whose ids would leave that mostly empty */
    size_t frame_count;

    VEC(struct chunk_ref) snapshot_chunks; /* see snapshot.h */
    VEC(struct chunk_ref) totals_chunks;   /* of a summary */
    VEC(struct chunk_ref) page_chunks;     /* see page_samples.h */
    bool has_page_samples;
    struct outcome outcome;
    struct kept_part kept;

    struct legacy_process *legacy; /* null for our own format */

    /* Set only in a summary, until trace_set_load. */
    const struct part_place *part;
    uint64_t identity;
    bool has_unloaded_snapshots;
    struct table borrowed_frames; /* see stacks_borrow */
};

struct site;
struct module;
struct variable;
struct workers;

struct trace_set {
    struct report report;
    unsigned jobs; /* how many threads may work on it at once; 0 means 1 */
    /* Null unless other programs share the work. All have the same processes and threads, in the
     * same order, with their `info`, times and outcomes. Those outside a worker's share may be mere
     * summaries, without streams, definitions and modules: see trace_set_load. */
    struct workers *workers;
    /* Null unless this set only opens parts for another, whose texts and spill it then uses. */
    struct trace_set *whole;
    pthread_mutex_t shared_lock; /* guards those two, and `owned` */
    bool was_killed;             /* set by litl_record, for the archive that it writes */
    bool expects_all_ranks;      /* so that merging tells of those that are missing */
    struct source_pool pool;
    struct spill spill;
    pthread_mutex_t stack_lock; /* held while stacks are loaded */
    VEC(struct source *) sources;
    VEC(struct process *) processes;
    VEC(struct thread *) threads;
    union block_link *owned; /* blocks to free, the newest first */
    struct table identities, topologies;
    struct table interned;                     /* by the hash of their bytes */
    const char *last_arguments, *last_command; /* as recorded, and as shown */
    size_t stream_count, aligned_count;
    atomic_bool knows_end; /* see set_end.h */
    _Atomic int64_t end;
    size_t budget;        /* see trace_set_budget; 0 for the usual one */
    VEC(uint8_t) scratch; /* never used by cursors */
    struct table orphans; /* by the identity of a parent that has not been met: its first child */

    /* Set when stacks are to be shown. */
    const struct place *(*name_site)(void *namer, struct site *site);
    atomic_bool has_python; /* among the stacks that have been loaded */
    bool (*name_variable)(void *namer, const struct process *process, const struct module *module,
                          uint64_t offset, struct variable *variable);
    void *namer;
};

/* A cursor's streams may hold this many bytes of excerpts, as many of event copies, and half as
 * many of whole chunks. */
static inline size_t trace_set_budget(const struct trace_set *set)
{
    return set->budget ? set->budget : (size_t)96 << 20;
}

/* With this many streams open, some 500 on the usual budget, a merge is wide. */
static inline size_t trace_set_wide_count(const struct trace_set *set)
{
    return trace_set_budget(set) / (192 << 10) + 1;
}

/* A zeroed set is empty. Returns 0, or reports a failure and adds nothing. */
int trace_set_add_file(struct trace_set *set, const char *path);

/* The same, with the traces of children that litl_record has not gathered. Only this one fills in
 * the gaps, signal and peak of their `info`. */
int trace_set_add(struct trace_set *set, const char *path);

/* Adds all that paths_expand makes of the arguments, and aligns it. Fails if `output`, unless null,
 * is one of the files. Workers all call it, and open a share each. */
int trace_set_add_all(struct trace_set *set, char *const *arguments, size_t count,
                      const char *output);

/* Opens the process if it is a summary, and maybe some beside it. For one thread, while no other
 * reads the set. Returns 0 or reports a failure. */
int trace_set_load(struct process *process);
void trace_set_free(struct trace_set *set);

/* The time that relative times count from: when the first process started recording. */
int64_t trace_set_origin(const struct trace_set *set);

/* Whether any of the processes has a definition of this kind. */
bool trace_set_defines(struct process *const *processes, size_t count, unsigned kind);

/* When it ended, if that is known on the events' clock; else its last event, or INT64_MIN. The
 * second gives the end of the kept part instead, if the process went on after that. */
int64_t trace_set_exit_time(const struct process *process);
int64_t trace_set_end_time(const struct process *process);

/* The wall clock at trace_set_origin, in nanoseconds since 1970; 0 if it is not known. */
int64_t trace_set_date(const struct trace_set *set);

/* Equal only for the same process given twice. */
uint64_t trace_set_identity(const struct process *process);

/* For the code that opens files. Each gives null when out of memory. */
void *trace_set_alloc(struct trace_set *set, size_t size);
char *trace_set_copy_text(struct trace_set *set, const void *text, size_t size);
/* A copy with a zero after it, shared by all who ask for the same bytes. */
const void *trace_set_intern(struct trace_set *set, const void *data, size_t size);
/* Sets `*text` to such a copy of the item, or gives false and leaves it alone. */
bool trace_set_take_text(struct trace_set *set, const struct meta_item *item, const char **text);
/* Adds a copy to the process's `additions`. */
bool trace_set_add_chunk(struct process *process, enum chunk_type type, const uint8_t *payload,
                         size_t size);
/* Returns its position in the spill; 0 when out of memory. */
uint64_t trace_set_spill(struct trace_set *set, const void *data, size_t size);
bool trace_set_read_spill(struct trace_set *set, uint64_t position, void *to, size_t size);
bool trace_set_overwrite_spill(struct trace_set *set, uint64_t position, const void *data,
                               size_t size);
struct process *trace_set_new_process(struct trace_set *set, struct source *source);
void trace_set_drop_last_process(struct trace_set *set);
struct thread *trace_set_thread(struct process *process, uint32_t number);
struct stream *trace_set_new_stream(struct thread *thread);
void trace_set_free_process(struct process *process);
void trace_set_free_memory(struct trace_set *set);

/* The steps of trace_set_add. The first two take the members of an archive that start from `from`
 * and before `to`, or the whole file if that is 0. The last is for the processes from `first` on.
 */
int trace_set_add_range(struct trace_set *set, const char *path, uint64_t from, uint64_t to);
int trace_set_add_family(struct trace_set *set, const char *path, uint64_t from, uint64_t to);
int trace_set_describe(struct trace_set *set, size_t first);

/* Takes a process that was opened elsewhere, with those from `first` on. Returns 0 or reports a
 * failure, and then has not taken it. */
int trace_set_adopt(struct trace_set *set, struct process *process, size_t first);

/* Frees an opener, and leaves the memory that it has given out to its `whole`. */
void trace_set_end_opener(struct trace_set *opener);

#endif
