/* Waits, threads and efficiencies in a view, for the overview and the commands about them. */
#ifndef UTILS_LITL_PROFILE_WAITS_VIEW_H
#define UTILS_LITL_PROFILE_WAITS_VIEW_H

#include "analysis/waits/waits.h"
#include "utils/litl_profile/profile_command.h"

/* Both read the run's waits, and note what they lack. The caller frees them. The first takes the
 * total for shares from the run's profile, so that it is the same as for regions. */
struct waits profile_read_waits(const struct profile_query *query,
                                const struct region_profile *profile);
struct waits profile_read_path(const struct profile_query *query);

/* Passes an analysis's notes and gaps on. */
void view_take_notes(struct view *view, const struct notes *notes, unsigned gaps);

/* "31% of the run is waiting for rank 2, which spends it in `assemble` at fem.c:88", to be freed;
 * null if nobody was waited for. A deadlock takes its place. In JSON it also writes the object
 * `biggest_wait`, and `deadlock` if there is one. */
char *biggest_wait_sentence(const struct profile_query *query, struct waits *waits);

/* The same as a line of text. False if there is none. */
bool say_biggest_wait(const struct profile_query *query, struct waits *waits);

/* The tables `causes` and `waits`: who was waited for, and where. */
void view_waits(const struct profile_query *query, const struct waits *waits);

/* The object `efficiency`, or its lines; nothing if it is not known. */
void view_efficiency(struct view *view, const struct efficiency *efficiency);

/* "rank 2" for a rank's main thread; else "thread 1234", with its rank if it has one. */
struct phrase thread_words(const struct thread *thread);

/* JSON only: `rank`, `pid` and `tid`. */
void view_thread_ids(struct view *view, const struct thread *thread);

/* JSON only: `function`, `file` and `line`, as far as they are known. The site may be null. */
void view_call_site(struct view *view, const struct location *site);

/* As a row's name. */
void view_work(struct view *view, const struct work *work);

#endif
