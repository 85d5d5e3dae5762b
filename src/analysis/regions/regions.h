/* Where the time went: by region, by call path and by rank. A region is all the spans of one name
 * and tracer. Times are nanoseconds, summed over threads, within the filter's range and without
 * the time for which recording was paused.
 *
 * A region's inclusive time is that for which a thread had at least one of its spans open. Its
 * exclusive time is that for which one of them was the latest to begin of those open. */
#ifndef ANALYSIS_REGIONS_REGIONS_H
#define ANALYSIS_REGIONS_REGIONS_H

#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"
#include "analysis/regions/durations.h"
#include "analysis/sites/calls.h"

enum activity {
    ACTIVITY_COMPUTE,
    ACTIVITY_MPI,
    ACTIVITY_OPENMP, /* barriers, waits for tasks, and workers with no parallel region */
    ACTIVITY_IO,     /* MPI's too */
    ACTIVITY_LOCKS,  /* and the other waits of POSIX threads */
    ACTIVITIES
};

struct region_totals {
    uint64_t calls, inclusive, exclusive;
    uint64_t allocated; /* bytes, over the inclusive time */
};

/* Of a time across the ranks. A rank that has none of it counts as 0. */
struct time_spread {
    uint64_t least, mean, most;
    uint32_t most_rank;  /* a place in the profile's `ranks` */
    uint32_t rank_count; /* of those that have some */
};

struct region {
    const char *name;
    uint32_t number; /* its place in the table's `list` */
    enum tracer_id tracer;
    enum activity activity;
    struct region_totals totals;
    struct time_spread inclusive, exclusive;
    struct durations durations;
    uint64_t unended;
    const struct location *hottest_line; /* of a sampled function; else null */
    uint64_t hottest_time;
};

/* A call path. Longer ones than PATH_DEPTH_MAX lose their middle. */
struct path_node {
    const struct region *region; /* null in the root, which is node 0 */
    const struct location *site; /* that called it; null if the trace has none */
    uint32_t parent;             /* always a lower number */
    struct region_totals totals;
    struct time_spread inclusive, exclusive;
    struct durations durations; /* empty unless they were asked for */
    struct time_spread lead_in; /* main threads' time outside all spans, just before it */
};

typedef VEC(struct path_node) path_nodes_t;

/* One rank's part of a region. */
struct rank_region {
    const struct region *region;
    struct region_totals totals;
};

typedef VEC(struct rank_region) rank_regions_t;

struct region_table {
    VEC(struct region *) list;
    path_nodes_t paths; /* empty unless they were asked for and there are regions */
    struct table by_name, children;
};

/* Sampled functions are regions too: their calls are samples, and their time is CPU time. */
enum region_source { FROM_SPANS, FROM_SAMPLES, REGION_SOURCES };

/* The processes of one rank; or one process, if it has no rank. */
struct rank_profile {
    const struct process *process; /* the first */
    bool is_compared; /* in spreads. A process with no rank is not, beside others that have one */
    uint64_t time[ACTIVITIES]; /* of the threads that have spans */
    rank_regions_t regions[REGION_SOURCES];
};

/* What a reading has met beside regions. */
struct profile_counts {
    uint64_t events, threads; /* the threads that have spans */
    uint64_t coded;           /* events of LiTL 0.1 that have no name */
    uint64_t flush_time;      /* as the recorder measured it */
    uint64_t shortest_gap;    /* between two events of a thread, other than 0; 0 if there is none */
    uint64_t unended, unbegun;
    uint64_t interrupted; /* of the unended: those taken to end at a pause or a loss */
    uint64_t paused_time; /* summed over processes */
    uint64_t mpi_pauses;  /* by MPI_Pcontrol */
    uint64_t killed, unfinished, running; /* processes; the second are not known to be killed */
    uint64_t gone_on;                     /* processes that outlasted their traces */
    uint64_t cut_paths;                   /* spans whose path was too long, or one too many */
};

/* Hears what a reading adds up. It has a listener for each tally, which hears of that one's threads
 * in turn, on any thread. Times are the trace's, within the range. */
struct region_watcher {
    void *context;
    size_t most_threads;          /* a process with more must have only one listener */
    void *(*open)(void *context); /* makes a listener; null when out of memory */
    void (*on_thread)(void *listener, const struct thread *thread); /* before its other calls */
    void (*on_span)(void *listener, const char *name, enum activity activity, int64_t begin,
                    int64_t end, bool is_unended); /* as it ends */
    /* Each stretch of exclusive time, in order. Outside all spans the name is null. */
    void (*on_time)(void *listener, const char *name, enum activity activity, int64_t from,
                    int64_t to);
    /* One at a time, in order, on the worker that has read it. False when out of memory. */
    bool (*collect)(void *listener);
    void (*close)(void *listener);
};

enum profile_detail { DETAIL_REGIONS, DETAIL_PATHS, DETAIL_PATH_DURATIONS };

/* Set the options of a zeroed one. It must not outlive them. */
struct region_profile {
    struct trace_set *input;
    struct filter *filter;
    struct calls *calls; /* names samples and sites */
    enum profile_detail detail;
    const struct region_watcher *watcher; /* may be null */

    struct region_table tables[REGION_SOURCES];
    VEC(struct rank_profile) ranks; /* by rank, and then those with none */
    size_t compared_count;
    uint64_t time[ACTIVITIES];
    unsigned tracers;   /* a bit for each that has a region of spans */
    int64_t start, end; /* of the part of the run that was read */
    struct profile_counts counts;
};

/* Reads each thread alone, and combines the ranks. All workers call it, and all get `time` and
 * `tracers`. False when out of memory. */
bool regions_read(struct region_profile *profile);
void regions_free(struct region_profile *profile);

/* Notes what its figures lack, and gives the gaps; see incomplete.h. */
unsigned regions_note_gaps(const struct region_profile *profile, struct notes *notes);

/* For formats in which a frame must have a name. */
static inline const char *region_label(const struct region *region)
{
    return *region->name ? region->name : "(no name)";
}

/* For a table's `by_name`. */
static inline uint64_t region_key(const char *name, enum tracer_id tracer)
{
    return hash_string(tracer + 1, name);
}

/* For a table's `children`. The region and the site may be null. */
static inline uint64_t path_key(uint32_t parent, const struct region *region,
                                const struct location *site)
{
    uint64_t pair = (uint64_t)parent << 32 | (region ? region->number + 1 : 0);

    return pair + (site ? site->id + UINT64_C(1) : 0) * 0x9e3779b97f4a7c15u;
}

static inline uint64_t regions_run_time(const struct region_profile *profile)
{
    return (uint64_t)profile->end - (uint64_t)profile->start;
}

/* Spans if there are any. */
static inline enum region_source regions_main_source(const struct region_profile *profile)
{
    return profile->tables[FROM_SPANS].list.count || !profile->tables[FROM_SAMPLES].list.count
               ? FROM_SPANS
               : FROM_SAMPLES;
}

static inline uint64_t activities_sum(const uint64_t time[ACTIVITIES])
{
    uint64_t sum = 0;

    for (enum activity activity = 0; activity < ACTIVITIES; activity++)
        sum += time[activity];
    return sum;
}

#endif
