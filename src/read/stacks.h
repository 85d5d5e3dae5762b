/* A process's modules and call stacks. Stacks are decoded when the first one is asked for. */
#ifndef READ_STACKS_H
#define READ_STACKS_H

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
};

/* What is at an address: the innermost inlined function first. Unknown names are empty. */
struct place {
    size_t count;
    /* Suppressions may also know it by these. Each is null if there is none. */
    const char *linkage_names; /* other names of its functions, each on a line */
    const char *callee;        /* the function of another module that it calls */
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

/* A return address. */
struct site {
    const struct process *process;
    const struct module *module; /* null if it was in none, or that part of the trace is lost */
    uint32_t id;
    uint64_t offset;           /* as an address in the module's file; with no module, as it was */
    const struct place *place; /* null until it is looked up */
};

struct frame {
    litl_frame_t public;
    struct site *site;
    uint32_t caller_id, site_id;
};

/* Take in the metadata chunks of these types. Each returns false when out of memory. */
bool stacks_load_modules(struct process *process, const uint8_t *payload, size_t size);
bool stacks_load_symbols(struct process *process, const uint8_t *payload, size_t size);

/* Fills `process->sites` and `process->frames`, once, whichever threads call. Trouble goes to the
 * set's report as damage. */
void stacks_load(struct process *process);

/* The same for a thread that must not report: it leaves damaged stacks to stacks_load. */
void stacks_load_ahead(struct process *process);

/* Acquires the tables from the thread that filled them. */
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

#endif
