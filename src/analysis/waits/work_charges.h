/* What one thread did during its stretches, before its stacks are looked up. */
#ifndef ANALYSIS_WAITS_WORK_CHARGES_H
#define ANALYSIS_WAITS_WORK_CHARGES_H

#include "analysis/waits/work.h"

struct place_in_code {
    const char *name;
    uint32_t stack;
    bool is_vague; /* an OpenMP construct, of which samples tell more */
    bool may_poll; /* its end may show it to be a run of polls, with other work between them */
};

struct charge {
    enum work_kind kind;
    struct place_in_code place, next;
    double ns;
};

typedef VEC(struct charge) charges_t;

/* Reads the stretches' thread, and gives its charges in an order that their names decide.
 * False when out of memory. */
bool work_charges_find(charges_t *charges, const struct stretch *stretches, size_t count,
                       struct codes *codes);

#endif
