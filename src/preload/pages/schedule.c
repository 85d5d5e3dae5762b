/* The rules for when to take a page sample. */
#include "config.h"

#include "preload/pages/schedule.h"

#define MILLISECOND ((int64_t)1000000)
#define TIME_SHARE 200
#define DETAILED_GRANT (4 * MILLISECOND) /* so that a short run has some too */

/* What the first sample is expected to take, and to add for each 4 KiB. */
#define FIXED_COST MILLISECOND
#define SCAN_COST 6
#define SLOW_SCAN_COST 48
#define TELLING_SAMPLE ((uint64_t)1 << 30)

#define SHORTEST_PERIOD (100 * MILLISECOND)
#define LONGEST_SUMMARY_PERIOD (10000 * MILLISECOND)
#define UNSPACED_SAMPLES 32
#define LEAST_GROWN ((uint64_t)8 << 20) /* a program that has just started has less */
#define LEAST_GROWTH ((uint64_t)1 << 20)

/* A small sample's cost is nearly all fixed, and says nothing of that for each page. Less memory is
 * taken to save only half of its share. */
static int64_t expected_cost(const struct schedule *schedule, uint64_t resident)
{
    double pages = (double)(resident >> 12), last_pages = (double)(schedule->last_resident >> 12);
    double last = (double)(schedule->count ? schedule->last_cost : FIXED_COST);
    double each = schedule->is_slow ? SLOW_SCAN_COST : SCAN_COST;

    if (pages < last_pages)
        return (int64_t)(last * (1 + pages / last_pages) / 2);
    if (schedule->last_resident >= TELLING_SAMPLE)
        each = last / last_pages;
    return (int64_t)(last + (pages - last_pages) * each);
}

/* A part is kept for the last look at some memory, and more where that comes at any cost. */
static bool can_afford(const struct schedule *schedule, int64_t now, uint64_t resident,
                       enum occasion occasion)
{
    int64_t credit =
        (now - schedule->start) / TIME_SHARE + (schedule->is_detailed ? DETAILED_GRANT : 0);

    return schedule->spent + expected_cost(schedule, resident) <=
           (occasion == ON_READING ? credit / 4 * (schedule->is_detailed ? 2 : 3) : credit);
}

static bool has_grown(uint64_t resident, uint64_t from, unsigned share)
{
    return resident >= from + MAX(from / share, LEAST_GROWTH);
}

static bool has_period_passed(const struct schedule *schedule, int64_t now)
{
    int64_t period =
        MAX((now - schedule->start) / (schedule->is_detailed ? 8 : 4), SHORTEST_PERIOD);

    if (schedule->is_summary)
        period = MIN(period, LONGEST_SUMMARY_PERIOD);
    return now - MAX(schedule->last_time, schedule->start) >= period;
}

static enum page_sample_cause wanted(const struct schedule *schedule, int64_t now,
                                     uint64_t resident, enum occasion occasion)
{
    bool is_time = has_period_passed(schedule, now);
    bool has_regrown =
        has_grown(resident, schedule->lowest, 8) && (is_time || schedule->count < UNSPACED_SAMPLES);

    if (occasion == AT_END)
        return PAGES_AT_EXIT;
    if (occasion == BEFORE_RELEASE && (has_grown(resident, schedule->highest, 16) || has_regrown))
        return PAGES_BEFORE_RELEASE;
    if (resident >= LEAST_GROWN &&
        (has_grown(resident, schedule->highest, 8) || (has_regrown && is_time)))
        return PAGES_ON_GROWTH;
    if (schedule->demand == PAGE_DEMAND_FRESH)
        return now - schedule->last_time >= SHORTEST_PERIOD ? PAGES_PERIODIC : 0;
    return is_time && schedule->is_detailed && schedule->demand != PAGE_DEMAND_NONE ? PAGES_PERIODIC
                                                                                    : 0;
}

enum page_sample_cause schedule_ask(struct schedule *schedule, int64_t now, uint64_t resident,
                                    enum occasion occasion)
{
    schedule->lowest = MIN(schedule->lowest, resident);
    /* Whoever asks for details gets these at any cost. Together they take a few times the last. */
    if (schedule->is_detailed && occasion == AT_END)
        return PAGES_AT_EXIT;
    if (schedule->is_detailed && occasion == BEFORE_RELEASE &&
        has_grown(resident, schedule->highest_released, 1))
        return PAGES_BEFORE_RELEASE;
    if (!schedule->is_detailed && resident < SCHEDULE_FLOOR &&
        (occasion != AT_END || !schedule->count))
        return 0;
    return can_afford(schedule, now, resident, occasion) ? wanted(schedule, now, resident, occasion)
                                                         : 0;
}

/* Only a scattered or interleaved address space fills it. After some of those, they get coarser. */
size_t schedule_size_limit(const struct schedule *schedule)
{
    const uint64_t least = 96 << 10, most = schedule->is_detailed ? 2 << 20 : 256 << 10;
    uint64_t left = 16 * most - MIN(schedule->is_summary ? 0 : schedule->bytes, 16 * most);

    return (size_t)MIN(MAX(left / 8, least), most);
}

void schedule_note(struct schedule *schedule, int64_t now, uint64_t resident,
                   enum page_sample_cause cause, int64_t cost, size_t size)
{
    /* A failure is tried again, but no sooner than a sample could be paid for. */
    schedule->spent += size ? cost : MAX(cost, FIXED_COST);
    if (cause == PAGES_BEFORE_RELEASE)
        schedule->highest_released = MAX(schedule->highest_released, resident);
    if (!size)
        return;
    schedule->last_time = now;
    schedule->last_cost = cost;
    schedule->last_resident = schedule->lowest = resident;
    schedule->highest = MAX(schedule->highest, resident);
    schedule->count++;
    schedule->bytes += size;
}
