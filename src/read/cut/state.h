/* What the files of a cut share. Times are on the process's own clock, and never step back. */
#ifndef READ_CUT_STATE_H
#define READ_CUT_STATE_H

#include "carry/carry.h"
#include "read/chunk.h"
#include "read/cut/cut.h"

/* What has to be done with a definition's events before the window. */
enum cut_care {
    CARE_NONE,
    CARE_SPAN,    /* only the begins of open spans go to the carry */
    CARE_COUNTER, /* only a stream's last chunk that has it does */
    CARE_ALL
};

struct cut_kind {
    const struct definition *definition; /* an empty one if the events have none */
    enum role role;
    enum cut_care care;
    uint32_t name; /* numbers the names of spans and counters, from 1 */
    bool is_wanted, is_used;

    /* From the definition, to spare a load for each shape. */
    uint16_t types;   /* a bit for each record_type that its events may have */
    uint8_t begun_by; /* for a begin that is wanted, the bit of its tracer */
    bool is_end, is_mpi;
};

/* A chunk that is to be written. */
struct cut_piece {
    uint64_t place; /* in the cut's spill if it is new; else in the process */
    uint64_t lost;
    uint32_t size, sequence, pause;
    bool is_new;
};

/* A stream that is being made. A zeroed one with a `thread`, or none for stacks, is empty. */
struct cut_output {
    struct cut_thread *thread;
    bool has_number, is_earlier;
    uint32_t number, sequence;
    VEC(uint8_t) records;
    VEC(struct cut_piece) pieces;
    uint64_t lost; /* these two go with the next chunk */
    uint32_t pause;
};

struct cut_chunk {
    struct catalog_entry entry;
    bool is_needed; /* by the next merge */
    /* The rest are known once it has been opened. */
    bool is_opened, is_damaged, is_compressed, has_spans, drops_mpi;
    uint8_t tracers; /* a bit for each that has a begin in it */
    uint32_t sequence, pause;
    uint64_t lost;
};

/* An event, by the number of its chunk in the stream and its own in the chunk. */
struct cut_place {
    size_t chunk;
    uint32_t index;
};

struct cut_stream {
    const struct stream *stream;
    struct cut_thread *thread;
    const struct cut_position *position; /* may be null */
    VEC(struct cut_chunk) chunks;
    size_t passed;                     /* chunks whose losses `output` has taken */
    VEC(struct cut_place) open_begins; /* the latest first */
    struct cut_output output, earlier;
};

struct cut_thread {
    const struct thread *thread;
    struct carry_thread *carried;
    struct cut_stream *first;
    bool is_wanted, began_earlier, goes_on, has_output;
    bool gives_all_spans;  /* to the carry, not just its open_begins */
    unsigned span_streams; /* how many have spans before the window */
    unsigned tracers;      /* of the spans that it began before the window */
    struct table depths;   /* by a name's number: its open spans plus 1; see `follows_spans` */
    struct cut_output forked, released; /* the blocks that children inherit, and their frees */
};

/* The blocks and mappings whose frees are kept, whichever thread makes them. */
struct cut_blocks {
    struct table heaps; /* by code: a table of addresses */
    VEC(struct cut_range) mappings;
};

struct cut_range {
    uint64_t start, end;
};

struct cut {
    struct cut_request request;
    struct process *process;
    struct report *report;
    int64_t from, last;
    int64_t earlier_from; /* as was asked for, where the input is kept from a later time */
    bool has_failed;      /* for lack of memory */
    bool is_damaged, is_compressed, has_calls, has_heaps, lacks_threads;
    bool has_mpi, drops_mpi, keeps_snapshots, goes_on, has_wanted_name;
    bool has_command; /* one of the input's has been copied */
    /* An analysis ends a span at a pause or a loss if its end never comes. So where there may be
     * either, the cut keeps the ends of the spans that are open at the window's end. */
    bool follows_spans;
    uint64_t lost, unpackable;

    struct table kinds;               /* by code */
    struct cut_kind *low_kinds[1024]; /* the same for the first codes; each may be null */
    struct cut_kind unknown, wanted_code, unwanted_code;
    uint32_t name_count;
    unsigned cares;       /* a bit for each that a kind has */
    struct table threads; /* by number */
    VEC(struct cut_stream *) streams;
    uint32_t next_stream;
    struct cut_blocks blocks;

    /* What the kept events use. The values of `sites` are those; the others' mean nothing. */
    struct table stacks, sites, modules, snapshots;
    uint32_t recent_stacks[256];
    struct cut_output frames;

    struct spill spill;
    struct packer *packer;
    void *compressor;
    VEC(uint8_t) packed;

    union definition_room counts; /* of `mpi_count`, unless the process has that */
};

/* An event in stored form. */
struct cut_event {
    struct carry_event stored;
    struct cut_kind *kind;
    uint8_t flags; /* of its type */
    uint8_t bytes; /* that its words hold */
    bool has_tail;
};

static inline bool cut_is_heap_type(unsigned type)
{
    return type >= RECORD_ALLOC && type <= RECORD_FREE_ALL;
}

static inline bool cut_is_span(const struct cut_kind *kind)
{
    return kind->definition->kind == LITL_KIND_BEGIN || kind->definition->kind == LITL_KIND_END;
}

/* One thread records these for all. */
static inline bool cut_is_shared(const struct cut_kind *kind)
{
    return kind->role == ROLE_PAUSED || kind->role == ROLE_RESUMED || kind->role == ROLE_RESIDENT;
}

static inline uint64_t cut_word(const struct carry_event *event, size_t number)
{
    return number < event->word_count ? event->words[number] : 0;
}

/* Adds a key to a table that serves as a set. */
static inline void cut_mark(struct cut *cut, struct table *set, uint64_t key)
{
    cut->has_failed |= !table_put(set, key, cut);
}

/* plan.c: the first time on the process's clock that is not before this one on the timeline. */
int64_t cut_own_time(const struct process *process, int64_t time);

/* kinds.c */
void cut_list_kinds(struct cut *cut);
struct cut_kind *cut_find_kind(struct cut *cut, uint32_t code, unsigned type);

ALWAYS_INLINE struct cut_kind *cut_kind_of(struct cut *cut, uint32_t code, unsigned type)
{
    struct cut_kind *kind = code < COUNT_OF(cut->low_kinds) ? cut->low_kinds[code] : NULL;

    return likely(kind && type <= RECORD_LAST && kind->types >> type & 1)
               ? kind
               : cut_find_kind(cut, code, type);
}

/* kinds.c: notes the definitions, stack and snapshot of an event that is kept. The second says
 * whether any event of a shape may name more than its own definition. */
void cut_use(struct cut *cut, struct cut_thread *thread, const struct cut_event *event);
bool cut_names_more(const struct cut *cut, const struct shape *shape, const struct cut_kind *kind);

/* output.c: each call adds to the end of a stream. Only the first notes what is used. */
void cut_keep(struct cut *cut, struct cut_output *output, const struct cut_event *event);
void cut_put(struct cut *cut, struct cut_output *output, const struct cut_event *event);
void cut_put_chunk(struct cut *cut, struct cut_output *output, const struct cut_chunk *chunk);
void cut_end_chunk(struct cut *cut, struct cut_output *output);

/* output.c: the same, and frees the room for records. More may still be added. */
void cut_finish_output(struct cut *cut, struct cut_output *output);

/* output.c: gives a stream's output the losses and gaps of the chunks before this one. */
void cut_pass_chunks(struct cut *cut, struct cut_stream *stream, size_t end);

/* output.c: visits all in the order of the file, until one gives a failure. */
int cut_visit_outputs(struct cut *cut, int (*visit)(void *context, struct cut_output *output),
                      void *context);

/* blocks.c: the first adds what a heap event allocates. The second takes out what it frees, and if
 * there is any such, makes `release` an event that says only that. */
struct cut_release {
    struct cut_event event;
    uint64_t words[2];
};

void cut_add_block(struct cut *cut, const struct cut_event *event);
bool cut_release_block(struct cut *cut, const struct cut_event *event, struct cut_release *release);
void cut_free_blocks(struct cut_blocks *blocks);

/* The steps of a plan, each in the file of its name. */
int cut_open_spans(struct cut *cut);
void cut_carried(struct cut *cut);
void cut_window(struct cut *cut);
void cut_legacy(struct cut *cut);

/* metadata.c: returns 0 or reports a failure. */
int cut_copy_metadata(struct cut *cut, struct writer *writer);

/* write.c: whether a thread's name and processors stay. */
bool cut_describes(const struct cut *cut, const struct cut_thread *thread);

#endif
