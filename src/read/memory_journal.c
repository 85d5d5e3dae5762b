/* Finds, for each process that did not finish, the readings of its cgroup around its end. */
#include "config.h"

#include <signal.h>

#include "format/memory_gauge.h"
#include "read/journal.h"
#include "read/memory_outcome.h"

/* From a kill until the parent hears of it: this, and a nanosecond for each byte to be freed. */
#define DYING_NS 1000000000
#define READINGS_SEARCHED 256 /* in a run with many cgroups or nodes */

typedef VEC(struct memory_reading) readings_t;

static bool is_own(const struct memory_reading *reading, const struct process *process)
{
    return reading->pid && reading->pid == (uint64_t)process->info.pid;
}

static bool is_about(const struct memory_reading *reading, const struct process *process)
{
    return reading->boot == process->boot &&
           (is_own(reading, process) || reading->leaf_id == process->limits->leaf_id);
}

static size_t count_until(const readings_t *readings, int64_t time)
{
    size_t low = 0, high = readings->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((int64_t)readings->items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* With `is_alive`, one at which the process had no memory left does not count. */
static const struct memory_reading *
find_before(const readings_t *readings, const struct process *process, int64_t time, bool is_alive)
{
    size_t end = count_until(readings, time);

    for (size_t i = end; i-- > 0 && end - i <= READINGS_SEARCHED;) {
        const struct memory_reading *at = &readings->items[i];

        if (is_about(at, process) && (!is_alive || !is_own(at, process) || at->resident))
            return at;
    }
    return NULL;
}

static const struct memory_reading *find_after(const readings_t *readings,
                                               const struct process *process, int64_t time)
{
    size_t start = count_until(readings, time);

    for (size_t i = start; i < readings->count && i - start < READINGS_SEARCHED; i++)
        if (is_about(&readings->items[i], process))
            return &readings->items[i];
    return NULL;
}

/* A command that has moved to a cgroup of its own may have lived there before its first reading. */
static const struct memory_reading *find_baseline(const readings_t *readings,
                                                  const struct process *process, int64_t time,
                                                  const struct memory_reading *after)
{
    const struct memory_reading *found = find_before(readings, process, time, false);

    while (found && found->leaf_id != after->leaf_id)
        found = find_after(readings, process, (int64_t)found->time);
    return found != after ? found : NULL;
}

static uint8_t *put_reading(uint8_t *to, unsigned tag, const struct memory_reading *reading,
                            const struct process *process)
{
    if (!reading)
        return to;
    struct memory_reading copy = *reading;
    if (!is_own(reading, process))
        copy.pid = copy.resident = copy.address_space = copy.data = copy.level_since = 0;
    return memory_put_item(to, tag, &copy, sizeof copy);
}

static int64_t last_sign_of_life(const struct process *process)
{
    bool is_raw = process->has_start && !process->clock_pairs.count;

    return is_raw ? MAX(process->latest, process->start) : process->start;
}

static bool add_readings(const readings_t *readings, struct process *process)
{
    const struct outcome *outcome = &process->outcome;
    const struct memory_reading *latest = find_before(readings, process, INT64_MAX, true);
    uint8_t items[3 * MEMORY_ITEM_MAX], *to = items;
    int64_t alive = last_sign_of_life(process), end = outcome->end_time;

    if (!latest)
        return true;
    if (!end)
        end = is_own(latest, process) || process->info.ending == LITL_ENDING_RUNNING
                  ? MAX(alive, (int64_t)latest->time)
                  : MAX(alive, outcome->alive_time);
    const struct memory_reading *after = find_after(readings, process, end);
    to = put_reading(to, OUTCOME_MEMORY_BEFORE, find_before(readings, process, end, true), process);
    to = put_reading(to, OUTCOME_MEMORY_AFTER, after, process);

    uint64_t dying = DYING_NS + MIN(outcome->peak_resident, (uint64_t)1 << 50);
    if (end > alive && (uint64_t)end - (uint64_t)alive > dying)
        alive = (int64_t)((uint64_t)end - dying);
    const struct memory_reading *last = after ? after : latest;
    const struct memory_reading *first = find_baseline(readings, process, alive, last);
    if (first && first->oom_kills && last->oom_kills >= first->oom_kills)
        to = memory_put_item(to, OUTCOME_OOM_KILLS,
                             &(struct oom_kills){last->leaf_id, first->oom_kills, last->oom_kills},
                             sizeof(struct oom_kills));
    return to == items || outcome_add(process, items, (size_t)(to - items));
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE((int64_t)((const struct memory_reading *)a)->time,
                   (int64_t)((const struct memory_reading *)b)->time);
}

static bool load_readings(readings_t *readings, const struct journal *journal)
{
    struct memory_reading reading;

    VEC_FOR_EACH (entry, &journal->entries)
        if ((entry.type == JOURNAL_MEMORY || entry.type == JOURNAL_ALIVE) &&
            reading_from_text(&reading, entry.text, (size_t)entry.text_size) &&
            !vec_push(readings, reading))
            return false;
    vec_sort(readings, compare_times);
    return true;
}

static bool needs_readings(const struct process *process)
{
    if (!process->limits || process->kept.has_until)
        return false;
    return process->outcome.signal
               ? process->outcome.signal != SIGPIPE
               : !process->outcome.end_time && process->info.ending != LITL_ENDING_FINISHED;
}

/* A program that exec has replaced is unfinished too, so only each process's last one counts. */
bool memory_apply_journal(struct trace_set *input, size_t first, const struct journal *journal)
{
    struct table last_images = {0};
    readings_t readings = {0};
    bool has_memory = load_readings(&readings, journal);

    for (size_t i = first; has_memory && readings.count && i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];
        const struct process *other = table_get(&last_images, process->header.owner);

        if (!other || other->start <= process->start)
            has_memory = table_put(&last_images, process->header.owner, process);
    }
    for (size_t i = first; has_memory && readings.count && i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        if (needs_readings(process) && table_get(&last_images, process->header.owner) == process)
            has_memory = add_readings(&readings, process);
    }
    table_free(&last_images, NULL);
    free(readings.items);
    return has_memory;
}
