/* The ways in which a result can be incomplete. */
#ifndef ANALYSIS_COMMON_INCOMPLETE_H
#define ANALYSIS_COMMON_INCOMPLETE_H

#include "analysis/common/units.h"

/* A set of them has a bit for each. */
enum gap {
    GAP_LOST,
    GAP_DAMAGE,
    GAP_PAUSE,
    GAP_UNSEEN,
    GAP_RANKS,
    GAP_ORDER,
    GAP_SNAPSHOT,
    GAP_SPANS,
    GAPS
};

extern const struct gap_name {
    const char *key, *words;
} gap_names[GAPS];

/* "events were lost, ranks are missing". */
struct phrase gaps_phrase(unsigned gaps);

#endif
