/* OTF2's own records for the calls of litl_record's modules: what the files that write them share.
 */
#ifndef OUTPUT_EXPORT_OTF2_CALLS_H
#define OUTPUT_EXPORT_OTF2_CALLS_H

#include "output/export/otf2_attributes.h"
#include "output/export/otf2_groups.h"

#ifdef HAVE_OTF2

/* A task that a thread is in: an explicit one, or with generation 0 its part of a parallel region.
 */
struct otf2_task {
    OTF2_CommRef team;
    uint32_t member, creator, generation; /* the first two are numbers in the team */
};

struct otf2_thread {
    call_stack_t calls[TRACER_ID_COUNT];
    const struct otf2_context *sampled; /* at its latest sample */
    size_t indexes[2]; /* plus 1, among the locations of OpenMP and of POSIX threads */
    VEC(struct otf2_task) tasks;
    uint32_t generation;
};

/* What needs the turn. */
struct otf2_call_globals {
    struct otf2_groups groups;
    unsigned paradigms; /* a bit for each that has been defined */
    struct table contexts, files;
    uint32_t line_count, context_count, file_count;
    bool has_generator;
    OTF2_IoParadigmRef io_paradigms[3], io_paradigm_count; /* the first are plus 1 */
    struct table comms, windows, mpi_files;
};

static inline struct otf2_call_globals *otf2_call_globals(struct otf2 *otf2)
{
    return otf2_globals(otf2)->calls;
}

/* Of one process. */
struct otf2_calls {
    struct call_decoder decoders[TRACER_ID_COUNT];
    struct table regions, comms;      /* the global ones that it has used */
    OTF2_AttributeRef line_attribute; /* plus 1 */
    uint64_t ids;                     /* for requests and operations */
    const struct mpi_rank *rank;      /* may be null */
    OTF2_LocationRef rank_location;
    struct table threads, sites, frames, requests, descriptors;
    struct table teams, team_comms, tasks, locks, started;
    bool has_teams;
    OTF2_CommRef contingent; /* plus 1 */
    size_t first_pthread;
};

/* An event of a module, as it is written. */
struct otf2_step {
    struct otf2 *otf2;
    struct flows *flows;
    const litl_event_t *event;
    const struct item *item;
    struct otf2_thread *thread;
    struct traced_call *call;
    const struct track *track;
    uint64_t time;
};

/* Writes the record OTF2_EvtWriter_NAME at the step's place and time. */
#define OTF2_RECORD(step, name, ...) \
    otf2_check((step)->otf2,         \
               OTF2_EvtWriter_##name((step)->track->own, NULL, (step)->time, ##__VA_ARGS__))

static inline bool otf2_has_memory(struct otf2 *otf2, bool has_it)
{
    return out_check(&otf2->export->out, has_it);
}

/* The block under a key, zeroed if it is new. Null when out of memory. */
void *otf2_entry(struct otf2 *otf2, struct table *table, uint64_t key, size_t size);

/* Null when out of memory. */
struct otf2_calls *otf2_calls_new(void);
void otf2_calls_free(struct otf2_calls *calls);

/* These follow the timeline. The last is for the whole archive, and frees its globals. */
void otf2_calls_open_location(struct otf2 *otf2, const struct process *process, uint64_t location);
void otf2_calls_put(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                    const struct call_details *details);
void otf2_calls_close_process(struct otf2 *otf2);
void otf2_calls_finish(struct otf2 *otf2);

/* otf2_samples.c. The first adds the event's source line to the attributes. */
void otf2_add_source_line(struct otf2 *otf2, const litl_event_t *event);
bool otf2_put_sample(const struct otf2_step *step);

/* What a tracer's file gives for a region. */
struct otf2_role {
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
};

/* otf2_mpi.c. A tracer's `put` writes the records that follow an Enter or precede a Leave. For an
 * instant event, it tells whether they say all, so that no region is needed. */
struct otf2_role otf2_mpi_role(const struct definition *definition);
bool otf2_mpi_put(const struct otf2_step *step);

/* otf2_threads.c. The records of a team or a task lie outside its region instead. */
struct call_decoder otf2_thread_decoder(void);
struct otf2_role otf2_omp_role(const struct definition *definition);
struct otf2_role otf2_pthread_role(const struct definition *definition);
bool otf2_omp_put(const struct otf2_step *step);
bool otf2_pthread_put(const struct otf2_step *step);
void otf2_threads_close_process(struct otf2 *otf2);

/* otf2_files.c */
struct call_decoder otf2_io_decoder(void);
struct otf2_role otf2_io_role(const struct definition *definition);
bool otf2_io_put(const struct otf2_step *step);

#endif
#endif
