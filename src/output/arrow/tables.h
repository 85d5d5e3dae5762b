/* Traces as tables, each read through Arrow's C stream interface. doc/tables.md has the columns.
 *
 * Any threads may call these at once, and use one stream each. A stream keeps its trace open, and a
 * batch may outlive both. Functions that take a report return 0, or leave their failure there. */
#ifndef OUTPUT_ARROW_TABLES_H
#define OUTPUT_ARROW_TABLES_H

#include "base/out.h"
#include "output/arrow/interface.h"

struct arrow_trace;

struct text_list {
    char *const *items;
    size_t count;
};

struct arrow_options {
    struct text_list paths; /* as a command takes them */
    struct text_list debug_folders, path_maps;
    const char *sysroot, *names; /* each may be null */
    bool skips_damage;           /* which is then a note, and no failure */
    const char *const *hints;    /* see report.h; they must outlive the trace */

    /* Unless null, from arrow_trace_share. The paths are then those that arrow_trace_path gives for
     * its processes. */
    const void *share;
    size_t share_size;
};

int arrow_trace_open(struct arrow_trace **trace, const struct arrow_options *options,
                     struct report *report);
void arrow_trace_hold(struct arrow_trace *trace);
void arrow_trace_release(struct arrow_trace *trace);

/* The time of the recording clock that the tables count from. */
int64_t arrow_trace_origin(const struct arrow_trace *trace);

/* Processes go by their indexes. A rank is -1 if there is none. */
size_t arrow_trace_process_count(const struct arrow_trace *trace);
int64_t arrow_trace_rank(const struct arrow_trace *trace, size_t process);
const char *arrow_trace_path(const struct arrow_trace *trace, size_t process);

/* Takes a time as the commands' filters do. False if it is none. */
bool arrow_trace_parse_time(struct arrow_trace *trace, const char *text, int64_t *time);

/* The oldest note that has not been taken, to be freed; null if there is none. */
char *arrow_trace_take_note(struct arrow_trace *trace);

/* Writes what another program of the same build needs to open only the files of these processes,
 * and still give the same rows for them. */
void arrow_trace_share(const struct arrow_trace *trace, const size_t *processes, size_t count,
                       struct out *out);

struct arrow_request {
    const char *table;
    const char *heap;        /* of blocks: "*" for all, and null for the usual one */
    const size_t *processes; /* valid indexes; null for all */
    size_t process_count;
    int64_t from, until; /* on the tables' scale; INT64_MIN and INT64_MAX for no limit */

    /* Each may be null. A stream calls them on the thread that reads it, with no lock held. */
    bool (*is_interrupted)(void *context); /* about every 20 ms of reading */
    void (*on_notes)(struct arrow_trace *trace);
    void *context;
};

/* Null past the last. */
const char *arrow_table_name(size_t index);

/* Reads nothing yet. The stream fails with EINTR once it is interrupted, with EIO at damage, and
 * with ENOMEM. */
int arrow_table_open(struct arrow_stream *stream, struct arrow_trace *trace,
                     const struct arrow_request *request, struct report *report);

#endif
