/* The two unwinders, and the state that a thread keeps for them. */
#ifndef PRELOAD_UNWIND_UNWIND_H
#define PRELOAD_UNWIND_UNWIND_H

#include "preload/unwind/predict.h"

#pragma GCC visibility push(hidden)

/* A frame of the stack that was unwound last. */
struct frame {
    uintptr_t sp, pc, fp;
    uint32_t node;
    uint16_t check_count; /* of the checks that cover the frames outside it */
    bool needs_fp;        /* it, or a frame outside it, is found through this value of fp */
};

/* A frame that has just been stepped through. */
struct step {
    uintptr_t sp, fp;
    struct site *site;
};

struct unwinder {
    struct intern intern;
    size_t room; /* of the four arrays, in frames; it grows up to the depth limit */
    size_t frame_count;
    struct frame *frames; /* from the outermost; frames[-1] stops searches */
    struct check *checks;
    struct step *steps;
    uintptr_t *addresses;
    struct predictions *predictions;

    /* Those for fibres, or null. They are forgotten at each unmapping. */
    struct predictions *fibre_predictions;
    unsigned unmappings;

    uintptr_t key; /* the trace's, when the tables were started */
    unsigned generation;

    /* For rings; see held_stacks.h. */
    _Atomic uint32_t held, epoch;
    struct unwinder *next;
    struct intern *single; /* for stacks of one frame: `intern`, or the next */
    struct intern kept;

    uintptr_t stack_pages[64]; /* those that trusted steps have reached, complemented */
    struct checked_reader reader;
};

/* Makes more room, keeping only the addresses. False at the depth limit, or when out of memory. */
bool unwind_grow(struct unwinder *unwinder);

/* Grows whenever the program unmaps memory or makes it unreadable. */
extern atomic_uint unwind_unmappings;

#define UNWIND_UNUSUAL UINT32_MAX

/* These give the stack's id, or 0 when out of memory. All but the first two may give
 * UNWIND_UNUSUAL. */
uint32_t unwind_general(struct unwinder *unwinder, const struct caller *caller);
uint32_t unwind_from(struct unwinder *unwinder, struct registers *registers);
uint32_t unwind_interrupted(struct unwinder *unwinder, struct registers registers);

/* A sample that comes with another signal finds the thread at the first instruction of that one's
 * handler, or of a function to which the handler has sent it, as Go's does. Neither has used any
 * time yet, so this goes back to the code that was interrupted. */
void unwind_skip_diversions(struct checked_reader *reader, struct registers *registers);
uint32_t unwind_by_rules(struct unwinder *unwinder, const struct caller *caller);

ALWAYS_INLINE uint32_t unwind_out_of_turn(struct unwinder *unwinder, const struct caller *caller)
{
    uint32_t node = predict_by_content(unwinder->predictions, caller);

    return node ? node : unwind_by_rules(unwinder, caller);
}

ALWAYS_INLINE uint32_t unwind_cached(struct unwinder *unwinder, const struct caller *caller)
{
    struct predictions *predictions = unwinder->predictions;
    uint32_t node = predictions->unordered ? predict_unordered(predictions, caller)
                                           : predict_in_turn(predictions, caller);

    return likely(node) ? node : unwind_out_of_turn(unwinder, caller);
}

#pragma GCC visibility pop

#endif
