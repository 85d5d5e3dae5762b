/* How far the figures of a finished study can be trusted. */
#ifndef HEAP_DOUBTS_H
#define HEAP_DOUBTS_H

#include "heap/notes.h"
#include "heap/study.h"

struct doubts {
    uint64_t lost, sample_interval;
    size_t unfinished, running, paused;
    bool is_incomplete, is_cut_short;
};

struct doubts study_doubts(const struct study *study);

/* Whether every process came to its end, and whether no event can be missing. */
bool study_has_finished(const struct study *study);
bool study_is_complete(const struct study *study);

bool study_is_sampled(const struct study *study);

/* A note on each thing in the trace that makes the figures less than exact. */
void study_note_doubts(const struct study *study, struct notes *notes);

/* Notes on what may surprise in the totals of the moment. */
void study_note_moment(const struct study *study, struct notes *notes);

/* Notes on the memory around the heap, for answers that show it. */
void study_note_outside(const struct study *study, struct notes *notes,
                        const struct holdings *holdings);

#endif
