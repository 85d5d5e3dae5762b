/* The two unwinders, and the state that a thread keeps for them. */
#ifndef PRELOAD_UNWIND_UNWIND_H
#define PRELOAD_UNWIND_UNWIND_H

#include "preload/unwind/predict.h"

#pragma GCC visibility push(hidden)

/* A frame of the stack that was unwound last. */
struct frame {
    uintptr_t sp, pc, fp;
    uint32_t node;        /* or in a listing, its marks */
    uint16_t check_count; /* of the checks that cover the frames outside it */
    bool needs_fp;        /* it, or a frame outside it, is found through this value of fp */
};

/* A frame that has just been stepped through. */
struct step {
    uintptr_t sp, fp;
    struct site *site;
};

ALWAYS_INLINE struct cached_stack unwind_cached_head(const struct frame *top, uint32_t id)
{
    return (struct cached_stack){.count = top->check_count,
                                 .id = id,
                                 .pc = top->pc,
                                 .sp = top->sp,
                                 .fp = top->fp,
                                 .needs_fp = top->needs_fp};
}

/* Under Python, most native frames are left out of a stack, so they are only listed, and get no
 * nodes. A frame's marks start with how many frames there are up to the last that is shown. */
struct listing {
    const struct frame *frames; /* from the outermost; one at least, and frames[-1] has no marks */
    size_t count;
    uint32_t root;
    bool may_be_torn; /* a signal may have stopped the interpreter anywhere */
};
enum { LISTED_PYTHON = 1 << 16, LISTED_LOOP = 1 << 17, LISTED_ANY_PYTHON = 1 << 18 };

ALWAYS_INLINE size_t listed_shown(const struct frame *frame)
{
    return frame->node % LISTED_PYTHON;
}

/* For the frame after `outer`, which is then the `count`th. */
ALWAYS_INLINE uint32_t listed_marks(uint32_t outer, const struct site *site, size_t count)
{
    if (site->is_python)
        return outer % LISTED_PYTHON | LISTED_PYTHON | LISTED_ANY_PYTHON |
               site->is_loop * LISTED_LOOP;
    return (outer & LISTED_ANY_PYTHON) | (site->is_ours ? outer % LISTED_PYTHON : (uint32_t)count);
}

struct unwinder {
    struct intern intern;
    size_t room; /* of the four arrays, in frames; it grows up to the depth limit */
    size_t frame_count;
    struct frame *frames; /* from the outermost; frames[-1] stops searches */
    struct check *checks;
    struct step *steps;
    uintptr_t *addresses;
    struct predictions *predictions;

    bool has_listed; /* `frames` has marks, and no nodes */
    struct listing listing;
    struct python_stacks *python; /* these three are null until they are needed */
    struct python_reader *python_reader;
    struct python_recall *recall;

    /* Those for fibres, or null. They are forgotten at each unmapping. */
    struct predictions *fibre_predictions;
    unsigned unmappings;

    uintptr_t key; /* the trace's, when the tables were started */
    unsigned generation;
    bool predicts; /* its own predictions are worth asking */

    /* For rings; see held_stacks.h. */
    _Atomic uint32_t held, epoch;
    struct unwinder *next;
    struct intern *single; /* for stacks of one frame: `intern`, or the next */
    struct intern kept;

    uintptr_t stack_pages[64]; /* those that trusted steps have reached, complemented */
    struct checked_reader reader;
};

/* The interpreter's own frames do not count toward the depth. */
ALWAYS_INLINE size_t unwind_most_frames(const struct unwinder *unwinder)
{
    return unwinder->intern.has_met_python ? MAX_DEPTH : (size_t)runtime.options.depth;
}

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

/* These fill the listing in place of giving a stack. False when out of memory; those that go by
 * rules may also fail where the others do not. */
bool unwind_list_by_rules(struct unwinder *unwinder, const struct caller *caller);
bool unwind_list_interrupted(struct unwinder *unwinder, struct registers registers);
bool unwind_list_general(struct unwinder *unwinder, const struct caller *caller);
bool unwind_list_from(struct unwinder *unwinder, struct registers *registers);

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
