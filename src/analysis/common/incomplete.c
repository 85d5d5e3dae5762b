/* Names the gaps, for JSON and in words. */
#include "config.h"

#include "analysis/common/incomplete.h"

#include <stdio.h>

const struct gap_name gap_names[GAPS] = {
    [GAP_LOST] = {"lost_events", "events were lost"},
    [GAP_DAMAGE] = {"damage", "a part is damaged or missing"},
    [GAP_PAUSE] = {"pause", "recording was paused"},
    [GAP_UNSEEN] = {"unseen", "a part of the run was not traced"},
    [GAP_RANKS] = {"ranks", "ranks are missing"},
    [GAP_ORDER] = {"order", "its clock does not order the events"},
    [GAP_SNAPSHOT] = {"snapshot", "the snapshot is not whole"},
    [GAP_SPANS] = {"spans", "spans lack a begin or an end"}};

struct phrase gaps_phrase(unsigned gaps)
{
    struct phrase phrase = {""};

    for (enum gap gap = 0; gap < GAPS; gap++) {
        size_t used = strlen(phrase.text);

        if (gaps >> gap & 1)
            snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s", used ? ", " : "",
                     gap_names[gap].words);
    }
    return phrase;
}
