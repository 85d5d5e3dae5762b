/* The journal keeps the first reading, the last two, and those on both sides of an OOM kill. */
#include "config.h"

#include "utils/litl_record/memory_watch.h"

#include <stdlib.h>

#include "base/counter.h"

#define LEVEL_PART 64
#define READINGS_BEFORE_LIMIT 4 /* at the present rate */

static void keep_latest(struct memory_watch *watch, const struct launch *launch)
{
    char text[JOURNAL_TEXT_MAX + 1];

    if (watch->is_kept || !watch->latest.time)
        return;
    reading_to_text(&watch->latest, text);
    launch_append_journal(
        launch,
        &(struct journal_record){.type = JOURNAL_MEMORY, .time = (int64_t)watch->latest.time},
        text);
    watch->is_kept = true;
}

static void take_reading(struct memory_watch *watch, const struct launch *launch)
{
    const struct memory_reading *last = &watch->latest;
    struct memory_reading reading;
    uint64_t now = (uint64_t)clock_now();

    if (!gauge_read(&watch->gauge, &reading))
        return;
    reading.time = now;
    bool is_same = last->time && reading.leaf_id == last->leaf_id;
    if (is_same && reading.used > last->used && now > last->time)
        reading.rate =
            (uint64_t)(1e9 * (double)(reading.used - last->used) / (double)(now - last->time));
    bool is_level = last->level_since &&
                    reading.resident >= watch->level - watch->level / LEVEL_PART &&
                    reading.resident <= watch->level + watch->level / LEVEL_PART;
    reading.level_since = is_level ? last->level_since : now;
    watch->level = is_level ? watch->level : reading.resident;
    bool is_news =
        !is_same || reading.oom_kills != last->oom_kills || (last->resident && !reading.resident);
    if (is_news)
        keep_latest(watch, launch);
    watch->latest = reading;
    watch->is_kept = false;
    if (is_news)
        keep_latest(watch, launch);
}

void memory_watch_start(struct memory_watch *watch, const struct launch *launch, pid_t pid)
{
    char text[GAUGE_TEXT_MAX];

    *watch = (struct memory_watch){.gauge = {counter_boot(), .group.pid = pid}};
    gauge_identify(&watch->gauge);
    gauge_find(&watch->gauge);
    gauge_describe(&watch->gauge, text);
    if (!pid)
        setenv(GAUGE_VARIABLE, text, 1);
    take_reading(watch, launch);
}

/* Version 1 shows a dying process in the root. */
static void follow_command(struct memory_gauge *gauge, pid_t pid)
{
    uint64_t key = gauge->key;

    gauge->group.pid = pid;
    gauge_identify(gauge);
    if (gauge->key != key && strlen(gauge->group.name) > 1)
        gauge_find(gauge);
    else
        gauge->key = key;
}

int64_t memory_watch_look(struct memory_watch *watch, const struct launch *launch, int64_t usual,
                          int64_t shortest)
{
    struct memory_reading *latest = &watch->latest;
    double interval = (double)usual;

    follow_command(&watch->gauge, launch->pid);
    take_reading(watch, launch);
    if (latest->rate && latest->used < latest->limit)
        interval = MIN(interval, 1e9 * (double)(latest->limit - latest->used) /
                                     (double)latest->rate / READINGS_BEFORE_LIMIT);
    latest->interval = (uint64_t)MAX((int64_t)interval, shortest);
    return (int64_t)latest->interval;
}

void memory_watch_end(struct memory_watch *watch, const struct launch *launch)
{
    keep_latest(watch, launch);
    take_reading(watch, launch);
    keep_latest(watch, launch);
}
