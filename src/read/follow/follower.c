/* Takes the steps of following in turn, and tells when it is over. */
#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "base/counter.h"
#include "read/align.h"
#include "read/follow/steps.h"
#include "read/paths.h"

#define SCAN_PERIOD_NS ((int64_t)50000000)
#define PROCESS_SCAN_NS 30000
#define REST_FACTOR 10 /* so that scanning a large job takes little of a processor */

/* Whatever a recorder does last is found by the scan after the one that sees it gone. */
#define IDLE_SCANS 2

/* A ring is copied as it is scanned, so it waits while this many of its events do. */
#define RING_BACKLOG_EVENTS (1 << 20)

static int add_argument(struct follower *follower, char *argument)
{
    struct paths paths = {0};

    if (argument[0] != '@' || !access(argument, F_OK))
        return paths_may_be_companion(argument) ? 0 : follow_add_place(follower, argument, false);
    int result = paths_expand(&paths, &argument, 1, &follower->set->report);
    for (size_t i = 0; !result && i < paths.names.count; i++)
        result = follow_add_place(follower, paths.names.items[i], false);
    paths_free(&paths);
    return result;
}

int follower_open(struct follower *follower, char *const *arguments, size_t count)
{
    bool has_live = false;
    int result = 0;

    follower->from = follower->time = INT64_MIN;
    for (size_t i = 0; !result && i < count; i++)
        result = add_argument(follower, arguments[i]);
    if (result || (result = follow_discover(follower)))
        return result;
    VEC_FOR_EACH (followed, &follower->active) {
        follow_check_writer(follower, followed);
        has_live |= followed->is_live;
    }
    follower->is_over = !has_live && !follow_expects_more(follower);
    return 0;
}

static void align(struct follower *follower)
{
    VEC_FOR_EACH (followed, &follower->active) {
        if (followed->has_new_clock)
            follower->set->aligned_count = 0;
        followed->has_new_clock = false;
    }
    align_input(follower->set);
}

static bool is_due(const struct followed *followed)
{
    return followed->process->header.kind != HEADER_RING ||
           followed->queued < RING_BACKLOG_EVENTS || followed->time >= followed->horizon;
}

static int scan(struct follower *follower)
{
    bool has_live = false;

    if (!backlog_compact(follower))
        return report_no_memory(&follower->set->report);
    VEC_FOR_EACH (followed, &follower->active)
        source_rest(followed->process->source);
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int result = follow_discover(follower);
    follower->search_time = MIN(clock_read(CLOCK_THREAD_CPUTIME_ID) - start, 2 * SCAN_PERIOD_NS);
    align(follower);
    VEC_FOR_EACH (followed, &follower->active) {
        if (!result && is_due(followed))
            result = follow_scan_process(follower, followed);
        has_live |= followed->is_live;
    }
    align(follower);
    for (; follower->told_count < follower->unfollowed.count; follower->told_count++)
        report_note(&follower->set->report,
                    "%s: cannot be followed, as it is damaged, LiTL's or of a later release",
                    follower->unfollowed.items[follower->told_count]->path);
    follower->idle_scans = has_live || follow_expects_more(follower) ? 0 : follower->idle_scans + 1;
    return result;
}

/* Only the work that does not depend on what is new makes it longer. */
static int64_t scan_period(const struct follower *follower)
{
    int64_t work = follower->search_time + (int64_t)follower->active.count * PROCESS_SCAN_NS;

    return follower->idle_scans ? 0 : MAX(SCAN_PERIOD_NS, REST_FACTOR * work);
}

int follower_scan(struct follower *follower)
{
    look_clear(follower);
    if (clock_now() - follower->rested_from < scan_period(follower))
        return 0;
    follower->scanned_at = clock_now();
    int result = scan(follower);
    follower->rested_from = clock_now();
    return result;
}

static bool retire_if_done(struct follower *follower, struct followed *followed)
{
    if (followed->is_live || (followed->waiting.count && !followed->is_lost))
        return false;
    backlog_rewind(follower, followed);
    follow_let_go(follower, followed);
    followed->is_active = false;
    return followed->is_done = true;
}

int follower_look(struct follower *follower)
{
    int64_t time = INT64_MAX, found = INT64_MIN;
    size_t left = 0;

    look_clear(follower);
    bool has_memory = follow_give_due(follower, &time);
    VEC_FOR_EACH (followed, &follower->active) {
        const struct process *process = followed->process;

        follower->time = MAX(follower->time, followed->time);
        if (process->latest != INT64_MIN)
            found = MAX(found, sync_time(&process->line, process->latest));
        if (followed->is_live)
            found = MAX(found, followed->horizon);
        followed->has_restarted = followed->must_restart;
        followed->must_restart = false;
        if (!retire_if_done(follower, followed))
            follower->active.items[left++] = followed;
        if (followed->is_done || followed->has_restarted)
            has_memory &= look_list(follower, followed);
    }
    follower->active.count = left;
    follower->lag = time == INT64_MAX ? 0 : MAX(time_between(time, found), 1);
    follower->is_over = !left && follower->idle_scans >= IDLE_SCANS;
    for (size_t i = 0; follower->is_over && i < follower->all.count; i++)
        if (follower->all.items[i]->is_lost)
            report_damage(
                &follower->set->report,
                "%s: was moved or removed while it was read; its last events may be missing",
                follower->all.items[i]->path);
    return has_memory ? 0 : report_no_memory(&follower->set->report);
}

int64_t follower_rest(const struct follower *follower)
{
    int64_t rest = follower->rested_from + scan_period(follower) - clock_now();

    return follower->lag ? 0 : MAX(rest, SCAN_PERIOD_NS / 50);
}

static bool list_once(struct paths *paths, struct table *listed, char *path)
{
    uint64_t key = hash_string(0, path);

    return table_get(listed, key) || access(path, F_OK) ||
           (table_put(listed, key, path) && vec_push(&paths->names, path));
}

/* Children are opened with their run's first trace. With no trace at all, opening the places says
 * what is wrong with them. */
int follower_reopen(const struct follower *follower, struct trace_set *whole)
{
    struct paths borrowed = {0};
    struct table listed = {0};
    bool has_memory = true;

    VEC_FOR_EACH (followed, &follower->all)
        has_memory &= followed->is_child || list_once(&borrowed, &listed, followed->path);
    VEC_FOR_EACH (source, &follower->unfollowed)
        has_memory &= list_once(&borrowed, &listed, source->path);
    bool has_none = !borrowed.names.count;
    VEC_FOR_EACH (place, &follower->places)
        has_memory &= !has_none || place.is_run || vec_push(&borrowed.names, place.path);
    int result = has_memory
                     ? trace_set_add_all(whole, borrowed.names.items, borrowed.names.count, NULL)
                     : report_no_memory(&whole->report);
    free(borrowed.names.items);
    table_free(&listed, NULL);
    return result;
}

void follower_free(struct follower *follower)
{
    struct trace_set *set = follower->set;

    look_clear(follower);
    VEC_FOR_EACH (followed, &follower->all) {
        follow_let_go(follower, followed);
        backlog_free_streams(follower, followed);
        free(followed->waiting.items);
        free(followed->unlinked.items);
        free(followed->path);
    }
    while (set->processes.count)
        trace_set_drop_last_process(set);
    while (set->sources.count)
        source_free(set->sources.items[--set->sources.count]);
    set->aligned_count = 0;
    VEC_FOR_EACH (place, &follower->places)
        free(place.path);
    free(follower->places.items);
    free(follower->news.items);
    free(follower->all.items);
    free(follower->active.items);
    free(follower->unfollowed.items);
    free(follower->bytes.items);
    table_free(&follower->files, NULL);
    table_free(&follower->identities, NULL);
    table_free(&follower->latest_images, NULL);
    spill_free(&follower->backlog);
    chunk_free(&follower->chunk);
    chunk_buffers_free(&follower->buffers);
    excerpt_free(&follower->excerpt);
}
