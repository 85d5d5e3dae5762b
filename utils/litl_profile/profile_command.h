/* What the commands of litl_profile are given, and what they share. */
#ifndef UTILS_LITL_PROFILE_PROFILE_COMMAND_H
#define UTILS_LITL_PROFILE_PROFILE_COMMAND_H

#include "analysis/regions/regions.h"
#include "utils/common/advice.h"
#include "utils/common/must.h"

enum region_order { BY_EXCLUSIVE, BY_INCLUSIVE, BY_CALLS, BY_ALLOCATED };

/* A trace set with its filter, whose table of --names has been read. */
struct profile_run {
    struct trace_set *input;
    struct filter *filter;
};

struct profile_query {
    struct profile_run run, older; /* only diff and check have the second */
    struct calls *calls;
    struct view *view;
    struct out *file; /* what goes to -o, for a command that has an `ending` */
    size_t limit;     /* of rows; SIZE_MAX for all */
    bool has_limit;   /* the user gave it */

    enum region_order order;
    bool is_bottom_up, wants_samples;
    struct filter rows;                     /* has the patterns of --name */
    VEC(struct given_option) scope_options; /* to repeat in advice */

    /* For check. */
    const struct limits *limits;
    bool has_from, has_until; /* the user gave them */
    bool has_failed;          /* the output is whole, and the status is to be 1 */
};

/* Each returns 0 or reports a failure to the run's input. */
typedef int profile_command_fn(struct profile_query *query);
profile_command_fn profile_overview, profile_flat, profile_tree, profile_ranks, profile_io,
    profile_diff, profile_check;

profile_command_fn profile_waits, profile_path, profile_matrix, profile_where;
profile_command_fn profile_report; /* in utils/report, with that of litl_heap */

/* Reads a run's regions, and notes what they lack. The caller frees them. */
struct region_profile profile_read(const struct profile_query *query, struct profile_run run,
                                   enum profile_detail detail);

/* If there are neither spans nor samples, says how to record some and gives true. */
bool profile_explain_empty(const struct profile_query *query, const struct region_profile *profile);

/* If the run is a summary, notes that these need a full trace and gives false. */
bool profile_has_events(const struct profile_query *query, const char *what);

/* Whether --name lets it be shown. */
bool profile_shows(struct profile_query *query, const struct region *region);

/* Ends a row's figures with the region's name; in JSON also with its tracer. */
void profile_name_region(struct view *view, const struct region *region);

/* "rank 2", or "process 1234" if it has none. In JSON, the second writes `rank` and `pid`. */
struct words profile_rank_words(const struct process *process);
void profile_rank_ids(struct view *view, const struct process *process);

/* Text only: "See more with: litl_profile WORDS", with the user's filters. */
void profile_advise(const struct profile_query *query, const char *words);

#endif
