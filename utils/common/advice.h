/* What a command with call sites advises: the command to run next, and the use of --skip. */
#ifndef UTILS_COMMON_ADVICE_H
#define UTILS_COMMON_ADVICE_H

#include "utils/common/view_sites.h"

/* As the user typed it. */
struct given_option {
    const char *name, *value; /* the value is null for a flag */
};

/* Text only: "See more with: ...", quoted so that it can be pasted into a shell. `first` has the
 * subcommand's own options, of which those with no value are left out. */
void advise_command(struct view *view, const char *words, const struct given_option first[2],
                    const struct given_option *rest, size_t count);

/* Notes the --skip that takes this site's function. */
void advise_skip(struct view *view, const struct location *site);

/* After a result: notes each --skip that matches none of the frames that it has named. */
void advise_on_idle_skips(struct view *view, const struct calls *calls);

#endif
