/* Reads look after look, and draws in between. The last screen comes from reading the finished
 * traces as the other commands do, so that it has their figures. */
#include "config.h"

#include "utils/common/watch.h"

#include <unistd.h>

#include "analysis/common/incomplete.h"
#include "base/cores.h"
#include "base/counter.h"
#include "base/parse.h"
#include "base/path.h"
#include "format/outfile.h"
#include "read/set_end.h"
#include "utils/common/cli_words.h"
#include "utils/common/must.h"
#include "utils/common/terminal.h"

#define USUAL_INTERVAL 1000000000
#define LONGEST_INTERVAL (INT64_MAX / 4)
#define MESSAGES_KEPT 20

struct watching {
    struct watch *watch;
    bool has_terminal, has_drawn;
    uint64_t last_elapsed;

    /* They would spoil the screen, so they wait for its end. */
    struct report usual_report;
    struct held_message {
        litl_severity_t severity;
        char *text;
    } messages[MESSAGES_KEPT];
    size_t message_count;
};

bool watch_option(const struct command *command, struct watch_options *options, int option,
                  const char *value)
{
    if (option == WATCH_SCREENS)
        options->screens = cli_count(command, value);
    else if (option != WATCH_INTERVAL)
        return false;
    else if (!parse_duration(value, &options->interval) || !options->interval)
        cli_usage_error(command, "\"%s\" is not a length of time; try 2s or 500ms", value);
    options->given = option == WATCH_SCREENS ? "screens" : "interval";
    return true;
}

void watch_check_options(const struct command *command, const struct watch_options *options,
                         bool is_watch, const char *output)
{
    if (options->given && !is_watch)
        cli_usage_error(command, "--%s belongs to watch", options->given);
    if (is_watch && output)
        cli_usage_error(command, "watch writes as it goes; redirect stdout instead of giving -o");
}

size_t screen_rows(const struct screen *screen, size_t others)
{
    enum { AROUND_TABLE = 3 }; /* an empty line, the headings, and the count of the rest */
    const struct view *view = screen->view;
    size_t used = view->notes.list.count + !!view->notes.list.count;

    if (screen->limit)
        return screen->limit;
    for (const char *at = view->out->start; at < view->out->at; at++)
        used += *at == '\n';
    size_t share = (screen->height - MIN(used, screen->height)) / (others + 1);
    return MAX(share, AROUND_TABLE + 1) - AROUND_TABLE;
}

static void hold_message(void *context, litl_severity_t severity, const char *text)
{
    struct watching *watching = context;
    struct held_message *slot = &watching->messages[watching->message_count++ % MESSAGES_KEPT];

    free(slot->text);
    must((slot->text = strdup(text)));
    slot->severity = severity;
}

static void open_terminal(struct watching *watching)
{
    struct report *report = &watching->watch->following.input->report;

    watching->usual_report = *report;
    if (watching->watch->is_json || !(watching->has_terminal = terminal_open()))
        return;
    must_before_giving_up = must_before_giving_up ? must_before_giving_up : terminal_close;
    report->progress = NULL;
    report->function = hold_message;
    report->context = watching;
}

static void close_terminal(struct watching *watching)
{
    struct report *report = &watching->watch->following.input->report;
    size_t count = watching->message_count;

    terminal_close();
    watching->has_terminal = false;
    watching->message_count = 0;
    report->progress = watching->usual_report.progress;
    report->function = watching->usual_report.function;
    report->context = watching->usual_report.context;
    for (size_t i = count - MIN(count, MESSAGES_KEPT); i < count; i++) {
        struct held_message *message = &watching->messages[i % MESSAGES_KEPT];

        report->function(report->context, message->severity, message->text);
        free(message->text);
    }
}

static void put_title(struct view *view, const struct trace_set *set, uint64_t elapsed, int64_t lag,
                      bool is_last)
{
    const char *command = set->processes.count ? set->processes.items[0]->info.command : "";
    size_t running = 0, size = strcspn(command, " ");
    bool goes_on = false;

    VEC_FOR_EACH (process, &set->processes) {
        running += process->info.ending == LITL_ENDING_RUNNING;
        goes_on |= process->kept.has_until;
    }
    view_flag(view, "final", is_last);
    view_number(view, "elapsed_ns", UNIT_TIME, elapsed);
    view_number(view, "behind_ns", UNIT_TIME, (uint64_t)lag);
    view_number(view, "running", UNIT_COUNT, running);
    out_bytes(&view->scratch, command, size);
    const char *program = path_base(view_scratch_text(view));
    if (is_last && !running)
        view_say(view, "%s%.40s has ended, after %s", goes_on ? "The trace of " : "", program,
                 TIME(elapsed));
    else
        view_say(view, "%.24s at %s: %s process%s running%s%s%s", program, TIME(elapsed),
                 COUNT(running), running == 1 ? "" : "es", lag ? "; reading is " : "",
                 lag ? TIME((uint64_t)lag) : "", lag ? " behind" : "");
}

static int show(struct watching *watching, const struct out *text)
{
    const struct outfile standard = {.fd = STDOUT_FILENO, .name = "stdout"};
    size_t size = (size_t)(text->at - text->start);
    int result = watching->has_terminal ? terminal_show(text->start, size)
                                        : write_fully(standard.fd, text->start, size);

    watching->has_drawn |= !watching->has_terminal;
    return result
               ? outfile_write_failed(&standard, -result, &watching->watch->following.input->report)
               : 0;
}

/* A summary is older than the present, and rates must go by its own time. */
static int64_t time_of_totals(const struct trace_set *set)
{
    int64_t time = INT64_MIN;

    VEC_FOR_EACH (process, &set->processes)
        time = MAX(time, trace_set_end_time(process));
    return time;
}

/* `whole` is null for the follower's own figures. */
static int draw(struct watching *watching, struct trace_set *whole, bool is_last)
{
    struct watch *watch = watching->watch;
    struct following *following = &watch->following;
    struct follower *follower = &following->follower;
    int64_t origin = whole ? trace_set_origin(whole) : following->origin;
    int64_t time = !whole ? follower->time : is_last ? set_end_time(whole) : time_of_totals(whole);
    uint64_t elapsed = time > origin ? (uint64_t)time - (uint64_t)origin : 0;
    struct out text;
    struct view view = {&text, watch->is_json, .depth = 1};
    struct screen screen = {&view, gain_since(watching->last_elapsed, elapsed), is_last,
                            watching->has_terminal ? terminal_size().rows : 0,
                            watch->limit || watching->has_terminal ? watch->limit
                                                                   : watch->usual_limit};
    int result = 0;

    must(out_init(&text, -1));
    out_text(&text, watching->has_drawn && !watch->is_json ? "\n" : "");
    must(view_open(&view));
    if (watching->message_count)
        notes_add(&view.notes, "%s",
                  watching->messages[(watching->message_count - 1) % MESSAGES_KEPT].text);
    if (!whole && follower->overtaken_count) {
        view.gaps |= 1u << GAP_LOST;
        notes_add(&view.notes,
                  "the ring has overtaken the reading %s time%s; totals lack that part.",
                  COUNT(follower->overtaken_count), PLURAL(follower->overtaken_count));
    }
    if (whole || following->has_origin) {
        put_title(&view, whole ? whole : following->input, elapsed, whole ? 0 : follower->lag,
                  is_last);
        view_number(&view, "recent_ns", UNIT_TIME, screen.recent);
        result = whole ? watch->draw_whole(watch->context, &screen, whole)
                       : watch->draw(watch->context, &screen, follower);
        watching->last_elapsed = elapsed;
    } else {
        view_say(&view, "Waiting for a trace; q quits.");
    }
    view_close(&view);
    must(!text.error && result != -ENOMEM);
    if (!result)
        result = show(watching, &text);
    out_free(&text);
    return result;
}

/* Only the last reading tells of the traces' troubles, or each screen would. */
static int draw_whole(struct watching *watching, char *const *paths, size_t count, bool is_last)
{
    struct following *following = &watching->watch->following;
    struct report *report = &following->input->report;
    struct trace_set whole = {.report = {.hints = report->hints}, .jobs = following->input->jobs};

    if (is_last) {
        whole.report = *report;
        whole.report.message[0] = '\0';
        whole.jobs = cli_jobs(cores_available());
    }
    int result = following_reopen(following, paths, count, &whole);
    bool is_gone = result == -ENOENT && following->has_origin && !following->follower.has_summary;
    if (!result)
        result = functions_name(&whole, 0, false, symbols_function_at, following->symbols);
    if (!result && is_last)
        watching->watch->forget(watching->watch->context);
    if (!result)
        result = draw(watching, &whole, is_last);
    if (result && *whole.report.message)
        memcpy(report->message, whole.report.message, sizeof report->message);
    report->trouble = report->trouble || !is_last ? report->trouble : whole.report.trouble;
    trace_set_free(&whole);
    if (is_gone)
        return draw(watching, NULL, true);
    /* A summary may be in the middle of gathering. */
    return is_last || result != -ENOENT ? result : 0;
}

static bool wants_to_quit(void)
{
    for (int key; (key = terminal_key());)
        if (key == 'q' || key == 'Q')
            return true;
    return false;
}

/* Sets `is_over` if it has ended for the job's sake, and not for the user's. */
static int follow(struct watching *watching, bool *is_over)
{
    struct watch *watch = watching->watch;
    struct following *following = &watch->following;
    struct follower *follower = &following->follower;
    uint64_t interval = watch->options.interval ? watch->options.interval : USUAL_INTERVAL;
    int64_t step = (int64_t)MIN(interval, LONGEST_INTERVAL), due = clock_now() + step;
    uint64_t screens = 0;
    int result = watching->has_terminal ? draw(watching, NULL, false) : 0;

    while (!result && !wants_to_quit() && !(result = following_step(following)) &&
           (follower->has_summary || !(result = watch->take(watch->context, follower))) &&
           !(*is_over = following_is_over(following))) {
        /* The first comes as soon as it has caught up. */
        bool is_due = following->has_origin &&
                      (clock_now() >= due ||
                       (!screens && !follower->lag && follower->time >= following->origin));

        if (terminal_needs_redraw() || is_due)
            result = follower->has_summary ? draw_whole(watching, NULL, 0, false)
                                           : draw(watching, NULL, false);
        if (is_due && ++screens == watch->options.screens)
            break;
        if (is_due)
            due = clock_now() + step;
        if (!result)
            result =
                following_wait(following, following->has_origin ? due - clock_now() : INT64_MAX,
                               terminal_key_fd());
    }
    return result;
}

int watch_run(struct watch *watch, char *const *paths, size_t count)
{
    struct watching watching = {.watch = watch};
    struct follower *follower = &watch->following.follower;

    follower->replays = true;
    int result = following_open(&watch->following, paths, count);
    bool was_over = follower->is_over, is_over = was_over;
    if (!result && !is_over) {
        open_terminal(&watching);
        result = follow(&watching, &is_over);
        close_terminal(&watching);
    }
    if (!result && is_over)
        result = draw_whole(&watching, paths, was_over ? count : 0, true);
    watch->forget(watch->context);
    follower_free(follower);
    return result;
}
