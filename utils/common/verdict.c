/* Words the verdicts of both commands' checks. */
#include "config.h"

#include "utils/common/verdict.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "utils/common/must.h"

enum verdict { PASSED, FAILED, UNSURE };

void verdicts_doubt(struct verdicts *verdicts, bool is_of_baseline, const char *reason)
{
    notes_add(&verdicts->obstacles, "%s%s", is_of_baseline ? "in the baseline, " : "", reason);
    must(!verdicts->obstacles.has_failed);
}

void verdicts_take_baseline_notes(struct verdicts *verdicts, struct view *its_view)
{
    VEC_FOR_EACH (note, &its_view->notes.list)
        notes_add(&verdicts->view->notes, "in the baseline, %s", note);
    must(!its_view->notes.has_failed);
    verdicts->view->gaps |= its_view->gaps;
    notes_free(&its_view->notes);
}

static uint32_t count_ranks(const struct trace_set *input)
{
    uint32_t most = 0;

    VEC_FOR_EACH (process, &input->processes)
        most = MAX(most, process->world_size);
    return most;
}

static size_t count_runs(const struct trace_set *input)
{
    struct table runs = {0};

    VEC_FOR_EACH (process, &input->processes)
        must(!process->run || table_put(&runs, (uintptr_t)process->run /* interned */, process));
    size_t count = runs.count;
    table_free(&runs, NULL);
    return count;
}

/* A folder or a pattern may take in older runs, whose sum would raise each limit. The reader
 * refuses a mix of MPI jobs. */
static void doubt_extra_runs(struct verdicts *verdicts)
{
    size_t before = count_runs(verdicts->baseline), now = MAX(count_runs(verdicts->input), 1);

    if (before > now && !count_ranks(verdicts->baseline))
        notes_add(&verdicts->obstacles,
                  "the baseline adds up %s runs, against %s; give --baseline only the files of "
                  "the run to compare with",
                  COUNT(before), COUNT(now));
}

static bool is_same_file(const struct trace_set *first, const struct trace_set *second)
{
    const struct source *wanted = first->sources.count ? first->sources.items[0] : NULL;

    VEC_FOR_EACH (source, &second->sources)
        if (wanted && wanted->inode && source->device == wanted->device &&
            source->inode == wanted->inode)
            return true;
    return false;
}

void verdicts_open(struct verdicts *verdicts)
{
    const struct trace_set *baseline = verdicts->baseline;
    struct notes *notes = &verdicts->view->notes;

    if (baseline)
        doubt_extra_runs(verdicts);
    if (baseline && is_same_file(baseline, verdicts->input))
        notes_add(notes, "the run is its own baseline.");
    if (baseline && count_ranks(baseline) != count_ranks(verdicts->input))
        notes_add(notes, "the run and the baseline have different numbers of ranks: %s and %s.",
                  COUNT(count_ranks(verdicts->input)), COUNT(count_ranks(baseline)));
    view_begin(verdicts->view, "checks", '[');
}

static bool is_beyond(const struct limit *limit, uint64_t value, uint64_t allowed)
{
    return limit->unit == UNIT_SHARE ? value < allowed : value > allowed;
}

/* Rounding must not make a figure look equal to a limit that it misses. */
static struct words word_figure(enum unit unit, uint64_t value, uint64_t other)
{
    struct words words = words_for(unit, value);

    if (value == other || strcmp(words.text, words_for(unit, other).text) != 0)
        return words;
    if (unit == UNIT_SHARE)
        snprintf(words.text, sizeof words.text, "%.4f%%", (double)value / 1e4);
    else
        snprintf(words.text, sizeof words.text, "%.30s %s", COUNT(value),
                 unit == UNIT_TIME ? "ns" : "bytes");
    return words;
}

static void say_verdict(const struct verdicts *verdicts, const struct limit *limit,
                        const struct judged *judged, enum verdict outcome, uint64_t allowed)
{
    static const char *const titles[] = {"Passed", "Failed", "Unsure"};
    struct view *view = verdicts->view;
    bool is_least = limit->unit == UNIT_SHARE;
    struct words before = words_for(limit->unit, judged->before.value);

    out_format(&view->scratch, "%s: %s is %s%s, %s the limit of %s", titles[outcome],
               judged->subject, judged->now.weight ? "about " : "",
               word_figure(limit->unit, judged->now.value, allowed).text,
               outcome != FAILED ? "within"
               : is_least        ? "under"
                                 : "over",
               word_figure(limit->unit, allowed, judged->now.value).text);
    if (limit->form != LIMIT_FIXED)
        out_format(&view->scratch, " (the baseline's %s %s)", before.text, limit->text);
    else if (verdicts->baseline && !judged->lacks_before)
        out_format(&view->scratch, " (the baseline has %s)", before.text);
    view_say(view, "%s.", view_scratch_text(view));
}

bool verdict_begin(struct verdicts *verdicts, const struct limit *limit, struct judged judged)
{
    static const char *const keys[] = {"passed", "failed", "unsure"};
    struct view *view = verdicts->view;
    uint64_t allowed = limit_resolve(limit, judged.before.value);
    uint64_t most = estimate_most(judged.now);
    uint64_t least_allowed = limit_resolve(limit, estimate_least(judged.before));
    bool is_too_coarse = is_beyond(limit, most, least_allowed);
    enum verdict outcome = is_beyond(limit, judged.now.value, allowed)       ? FAILED
                           : is_too_coarse || verdicts->obstacles.list.count ? UNSURE
                                                                             : PASSED;

    if (verdicts->needs_break)
        view_break(view);
    say_verdict(verdicts, limit, &judged, outcome, allowed);
    if (outcome == UNSURE && is_too_coarse)
        view_say(view, "  Sampling leaves room for %s against a limit of %s.",
                 words_for(limit->unit, most).text, words_for(limit->unit, least_allowed).text);
    verdicts->count++;
    verdicts->failed += verdicts->needs_break = outcome == FAILED;
    verdicts->unsure += outcome == UNSURE && is_too_coarse;
    view_begin(view, NULL, '{');
    view_string(view, "figure", judged.key);
    view_string(view, "verdict", keys[outcome]);
    view_string(view, "limit", limit->text);
    view_number(view, "value", limit->unit, judged.now.value);
    view_number(view, "allowed", limit->unit, allowed);
    if (verdicts->baseline && !judged.lacks_before)
        view_number(view, "baseline", limit->unit, judged.before.value);
    if (judged.now.weight)
        view_number(view, "upper_bound", limit->unit, most);
    return outcome == FAILED;
}

void verdict_end(struct verdicts *verdicts)
{
    view_end(verdicts->view, '}');
}

bool verdicts_close(struct verdicts *verdicts)
{
    struct view *view = verdicts->view;
    struct notes *reasons = &verdicts->obstacles;

    view_end(view, ']');
    if (verdicts->unsure)
        notes_add(reasons,
                  "the sampling is too coarse for %zu limit%s; sample more often, or not "
                  "at all",
                  verdicts->unsure, PLURAL(verdicts->unsure));
    if (verdicts->failed)
        notes_add(reasons, "%zu of %zu limit%s %s not met", verdicts->failed, verdicts->count,
                  PLURAL(verdicts->count), verdicts->failed == 1 ? "is" : "are");
    must(!reasons->has_failed);
    view_flag(view, "passed", !reasons->list.count);
    view_break(view);
    view_begin(view, "reasons", '[');
    VEC_FOR_EACH (reason, &reasons->list) {
        view_string(view, NULL, reason);
        view_say(view, "The check fails: %s.", reason);
        /* A job's log would otherwise show a failure with no cause. */
        if (view->is_json)
            report_note(&verdicts->input->report, "the check fails: %s", reason);
    }
    view_end(view, ']');
    if (!reasons->list.count)
        view_say(view, "The check passes.");
    return !reasons->list.count;
}

void verdicts_free(struct verdicts *verdicts)
{
    notes_free(&verdicts->obstacles);
}
