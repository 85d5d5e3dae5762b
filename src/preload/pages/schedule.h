/* Decides when a page sample is due, and how large it may be. It reads no clock and takes no lock.
 *
 * Samples get a share of the time since the start. Their count grows with the logarithms of that
 * time and of the memory, so a long run's trace stays small. */
#ifndef PRELOAD_PAGES_SCHEDULE_H
#define PRELOAD_PAGES_SCHEDULE_H

#include "format/page_samples.h"
#include "record/page_services.h"

#pragma GCC visibility push(hidden)

/* A process with less gets only detailed samples. */
#define SCHEDULE_FLOOR ((uint64_t)32 << 20)

enum occasion { ON_READING, BEFORE_RELEASE, AT_END };

/* Times are nanoseconds. The caller keeps the first five members, and zeroes the rest at the start.
 */
struct schedule {
    int64_t start;
    bool is_detailed;
    bool is_slow;    /* the kernel has no PAGEMAP_SCAN */
    bool is_summary; /* so more samples take no more room */
    enum page_demand demand;

    int64_t spent;
    int64_t last_time, last_cost;
    uint64_t last_resident;
    uint64_t highest,
        highest_released; /* resident bytes of any sample, and of one before a release */
    uint64_t lowest;      /* of the readings since the last sample */
    uint64_t count, bytes;
};

/* Takes a reading of the resident bytes. Gives the cause of the sample that is due, or 0. */
enum page_sample_cause schedule_ask(struct schedule *schedule, int64_t now, uint64_t resident,
                                    enum occasion occasion);

/* About the most bytes that the next one should have. */
size_t schedule_size_limit(const struct schedule *schedule);

/* Call after each attempt, with a size of 0 if it failed. */
void schedule_note(struct schedule *schedule, int64_t now, uint64_t resident,
                   enum page_sample_cause cause, int64_t cost, size_t size);

#pragma GCC visibility pop

#endif
