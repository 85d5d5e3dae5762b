/* How far the figures of a finished study can be trusted. */
#ifndef HEAP_DOUBTS_H
#define HEAP_DOUBTS_H

#include "heap/notes.h"
#include "heap/study.h"

/* What makes an answer incomplete. A set of them has a bit for each. */
enum gap { GAP_LOST, GAP_DAMAGE, GAP_PAUSE, GAP_UNSEEN, GAP_RANKS, GAP_ORDER, GAP_SNAPSHOT, GAPS };

extern const struct gap_name {
    const char *key, *words;
} gap_names[GAPS];

/* "events were lost, ranks are missing". */
struct phrase gaps_phrase(unsigned gaps);

/* The gaps that are known before any replay. Notes each, unless `notes` is null. */
unsigned subject_gaps(const struct subject *subject, struct notes *notes);

struct doubts {
    unsigned gaps;
    uint64_t lost, sample_interval;
    size_t unfinished, running;
    size_t routine_deaths; /* among the unfinished */
    bool is_cut_short;
    bool has_lifetimes; /* the clocks tell how long a block has lived */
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
