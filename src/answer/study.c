/* Runs a study's replays, and says how far their figures can be trusted. */
#include "config.h"

#include "answer/study.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"
#include "graph/graph.h"

#define MAPPED_WORTH_TELLING ((uint64_t)1 << 20)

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

void study_drop_graph(struct study *study)
{
    if (study->graph)
        graph_free(study->graph);
    free(study->graph);
    study->graph = NULL;
}

uint64_t study_elapsed(const struct study *study, int64_t time)
{
    return time > study->whole.origin ? (uint64_t)time_between(study->whole.origin, time) : 0;
}

static uint64_t elapsed_at_moment(const struct study *study)
{
    return study_elapsed(study, replay_time_of_sought(&study->whole, NULL));
}

struct phrase study_when(const struct study *study)
{
    const struct moment *moment = study->moment;
    struct phrase phrase;

    if (moment->kind == MOMENT_TIME)
        snprintf(phrase.text, sizeof phrase.text, "at %s", TIME(elapsed_at_moment(study)));
    else
        snprintf(phrase.text, sizeof phrase.text, "at %.100s (%s)",
                 moment->kind == MOMENT_END    ? "the end"
                 : moment->kind == MOMENT_PEAK ? "the peak"
                                               : moment->text,
                 TIME(elapsed_at_moment(study)));
    return phrase;
}

struct doubts {
    uint64_t lost, sample_interval;
    size_t unfinished, running, paused;
    bool is_incomplete, is_cut_short;
};

static struct doubts find_doubts(const struct replay *whole)
{
    const struct ledger *ledger = &whole->ledger;
    struct doubts doubts = {0};

    for (size_t i = 0; i < ledger->by_end.count; i++) {
        const struct space *space = ledger->by_end.items[i];
        const struct process *process = space->process;

        doubts.lost += process->info.lost;
        doubts.sample_interval = MAX(doubts.sample_interval, space->sample_interval);
        doubts.unfinished += process->info.ending == LITL_ENDING_UNFINISHED && !space->is_replaced;
        doubts.running += process->info.ending == LITL_ENDING_RUNNING;
        doubts.is_cut_short |= space->end > whole->last;
        doubts.paused += space->was_paused;
        doubts.is_incomplete |= process->header.flags & (HEADER_INCOMPLETE | HEADER_TAIL_LOST) ||
                                process->input->report.trouble;
    }
    return doubts;
}

bool study_has_finished(const struct study *study)
{
    struct doubts doubts = find_doubts(&study->whole);

    return !doubts.unfinished && !doubts.running && !doubts.is_cut_short;
}

bool study_is_complete(const struct study *study)
{
    struct doubts doubts = find_doubts(&study->whole);

    return !doubts.lost && !doubts.paused && !doubts.is_incomplete;
}

bool study_is_sampled(const struct study *study)
{
    return find_doubts(&study->whole).sample_interval;
}

static void note_frees(struct sheet *sheet, struct counts counts)
{
    uint64_t unknown = counts.unmatched - counts.repeated;

    if (counts.repeated)
        sheet_note(sheet,
                   "%s free%s of a block that was freed already (a double free, unless its "
                   "allocation is missing).",
                   COUNT(counts.repeated), PLURAL(counts.repeated));
    if (unknown)
        sheet_note(sheet, "%s free%s of an unknown block, left out of the figures.", COUNT(unknown),
                   PLURAL(unknown));
    if (counts.missed)
        sheet_note(sheet,
                   "%s block%s handed out again with no free recorded, and taken as freed then.",
                   COUNT(counts.missed), PLURAL(counts.missed));
    if (counts.inherited)
        sheet_note(
            sheet,
            "%s free%s by forked children of inherited blocks, which count in the parent only.",
            COUNT(counts.inherited), PLURAL(counts.inherited));
}

void study_add_notes(const struct study *study, struct sheet *sheet)
{
    struct doubts doubts = find_doubts(&study->whole);

    if (doubts.sample_interval)
        sheet_note(
            sheet,
            "sampled every %s: the figures are estimates, and free space is unknown (shown as 0).",
            BYTES(doubts.sample_interval));
    if (doubts.lost)
        sheet_note(
            sheet,
            "%s event%s lost while recording: some blocks may be missing, and some not live.",
            COUNT(doubts.lost), PLURAL(doubts.lost));
    if (doubts.is_incomplete)
        sheet_note(sheet, "part of the trace is damaged or missing: some blocks may be missing, "
                          "and some not live.");
    if (doubts.paused)
        sheet_note(sheet, "recording was paused: blocks freed meanwhile still count as live.");
    if (doubts.unfinished)
        sheet_note(sheet,
                   "%s process%s did not finish (killed, or not finalized): what was live then "
                   "need not have leaked.",
                   COUNT(doubts.unfinished), doubts.unfinished == 1 ? "" : "es");
    if (doubts.running)
        sheet_note(sheet, "the program is still running: the end is its latest event.");
    if (doubts.is_cut_short)
        sheet_note(sheet, "--until ends the run early: what was live then need not have leaked.");
    note_frees(sheet, ledger_counts(&study->whole.ledger));
}

static void note_sum(const struct study *study, struct sheet *sheet)
{
    sheet_note(sheet, "each process counts at its own %s, so their sum can exceed the peak.",
               study->moment->kind == MOMENT_MARK ? "mark" : "end");
}

void study_note_outside(const struct study *study, struct sheet *sheet,
                        const struct holdings *holdings)
{
    const struct ledger *ledger = &study->whole.ledger;

    if (holdings->resident > ledger->peak_resident)
        note_sum(study, sheet);
    if (ledger->is_malloc && ledger->peak_mapped > MAX(ledger->level.peak, MAPPED_WORTH_TELLING))
        sheet_note(sheet, "the program also maps up to %s by itself; --heap mmap shows where.",
                   BYTES(ledger->peak_mapped));
}

void study_describe(const struct study *study, struct sheet *sheet)
{
    const struct ledger *ledger = &study->whole.ledger;
    struct doubts doubts = find_doubts(&study->whole);

    sheet_string(sheet, "heap", study->subject.heap);
    sheet_string(sheet, "at", study->moment->text ? study->moment->text : "end");
    sheet_number(sheet, "at_ns", UNIT_TIME, elapsed_at_moment(study));
    sheet_flag(sheet, "sampled", doubts.sample_interval);
    sheet_flag(sheet, "finished", study_has_finished(study));
    sheet_flag(sheet, "complete", study_is_complete(study));
    sheet_number(sheet, "lost_events", UNIT_COUNT, doubts.lost);
    study_add_notes(study, sheet);
    if (ledger_is_filtered(ledger) && !ledger_counts(ledger).allocated.blocks)
        sheet_note(sheet, "no allocation passes --thread and --from.");
    bool is_at_moment = study->state == &study->earlier || study->moment->kind == MOMENT_END;
    if (study->state && is_at_moment &&
        study_holdings(study, false).live.bytes > ledger->level.peak)
        note_sum(study, sheet);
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
