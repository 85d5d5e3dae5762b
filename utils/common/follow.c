/* Runs a follower for a command: its filter's times, its waiting, and its end. */
#include "config.h"

#include "utils/common/follow.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "utils/common/cli.h"

int following_open(struct following *following, char *const *paths, size_t count)
{
    struct follower *follower = &following->follower;

    following->given_from = following->filter->from;
    following->given_until = following->filter->until;
    following->symbols->input = follower->set = following->input;
    follower->name_function = symbols_function_at;
    follower->namer = following->symbols;
    int result = follower_open(follower, paths, count);
    if (result || follower->is_over)
        return result;
    following->input->jobs = cli_jobs(1); /* the other cores are the program's */
    VEC_FOR_EACH (place, &follower->places)
        if (!place.was_used)
            report_note(&following->input->report, "%s: waiting for a trace there", place.path);
    return 0;
}

/* The start may move as processes appear, and the end does all the time. */
static void make_absolute(struct filter_time *time, struct trace_set *input)
{
    if (time->is_set)
        *time = (struct filter_time){true, true, false, (uint64_t)filter_resolve(time, input)};
}

static void note_missing_buffers(struct following *following)
{
    VEC_FOR_EACH (followed, &following->follower.active)
        if (followed->lacks_buffers && !following->has_noted_buffers) {
            following->has_noted_buffers = true;
            report_note(&following->input->report,
                        "%s: its buffers on host %s are out of reach, so each thread's events come "
                        "only as it flushes them",
                        followed->path, followed->process->info.host);
        }
}

int following_step(struct following *following)
{
    struct follower *follower = &following->follower;
    struct filter *filter = following->filter;
    int result = follower_scan(follower);

    if (!result && !following->has_origin && follower->all.count) {
        following->has_origin = true;
        following->origin = trace_set_origin(following->input);
        make_absolute(&filter->from, following->input);
        make_absolute(&filter->until, following->input);
        if (filter->from.is_set && !follower->replays)
            follower->from = filter_resolve(&filter->from, following->input);
    }
    note_missing_buffers(following);
    return result ? result : follower_look(follower);
}

bool following_is_over(const struct following *following)
{
    const struct follower *follower = &following->follower;
    const struct filter_time *until = &following->filter->until;
    bool is_past = following->has_origin && until->is_set &&
                   follower->time >= filter_resolve(until, following->input);

    VEC_FOR_EACH (followed, &follower->active)
        is_past = is_past && followed->time >= filter_resolve(until, following->input);
    return follower->is_over || is_past;
}

int following_wait(const struct following *following, int64_t most, int key_fd)
{
    struct pollfd watched[] = {{.fd = STDOUT_FILENO}, {.fd = key_fd, .events = POLLIN}};
    int64_t rest = MAX(MIN(follower_rest(&following->follower), most), 0);

    if (poll(watched, COUNT_OF(watched), (int)((rest + 999999) / 1000000)) <= 0 ||
        !watched->revents)
        return 0;
    int errnum = watched->revents & POLLNVAL ? EBADF : EPIPE;
    if (errnum == EPIPE)
        raise(SIGPIPE);
    return report_failure(&following->input->report, errnum, "stdout: cannot write: %s",
                          strerror(errnum));
}

int following_reopen(struct following *following, char *const *paths, size_t count,
                     struct trace_set *whole)
{
    const struct trace_set *input = following->input;

    if (!following->given_from.is_from_end)
        following->filter->from = following->given_from;
    if (!following->given_until.is_from_end)
        following->filter->until = following->given_until;
    whole->name_site = input->name_site;
    whole->name_variable = input->name_variable;
    whole->namer = input->namer;
    return count ? trace_set_add_all(whole, paths, count, NULL)
                 : follower_reopen(&following->follower, whole);
}
