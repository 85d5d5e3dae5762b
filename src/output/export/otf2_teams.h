/* The members of OpenMP's teams. A team's first record names its communicator before the other
 * members have come, so they are found by a reading of their own. */
#ifndef OUTPUT_EXPORT_OTF2_TEAMS_H
#define OUTPUT_EXPORT_OTF2_TEAMS_H

#include "output/export/otf2_calls.h"

#ifdef HAVE_OTF2

/* For the decoders of both tracers. */
enum thread_field {
    FIELD_PRIMARY,
    FIELD_LEVEL,
    FIELD_THREAD,
    FIELD_TASK,
    FIELD_LOCK,
    FIELD_ERROR,
    FIELD_SUSPENDED,
    THREAD_FIELDS
};

/* The teams that one thread forks at one level. */
struct otf2_team {
    VEC(struct team_change {
        int64_t time; /* of the first fork with these members */
        OTF2_CommRef comm;
        uint32_t size;
    })
    changes;
    size_t passed;
    bool is_forked; /* the caller's own */

    int64_t fork_time;
    member_list_t
        members; /* of the latest fork: its number in the team, and below that its index */
};

/* The team of an omp_fork or omp_parallel, and its members at that time. Null if it has none, as
 * when it was forked before the window. */
const struct team_change *otf2_team_of(const struct otf2_step *step, struct otf2_team **team);

/* A thread's index among a paradigm's locations, where the caller puts its location. Null when out
 * of memory; else valid until the next call. */
uint64_t *otf2_thread_location(struct otf2 *otf2, struct otf2_thread *thread,
                               OTF2_Paradigm paradigm);

void otf2_free_team(void *team);

#endif
#endif
