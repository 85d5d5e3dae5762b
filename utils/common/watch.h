/* The commands that redraw a screen for a running job: their options, their loop and their title.
 */
#ifndef UTILS_COMMON_WATCH_H
#define UTILS_COMMON_WATCH_H

#include "output/table/view.h"
#include "utils/common/cli.h"
#include "utils/common/follow.h"

/* A zeroed one has the defaults. */
struct watch_options {
    uint64_t interval, screens;
    const char *given; /* the name of either, if the user gave it */
};

enum { WATCH_INTERVAL = 1280, WATCH_SCREENS };
#define WATCH_OPTIONS                                      \
    {"interval", required_argument, NULL, WATCH_INTERVAL}, \
    {                                                      \
        "screens", required_argument, NULL, WATCH_SCREENS  \
    }
#define WATCH_HELP                                             \
    "      --interval=TIME    between screens (default: 1s)\n" \
    "      --screens=N        stop after N; q or Ctrl-C stops at once\n"

/* False if the option is neither. Exits on a mistake. */
bool watch_option(const struct command *command, struct watch_options *options, int option,
                  const char *value);

/* Exits if they were given to another command, or a watch has an output file. */
void watch_check_options(const struct command *command, const struct watch_options *options,
                         bool is_watch, const char *output);

/* Its title has been written. */
struct screen {
    struct view *view;
    uint64_t recent; /* nanoseconds of the run since the last screen, or since its start */
    bool is_last;
    size_t height; /* of the terminal; 0 without one */
    size_t limit;  /* of the rows in each table; 0 for as many as fit */
};

/* How many rows a table may have, if it shares the rest of the screen with `others` after it. The
 * notes must have been added. */
size_t screen_rows(const struct screen *screen, size_t others);

/* What `now` has gained. Totals start over when a ring's beginning is lost. */
static inline uint64_t gain_since(uint64_t before, uint64_t now)
{
    return now - MIN(before, now);
}

/* Each function returns 0 or reports a failure. */
struct watch {
    struct following following;
    struct watch_options options;
    bool is_json;
    size_t limit, usual_limit; /* the first is the user's, or 0 */

    void *context;
    int (*take)(void *context, struct follower *follower); /* each look */
    int (*draw)(void *context, struct screen *screen, struct follower *follower);
    void (*forget)(void *context); /* what those two have kept, but for the last screen's figures */
    /* For summaries and for the last screen. The set is freed afterwards. */
    int (*draw_whole)(void *context, struct screen *screen, struct trace_set *whole);
};

int watch_run(struct watch *watch, char *const *paths, size_t count);

#endif
