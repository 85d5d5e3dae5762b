/* The one interface of the output formats, and what they share. */
#ifndef OUTPUT_EXPORT_EXPORT_H
#define OUTPUT_EXPORT_EXPORT_H

#include <signal.h>

#include "analysis/heap/moment.h"
#include "output/export/file_writer.h"
#include "output/export/items.h"

#define GZIP_ENDING ".gz"

struct cpu_profile;
struct heap_analysis;
struct notes;
struct part_run;
struct region_profile;

/* The usual one is live bytes. For a trace with no heap it is CPU time, or else that of spans. */
enum weight { WEIGHT_USUAL, WEIGHT_LIVE, WEIGHT_ALLOCATED, WEIGHT_CALLS, WEIGHT_CPU, WEIGHT_TIME };

/* What a format could not hold. Each is counted, and told of once, at the end. */
enum omission {
    OMITTED_HEAP_EVENTS,
    OMITTED_HEAP_STEPS,
    OMITTED_STACKS,
    OMITTED_FIELDS,
    OMITTED_LETTERS,
    OMITTED_LENGTH,
    OMITTED_DIGITS,
    OMITTED_VALUES,
    OMITTED_BEGINS,
    OMITTED_ENDS,
    OMITTED_OUTSIDE,
    OMITTED_NESTING,
    OMITTED_DEPTH,
    OMITTED_IDS,
    OMITTED_KINDS,
    OMITTED_OTHER_EVENTS,
    OMITTED_MARKS,
    OMITTED_UNFILLED,
    OMITTED_KEPT_MARKS,
    OMITTED_SITES,
    OMITTED_CALLERS,
    OMITTED_PARTNERS,
    OMITTED_WILDCARDS,
    OMITTED_OTHER_ENDS,
    OMITTED_UNCOUNTED,
    OMITTED_NOT_KEPT,
    OMITTED_RECEIPTS,
    OMITTED_RACES,
    OMITTED_BACKWARDS,
    OMITTED_COLLECTIVES,
    OMISSIONS
};

struct export
{
    const struct exporter *exporter;
    struct trace_set *input;
    struct filter *filter;
    const char *path;
    bool has_flushes; /* in a format that has events only */

    /* For histories of a heap. */
    bool keeps_usual_wrappers;
    VEC(const char *) skips; /* as in calls.h */
    double threshold;        /* in percent */

    /* For profiles. */
    const char *heap;
    struct moment at;
    enum weight weight;

    volatile sig_atomic_t signal; /* a handler may set it, to have the work stop and clean up */

    /* See parts.h. */
    struct export *whole; /* itself, unless it is a part */
    struct part_run *run;
    size_t part, part_count;
    unsigned part_limit; /* the most that may be written at once; 0 for any number */
    struct report *report;

    /* Only the whole has these. */
    struct file_writer file;
    struct table program_names; /* by their hashes */
    atomic_bool is_cancelled;
    _Atomic uint64_t done; /* events, for progress */
    uint64_t total;

    struct out
        out; /* to the file, if there is one; any failure stays here, also a lack of memory */
    int64_t origin; /* no time is before it */
    int64_t date;   /* the wall clock then, in nanoseconds since 1970; 0 if unknown */
    uint64_t shift; /* to add to times, so that none is negative */
    uint64_t omitted[OMISSIONS];
    bool has_events; /* some have passed the filters */
    struct items items;
};

struct exporter {
    const char *name;
    const char *endings; /* each after a space */

    /* Returns 0 or reports a failure. */
    int (*write)(struct export *export);

    /* For a profile of one heap at one moment, whose `write` is profile_export. It writes
     * `analysis->state`. */
    void (*write_profile)(struct export *export, const struct heap_analysis *analysis,
                          const struct notes *notes);
    void (*write_cpu_profile)(struct export *export, const struct cpu_profile *profile,
                              const struct notes *notes);
    void (*write_time_profile)(struct export *export, const struct region_profile *profile,
                               const struct notes *notes);

    bool is_heap_history; /* it replays one heap by itself */
    bool
        has_every_event; /* also those outside the kept part; any other starts and ends with that */
    bool is_folder;      /* it creates `path` itself, whole or not at all */
    bool is_trace;       /* one that our readers open */
    uint64_t viewer_limit;  /* the size at which its usual viewer gives up; 0 if none is known */
    const char *open_spans; /* what becomes of a span with no end */
};

/* Whether it writes the result of an analysis, with that one's notes, and no events. */
static inline bool exporter_analyses(const struct exporter *exporter)
{
    return exporter->write_profile || exporter->is_heap_history;
}

/* Whether the name asks for a compressed file. */
bool export_wants_gzip(const char *path);

/* Set the members up to `weight` in a zeroed one. Returns 0 or reports a failure. */
int export_run(struct export *export);

/* Replays the heap or adds up time, tells the user what is doubtful about that, and calls one of
 * the exporter's writers of profiles. */
int profile_export(struct export *export);

/* Its `date` in the form of ISO 8601; empty if unknown. */
struct date_text {
    char text[48];
};
struct date_text export_date_text(const struct export *export);

/* For a format that has each allocation, but no place for its weight. */
void export_note_sampling(const struct export *export);

#define EXPORT_MARKS (LITL_UNCONFIRMED | LITL_CARRIED | LITL_EARLIER)

/* No format has the mark of an unconfirmed, carried or earlier event. Counts one, and tells whether
 * to write it. */
bool export_admit_marked(struct export *export, const litl_event_t *event);

ALWAYS_INLINE bool export_admit(struct export *export, const litl_event_t *event)
{
    return likely(!(event->flags & EXPORT_MARKS)) || export_admit_marked(export, event);
}

/* Gives, for a part's `nth` thing from 1, a number from 1 that no other part gives. */
static inline uint64_t export_number(const struct export *export, uint64_t nth)
{
    return (nth - 1) * export->part_count + export->part + 1;
}

static inline bool export_must_stop(const struct export *export)
{
    return unlikely(export->out.error || export->whole->signal || export->whole->is_cancelled);
}

uint8_t *export_make_room(struct export *export, size_t size);

/* A place for up to `size` bytes of output; null when out of memory, which needs more than
 * OUT_ROOM_MAX. Give the end of what was written there to export_commit. */
ALWAYS_INLINE uint8_t *export_room(struct export *export, size_t size)
{
    return likely(size <= (size_t)(export->out.end - export->out.at))
               ? (uint8_t *)export->out.at
               : export_make_room(export, size);
}

ALWAYS_INLINE void export_commit(struct export *export, uint8_t *end)
{
    export->out.at = (char *)end;
}

/* Enters a number that is not 0 in a table, and gives it back. */
static inline uintptr_t export_remember(struct export *export, struct table *table, uint64_t key,
                                        uintptr_t number)
{
    out_check(&export->out, table_put(table, key, (void *)number));
    return number;
}

/* The size of the text, or of the whole characters in its first `most` bytes. Counts a cut. */
size_t export_cut_text(uint64_t omitted[OMISSIONS], const char *text, size_t most);

/* Copies text with U+FFFD for broken UTF-8, so into up to three times its size. Returns the end. */
uint8_t *export_put_utf8(uint64_t omitted[OMISSIONS], uint8_t *to, const char *text, size_t size);

ALWAYS_INLINE uint64_t export_time(const struct export *export, int64_t time)
{
    return (uint64_t)MAX(time, export->origin) + export->shift;
}

ALWAYS_INLINE uint64_t export_elapsed(const struct export *export, int64_t time)
{
    return (uint64_t)MAX(time, export->origin) - (uint64_t) export->origin;
}

#endif
