/* Runs a study's replays, and sums what they hold. */
#include "config.h"

#include "heap/study.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"
#include "heap/words.h"

struct replay *study_begin(struct study *study, const struct moment *moment)
{
    study_close(study);
    study->has_whole = true;
    replay_open(&study->whole, &study->subject, study->moment = moment);
    return &study->whole;
}

int study_finish(struct study *study, const struct moment *moment)
{
    if (!study->has_whole || study->moment != moment)
        study_begin(study, moment);
    study->state = &study->whole;
    return replay_finish(&study->whole);
}

int study_visit(struct study *study, const struct moment *moment, ledger_fn *watch, void *watcher)
{
    bool is_end = moment->kind == MOMENT_END;

    if (watch && is_end) {
        study_begin(study, moment)->ledger.watch = watch;
        study->whole.ledger.watcher = watcher;
    }
    int result = study_finish(study, moment);
    if (result || is_end)
        return result;
    ledger_drop_blocks(&study->whole.ledger);
    replay_open(&study->earlier, &study->subject, NULL);
    study->earlier.ledger.watch = watch;
    study->earlier.ledger.watcher = watcher;
    replay_revisit(&study->earlier, &study->whole);
    study->state = &study->earlier;
    return 0;
}

void study_close(struct study *study)
{
    replay_close(&study->whole);
    replay_close(&study->earlier);
    study->has_whole = false;
}

uint64_t study_elapsed(const struct study *study, int64_t time)
{
    return time > study->whole.origin ? (uint64_t)time_between(study->whole.origin, time) : 0;
}

uint64_t study_elapsed_at_moment(const struct study *study)
{
    return study_elapsed(study, replay_time_of_sought(&study->whole, NULL));
}

struct phrase study_when(const struct study *study)
{
    const struct moment *moment = study->moment;
    struct phrase phrase;

    if (moment->kind == MOMENT_TIME)
        snprintf(phrase.text, sizeof phrase.text, "at %s", TIME(study_elapsed_at_moment(study)));
    else
        snprintf(phrase.text, sizeof phrase.text, "at %.100s (%s)",
                 moment->kind == MOMENT_END    ? "the end"
                 : moment->kind == MOMENT_PEAK ? "the peak"
                                               : moment->text,
                 TIME(study_elapsed_at_moment(study)));
    return phrase;
}

struct holdings study_holdings(const struct study *study, bool with_free_space)
{
    const struct ledger *ledger = &study->state->ledger;
    struct holdings sum = {0};

    for (struct space *space = ledger->spaces; space < ledger->spaces + ledger->space_count;
         space++) {
        struct layout layout;

        if (!replay_counts(study->state, space))
            continue;
        amount_add(&sum.live, space->live);
        sum.usable += space->usable;
        sum.mapped += space->mappings.bytes;
        sum.resident += space->resident;
        sum.processes++;
        if (!with_free_space || space->sample_interval)
            continue;
        layout_build(&layout, ledger, space);
        amount_add(&sum.free, layout.free);
        sum.spanned += layout.bytes;
        layout_free(&layout);
    }
    return sum;
}

struct phrase process_phrase(const struct process *process)
{
    const litl_process_info_t *info = &process->info;
    struct phrase phrase;
    char program[256];

    snprintf(program, sizeof program, "%.*s", (int)strcspn(info->command, " "), info->command);
    if (info->rank >= 0)
        snprintf(phrase.text, sizeof phrase.text, "rank %" PRId64, info->rank);
    else
        snprintf(phrase.text, sizeof phrase.text, "pid %" PRId64 " (%.60s)", info->pid,
                 path_base(program));
    return phrase;
}
