/* The two unwinders, and the state that a thread keeps for them. */
#ifndef ALLOC_UNWIND_H
#define ALLOC_UNWIND_H

#include "alloc/intern.h"

#pragma GCC visibility push(hidden)

/* A frame of the stack that was unwound last. */
struct frame {
    uintptr_t sp, pc, fp;
    uint32_t node;
    uint16_t check_count; /* of the checks that cover the frames outside it */
    bool needs_fp;        /* it, or a frame outside it, is found through this value of fp */
};

/* A word that an unwinding read, and depended on. */
struct check {
    const uintptr_t *place;
    uintptr_t value;
};

/* A frame that has just been stepped through. */
struct step {
    uintptr_t sp, fp;
    struct site *site;
};

/* A short stack that once followed another, with all that its unwinding read. */
#define GUESSES 128
#define GUESS_CHECKS 32

struct guess {
    uintptr_t pc, sp, fp;
    uint32_t node;
    uint32_t epoch;
    uint16_t check_count;
    bool needs_fp;
};

struct unwinder {
    struct intern intern;
    size_t depth;
    size_t frame_count;
    struct frame *frames; /* from the outermost; frames[-1] stops searches */
    struct check *checks;
    struct step *steps;
    uintptr_t *addresses;
    uintptr_t readable[64]; /* stack pages that have been tested */

    uintptr_t key; /* the trace's, when the tables were started */
    unsigned generation;

    uint32_t previous; /* the id given last */
    uint32_t epoch;    /* guesses from another are void */
    uint32_t misses;   /* grows with wrong guesses, and shrinks with right ones */
    struct guess guesses[GUESSES];
    struct check guess_checks[GUESSES][GUESS_CHECKS];
};

#define UNWIND_UNUSUAL UINT32_MAX

/* Both give the stack's id, or 0 when out of memory. The first may give UNWIND_UNUSUAL instead. */
uint32_t unwind_cached(struct unwinder *unwinder, const struct caller *caller);
uint32_t unwind_general(struct unwinder *unwinder, const struct caller *caller);

#pragma GCC visibility pop

#endif
