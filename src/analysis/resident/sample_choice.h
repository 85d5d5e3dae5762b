/* The page sample that stands for a moment in each process. */
#ifndef ANALYSIS_RESIDENT_SAMPLE_CHOICE_H
#define ANALYSIS_RESIDENT_SAMPLE_CHOICE_H

#include "analysis/heap/heap_analysis.h"
#include "read/page_samples.h"

struct chosen_sample {
    struct process *process;
    struct page_sample_info info;
    uint64_t peak; /* if the choice wants it: the most resident memory known of the kept part */
};

/* What an answer lists, and so whose peak it wants. */
enum sample_subject {
    SUBJECT_PROCESS,  /* all resident memory */
    SUBJECT_BLOCKS,   /* the live blocks */
    SUBJECT_PLACEMENT /* those and large static data, in detailed samples, once threads work */
};

/* Set the options of a zeroed one. */
struct sample_choice {
    const struct process *only; /* if set, the others are passed over */
    bool wants_peaks;
    enum sample_subject subject;

    VEC(struct chosen_sample) chosen; /* by rank, and then as in the set */
    size_t without;                   /* processes that count then, but have no such sample */
    bool is_peak;                     /* the moment was each process's peak */
    int64_t time;                     /* or else this; at a mark, the latest process's */
    uint64_t distance;                /* the most that a sample is from a time or a mark */
    /* Sums over the chosen. The two are equal unless peaks are wanted, and the moment is that. */
    uint64_t resident, sum_of_peaks;
};

/* For each process that the scope's filter wants, and no later than its `until`:
 * - with no moment (null, or without a `text`) or the peak, the sample of peak_sample.h;
 * - at the end, its last;
 * - at a time or a mark, the nearest, if the process runs then.
 * The first two leave out programs that exec has replaced, unless no other has a sample. Only a
 * mark makes the analysis replay the job. Returns 0, also if none is chosen, or reports a failure.
 * Free the choice in either case. */
int sample_choice_make(struct sample_choice *choice, struct heap_analysis *analysis,
                       const struct moment *moment);
void sample_choice_free(struct sample_choice *choice);

static inline bool sample_choice_accepts(const struct sample_choice *choice,
                                         const struct page_sample_info *info)
{
    return choice->subject != SUBJECT_PLACEMENT || info->flags & PAGES_DETAILED;
}

/* By their CPU times. */
static inline bool thread_is_working(uint64_t own, uint64_t busiest)
{
    return own && own >= busiest / 10;
}

/* Whether the peaks are so far above the samples that a reader must be told. */
static inline bool sample_choice_misses_peak(const struct sample_choice *choice)
{
    return choice->sum_of_peaks - choice->resident > MAX(choice->resident / 20, 1 << 20);
}

/* "near its peak (1.500 s)" or "each near its peak", to go in a sentence about processes. */
struct phrase sample_choice_when(const struct sample_choice *choice, const struct moment *moment);

/* Notes the processes that are left out, and samples that are far from the moment. */
void sample_choice_note(const struct sample_choice *choice, struct notes *notes);

/* Notes it if sample_choice_misses_peak. */
void sample_choice_note_peak(const struct sample_choice *choice, struct notes *notes);

#endif
