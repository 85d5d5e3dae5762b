/* What the commands leaks and check share. */
#ifndef UTILS_LITL_HEAP_LEAKS_H
#define UTILS_LITL_HEAP_LEAKS_H

#include "analysis/objects/mpi_objects.h"
#include "utils/common/verdict.h"
#include "utils/litl_heap/heap_command.h"

/* Why a run cannot show that little has leaked, for any verdict that is not about a figure. */
struct phrase leaks_obstacle(struct leak_check check, unsigned gaps);

struct amount leaks_sum_runtimes(const struct heap_leaks *leaks);

/* The MPI objects of the program's that were never freed and are not suppressed. All workers call
 * it. Free `list.items`. */
struct mpi_objects leaks_find_objects(struct query *query);
uint64_t leaks_count_objects(const struct mpi_objects *objects);
void leaks_put_objects(const struct query *query, const struct mpi_objects *objects);

/* A row's site and stack, with the runtime's function that the site has called. */
void leaks_put_site(const struct query *query, const struct leak_owners *owners,
                    const struct location *site, const struct origin *origin);

/* Notes it if some count as the program's only for lack of names. */
void leaks_note_unnamed(const struct query *query, const struct heap_leaks *leaks);

/* Adds a verdict on the objects to that on the bytes, where the limit and the trace allow one. */
void leaks_judge_objects(const struct query *query, struct verdicts *verdicts,
                         const struct limit *of_bytes, const struct mpi_objects *now,
                         const struct mpi_objects *before);

/* What the figure of a verdict leaves out: in JSON, and as text too if `says_it`. */
void leaks_put_uncounted(struct view *view, const struct heap_leaks *leaks, bool says_it);

/* For a gate that passes: notes the MPI objects that it has not counted, or could not see. */
void leaks_note_unseen(const struct query *query, const struct heap_leaks *leaks,
                       const struct mpi_objects *objects);

#endif
