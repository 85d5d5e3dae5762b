/* What the format of a timeline is given, and the calls that it supplies. */
#ifndef OUTPUT_EXPORT_TIMELINE_FORMAT_H
#define OUTPUT_EXPORT_TIMELINE_FORMAT_H

#include "output/export/flows.h"

/* A process. Its id is its pid, unless another has that or it has none. */
struct group {
    const struct process *process;
    uint32_t id;
    uint64_t number; /* unique among groups and tracks, from 1 */
    const char *name;
    int64_t last;
};

/* A thread, or a further subtrack of one; see nesting.h. */
struct track {
    struct group *group;
    const struct track *main; /* null if this is the thread's own */
    uint32_t id;
    uint64_t number;
    const char *name;
    int64_t last;
    void *own; /* this and the next are the format's */
    uint64_t own_number;
};

struct sample {
    struct label *name;
    int64_t time;
    litl_field_type_t type;
    litl_value_t value;
    bool is_bytes;
};

/* What there is to know of an event of one of litl_record's modules. */
struct call_details {
    const struct definition *definition; /* for the end of a span, its begin's */
    const litl_event_t *event;           /* null for an end that we supply */
    const struct thread *thread;         /* for such an end */
    uint64_t arrow;                      /* of a message that starts or ends here, or 0 */
    bool ends_arrow;
};

/* trace_processor v47 drops slices under 255 others, and then ends the wrong ones. An event or a
 * pause takes one more level. */
#define TRACE_PROCESSOR_DEPTH 254

struct timeline;

/* `shared` is what timeline_export got, and `writer` what timeline_write got. Groups and tracks are
 * opened before their first use. */
struct timeline_format {
    bool needs_one_order; /* of all processes; the others get one process after another */
    bool closes_spans;    /* it cannot leave one open */
    bool merges_fields;   /* of a begin and its end, so that those of one name would become one */
    bool has_no_ids;      /* for processes and threads, so their names must tell them apart */
    bool has_thread_counters; /* else the threads of a process share each */
    bool has_exact_counters;  /* else they are doubles, and must be finite */
    /* For the modules' calls: it gets a process's threads in one order, no arrows, and no source
     * lines among the fields. */
    bool has_own_records;
    uint32_t max_depth; /* of the spans on one track; 0 for any */

    void (*open_group)(void *writer, struct group *group);
    void (*open_track)(void *writer, struct track *track);

    /* `kind` is LITL_KIND_BEGIN, LITL_KIND_END, or LITL_KIND_EVENT for one that takes no time. */
    void (*put_event)(void *writer, struct track *track, const struct item *item, litl_kind_t kind);

    /* The same for an event of a module. */
    void (*put_call)(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                     const struct call_details *details);

    /* `track` is null for the size of a heap. */
    void (*put_sample)(void *writer, struct group *group, struct track *track,
                       const struct sample *sample);

    /* Makes a writer for a part of the export, and calls timeline_write. Several threads call it at
     * once; but with `needs_one_order` there is one call, for the whole export. */
    void (*write_part)(void *shared, struct export *part, struct timeline *timeline);

    /* These may be null. The second has the turn: see parts.h. Without `pause`, a pause is a span.
     */
    void (*take_flows)(void *shared, struct flows *flows);
    void (*finish_part)(void *shared, struct export *part);
    void (*pause)(void *writer, struct track *track, int64_t start, int64_t end);
    void (*close_track)(void *writer, struct track *track);
    void (*close_group)(void *writer, struct group *group);
};

#endif
