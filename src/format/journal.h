/* The journal of a run: what litl_record and the processes under it say of programs that they start
 * and of children that die. It lies in the run's folder until the traces are gathered.
 *
 * A program that cannot be traced leaves nothing itself. It shows here, as an exec that no start
 * follows.
 *
 * Records are appended, in the writer's byte order. A process that can no longer do that, for want
 * of a privilege, a descriptor or space, writes to the reserve: the file's first page, which each
 * maps as it starts. That mapping also holds a shared lock, for as long as the process lives. */
#ifndef FORMAT_JOURNAL_H
#define FORMAT_JOURNAL_H

#include "base/bytes.h"

#define JOURNAL_NAME ".journal"
#define JOURNAL_TEXT_MAX 256

/* What `number` and `text` hold follows each type. */
enum journal_type {
    JOURNAL_EXEC = 1,    /* an enum obstacle, and the program. The pid of system's shell is 0 */
    JOURNAL_EXEC_FAILED, /* takes back the latest of those */
    JOURNAL_STARTED,     /* 1 if the process is to leave a trace */
    JOURNAL_SANITIZED,   /* it went on without the recorder */
    JOURNAL_UNWRITTEN,   /* an errno value, and the program, whose trace it befell */
    JOURNAL_REAPED,      /* the process has waited for a child with a new `peak` */
    JOURNAL_ENDED,       /* the signal, or 0. The pid of system's shell is 0 */
    JOURNAL_OUTLIVED,    /* the command has ended, and others have not */
    JOURNAL_ALIVE,       /* the command has not ended yet. Its end takes this record's place */
    JOURNAL_MEMORY       /* this and the last have a reading as their text; see memory_gauge.h */
};

struct journal_record {
    uint32_t check;
    uint16_t size; /* up to the end of the text, which has no terminator */
    uint16_t type;
    uint32_t pid, parent;
    uint32_t number;
    uint32_t append_error; /* why it is in the reserve */
    int64_t time;          /* on CLOCK_MONOTONIC_RAW */
    uint64_t peak;         /* ru_maxrss, in bytes */
    char text[JOURNAL_TEXT_MAX + 8];
};

#define JOURNAL_HEAD_SIZE offsetof(struct journal_record, text)

#define JOURNAL_LAUNCHERS_SIZE (3 * JOURNAL_HEAD_SIZE + (size_t)2 * JOURNAL_TEXT_MAX)

struct journal_reserve {
    uint32_t used; /* of `records` */
    uint32_t lost; /* records that found no room, and would have told of a gap */
    uint8_t launchers[JOURNAL_LAUNCHERS_SIZE]; /* the command's exec and end, and who outlived it */
    uint8_t records[4096 - 2 * sizeof(uint32_t) - JOURNAL_LAUNCHERS_SIZE];
};

static inline uint32_t journal_check(const struct journal_record *record, const char *text)
{
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t hash = (record->size * odd + record->type) * odd + record->pid;

    hash = ((hash * odd + record->parent) * odd + record->number) * odd + record->append_error;
    hash = ((hash * odd + (uint64_t)record->time) * odd + record->peak) * odd;
    return (uint32_t)(hash_bytes(hash, text, record->size - JOURNAL_HEAD_SIZE) * odd >> 32);
}

/* Adds the text, or the end of a long one, and completes the record. */
static inline void journal_seal(struct journal_record *record, const char *text)
{
    size_t length = strlen(text), kept = MIN(length, JOURNAL_TEXT_MAX);

    record->size = (uint16_t)(JOURNAL_HEAD_SIZE + kept);
    memcpy(record->text, text + length - kept, kept);
    record->check = journal_check(record, text + length - kept);
}

#endif
