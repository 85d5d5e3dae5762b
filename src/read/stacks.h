/* A process's modules and call stacks. Stacks are decoded when the first one is asked for. */
#ifndef READ_STACKS_H
#define READ_STACKS_H

#include "format/record.h"
#include "read/walk.h"

struct segment {
    uint64_t address, size, offset, flags; /* the address is the one in the file */
};

struct module {
    uint32_t id;
    const char *path;
    const char *loaded_as; /* the loader's path for it, which may be a link; else empty */
    const char *build_id;  /* in hexadecimal; empty if it has none */
    uint64_t bias;
    int64_t loaded, unloaded; /* on CLOCK_MONOTONIC_RAW; INT64_MAX while it stays */
    struct segment *segments;
    size_t segment_count;
    const uint8_t *statics; /* null unless they are stored; see format/statics.h */
    size_t statics_size;
};

/* What is at an address: the innermost inlined function first. Unknown names are empty. */
struct place {
    size_t count;
    /* Suppressions may also know it by these. Each is null if there is none. */
    const char *linkage_names; /* other names of its functions, each on a line */
    const char *callee;        /* the function of another module that it calls */
    const char *variable;      /* the Fortran arrays that it allocates, as "a, b%c"; may be null */
    struct place_item {
        const char *function, *file;
        uint32_t line;
    } items[];
};

#define PLACE_MAX_ITEMS 64

/* A symbol of data. Its offset is an address in the module's file. */
struct variable {
    const char *name;
    uint64_t offset, size;
};

/* A return address; or with no module and no offset, a line of Python. */
struct site {
    const struct process *process;
    const struct module *module; /* null if it was in none, or that part of the trace is lost */
    uint32_t id;
    uint32_t link;             /* if it is a piece, the first word of its record; else 0 */
    uint64_t offset;           /* as an address in the module's file; with no module, as it was */
    uint64_t piece;            /* the second word */
    const struct place *place; /* null until it is looked up */
};

static inline bool site_is_python(const struct site *site)
{
    return site && site->link & SITE_IS_LINE;
}

struct frame {
    litl_frame_t public;
    struct site *site;
    uint32_t caller_id, site_id; /* the second only until it has its site */
};

/* A frame as it is decoded, in under a third of the memory. */
struct frame_link {
    struct site *site;
    uint32_t caller_id; /* NO_FRAME_LINK if no frame has this id */
    union {
        uint32_t site_id; /* until all are loaded */
        uint32_t depth;   /* then, how many links there are from here on */
    };
};
#define NO_FRAME_LINK UINT32_MAX

/* Take in the metadata chunks of these types. Each returns false when out of memory. */
bool stacks_load_modules(struct process *process, const uint8_t *payload, size_t size);
bool stacks_load_symbols(struct process *process, const uint8_t *payload, size_t size);

/* Fills `process->sites` and `process->frames`, once, whichever threads call. Trouble goes to the
 * set's report as damage. */
void stacks_load(struct process *process);

/* The same, but only up to the links. False if they are not all of its stacks, and so only
 * stacks_find will do. */
bool stacks_load_links(struct process *process);

/* Null if there is no stack or that is lost. */
static inline const struct frame_link *stacks_link(const struct process *process, uint32_t stack)
{
    return stack < process->links.count && process->links.items[stack].caller_id != NO_FRAME_LINK
               ? &process->links.items[stack]
               : NULL;
}

/* For a process that is still recording: adds the frames of one more chunk, which must be its only
 * way to get any. A frame may come before its site, so those that are new wait in `unlinked` until
 * stacks_link_new finds theirs. The first gives null, or what is wrong with the chunk. */
typedef VEC(struct frame *) frame_list_t;
struct open_chunk;
const char *stacks_add_chunk(struct process *process, struct open_chunk *chunk,
                             frame_list_t *unlinked);
void stacks_link_new(struct process *process, frame_list_t *unlinked);

/* Loads the links for a thread that must not report: it leaves damaged stacks to the others. */
void stacks_load_ahead(struct process *process);

/* These two acquire the tables from the thread that filled them. */
static inline bool stacks_have_links(const struct process *process)
{
    return atomic_load_explicit(&process->has_loaded_links, memory_order_acquire);
}

static inline bool stacks_are_loaded(const struct process *process)
{
    return atomic_load_explicit(&process->has_loaded_stacks, memory_order_acquire);
}

/* The innermost frame; null if there is no stack or that is lost. */
const struct frame *stacks_find(struct process *process, uint32_t stack);

/* Has stacks_find give another process's frames for this stack, so that its own need not be loaded.
 * `equal` may be null. For one thread, while no other reads stacks. False when out of memory. */
bool stacks_borrow(struct process *process, uint32_t stack, const struct frame *equal);

static inline const struct frame *stacks_of(const litl_event_t *event)
{
    return stacks_find(((const struct thread *)event->thread)->process, event->stack);
}

/* The recorder's limit. */
#define MAX_FRAMES 4096

static inline const struct frame *frame_caller(const struct frame *frame)
{
    return (const struct frame *)frame->public.caller;
}

/* Goes outward through a stack, by its links if it can. */
struct stack_walk {
    struct site *site;
    bool has_more; /* the real stack went on, whether or not the trace does */
    const struct process *linked;
    const struct frame *frame;
    uint32_t id;
};

static inline struct stack_walk stack_walk_start(struct process *process, uint32_t stack)
{
    return stack && stacks_load_links(process)
               ? (struct stack_walk){.has_more = true, .linked = process, .id = stack}
               : (struct stack_walk){.has_more = stack, .frame = stacks_find(process, stack)};
}

/* Comes to the next frame, which at first is the innermost. False if there is none. */
static inline bool stack_walk_step(struct stack_walk *walk)
{
    const struct frame_link *link = walk->linked ? stacks_link(walk->linked, walk->id) : NULL;

    if (!link && !walk->frame)
        return false;
    walk->site = link ? link->site : walk->frame->site;
    walk->id = link ? link->caller_id : walk->frame->caller_id;
    walk->has_more = walk->id != STACK_NONE;
    walk->frame = link ? NULL : frame_caller(walk->frame);
    return true;
}

#endif
