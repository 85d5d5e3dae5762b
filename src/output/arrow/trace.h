/* What the streams of one trace share. */
#ifndef OUTPUT_ARROW_TRACE_H
#define OUTPUT_ARROW_TRACE_H

#include "analysis/filter/filter.h"
#include "analysis/symbols/symbols.h"
#include "output/arrow/fields.h"
#include "output/arrow/tables.h"

/* What depends on the other processes of the job. */
struct process_facts {
    bool is_listed;        /* false for one that only happens to be in a share's files */
    uint32_t number;       /* its key in the tables */
    uint64_t first_thread; /* the number of its first among all threads */
    int64_t end;           /* INT64_MIN if it is not known */
};

struct arrow_trace {
    struct trace_set set;
    struct filter filter; /* has only the table of names */
    struct trace_fields fields;
    struct process_facts *facts; /* by index */
    int64_t origin;
    bool has_malloc; /* in any process of the job */
    bool skips_damage, is_share;
    atomic_size_t users;

    /* Held while stacks are loaded or named, and for all else that uses the set's report. */
    pthread_mutex_t lock;
    struct symbols symbols;
    char *first_damage; /* in that report. Stacks are loaded once, but it must fail every reading */

    pthread_mutex_t notes_lock;
    VEC(char *) notes;
    struct table noted; /* by hash, so that each is given once */
    size_t dropped_notes;
    bool has_new_notes; /* since a stream last told of any */
};

void arrow_trace_note(struct arrow_trace *trace, const char *message);

/* Takes the place of finding the origin, the fields and the facts. Returns 0 or reports a failure.
 */
int arrow_trace_adopt_share(struct arrow_trace *trace, const void *share, size_t size);

#endif
