/* The outcome chunk: how a process ended, and what the recorder could not see of it. The recorder
 * writes what it knows, and litl_record adds what only a parent learns. */
#ifndef FORMAT_OUTCOME_H
#define FORMAT_OUTCOME_H

#include "format/meta.h"

/* A cause opens each thing that was not seen. The other items stand alone. */
enum outcome_tag {
    OUTCOME_UNSEEN_CAUSE = 1,
    OUTCOME_UNSEEN_SUBJECT = 2,
    OUTCOME_SIGNAL = 3,
    OUTCOME_END_TIME = 4, /* on CLOCK_MONOTONIC_RAW */
    OUTCOME_PEAK_RESIDENT = 5,
    OUTCOME_ALIVE_TIME = 6,    /* it had not ended by then; on the same clock as an end */
    OUTCOME_MEMORY_BEFORE = 7, /* these four are in memory_limits.h */
    OUTCOME_MEMORY_AFTER = 8,
    OUTCOME_OOM_KILLS = 9,
    OUTCOME_REFUSAL = 10
};

/* The subject is a program's or a library's path, maybe with a reason after it. */
enum unseen_cause {
    UNSEEN_PROGRAM = 1,   /* it ran untraced */
    UNSEEN_TRACE = 2,     /* a process could not write its trace */
    UNSEEN_ALLOCATOR = 3, /* some of its allocations bypass the hooks */
    UNSEEN_MAPPINGS = 4,  /* some of its mappings do */
    UNSEEN_CALLS = 5,     /* some calls that another tracer was to record do */
    UNSEEN_RING = 6       /* its ring was too small for all that still mattered */
};

#define UNSEEN_SUBJECT_MAX 512
#define UNSEEN_ITEMS_MAX (UNSEEN_SUBJECT_MAX + 2 * META_OVERHEAD)

static inline uint8_t *outcome_put_unseen(uint8_t *to, enum unseen_cause cause, const char *subject)
{
    size_t size = strlen(subject);

    return meta_put_bytes(meta_put_number(to, OUTCOME_UNSEEN_CAUSE, cause), OUTCOME_UNSEEN_SUBJECT,
                          subject, MIN(size, UNSEEN_SUBJECT_MAX));
}

#endif
