/* Finds what makes a study's figures less than exact, and words it. */
#include "config.h"

#include "heap/doubts.h"

#include "heap/words.h"

#define MAPPED_WORTH_TELLING ((uint64_t)1 << 20)

struct doubts study_doubts(const struct study *study)
{
    const struct replay *whole = &study->whole;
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
    struct doubts doubts = study_doubts(study);

    return !doubts.unfinished && !doubts.running && !doubts.is_cut_short;
}

bool study_is_complete(const struct study *study)
{
    struct doubts doubts = study_doubts(study);

    return !doubts.lost && !doubts.paused && !doubts.is_incomplete;
}

bool study_is_sampled(const struct study *study)
{
    return study_doubts(study).sample_interval;
}

static void note_frees(struct notes *notes, struct counts counts)
{
    uint64_t unknown = counts.unmatched - counts.repeated;

    if (counts.repeated)
        notes_add(notes,
                  "%s free%s of a block that was freed already (a double free, unless its "
                  "allocation is missing).",
                  COUNT(counts.repeated), PLURAL(counts.repeated));
    if (unknown)
        notes_add(notes, "%s free%s of an unknown block, left out of the figures.", COUNT(unknown),
                  PLURAL(unknown));
    if (counts.missed)
        notes_add(notes,
                  "%s block%s handed out again with no free recorded, and taken as freed then.",
                  COUNT(counts.missed), PLURAL(counts.missed));
    if (counts.inherited)
        notes_add(
            notes,
            "%s free%s by forked children of inherited blocks, which count in the parent only.",
            COUNT(counts.inherited), PLURAL(counts.inherited));
}

void study_note_doubts(const struct study *study, struct notes *notes)
{
    struct doubts doubts = study_doubts(study);

    if (doubts.sample_interval)
        notes_add(
            notes,
            "sampled every %s: the figures are estimates, and free space is unknown (shown as 0).",
            BYTES(doubts.sample_interval));
    if (doubts.lost)
        notes_add(notes,
                  "%s event%s lost while recording: some blocks may be missing, and some not live.",
                  COUNT(doubts.lost), PLURAL(doubts.lost));
    if (doubts.is_incomplete)
        notes_add(notes, "part of the trace is damaged or missing: some blocks may be missing, "
                         "and some not live.");
    if (doubts.paused)
        notes_add(notes, "recording was paused: blocks freed meanwhile still count as live.");
    if (doubts.unfinished)
        notes_add(notes,
                  "%s process%s did not finish (killed, or not finalized): what was live then "
                  "need not have leaked.",
                  COUNT(doubts.unfinished), doubts.unfinished == 1 ? "" : "es");
    if (doubts.running)
        notes_add(notes, "the program is still running: the end is its latest event.");
    if (doubts.is_cut_short)
        notes_add(notes, "--until ends the run early: what was live then need not have leaked.");
    note_frees(notes, ledger_counts(&study->whole.ledger));
}

static void note_sum(const struct study *study, struct notes *notes)
{
    notes_add(notes, "each process counts at its own %s, so their sum can exceed the peak.",
              study->moment->kind == MOMENT_MARK ? "mark" : "end");
}

void study_note_outside(const struct study *study, struct notes *notes,
                        const struct holdings *holdings)
{
    const struct ledger *ledger = &study->whole.ledger;

    if (holdings->resident > ledger->peak_resident)
        note_sum(study, notes);
    if (ledger->is_malloc && ledger->peak_mapped > MAX(ledger->level.peak, MAPPED_WORTH_TELLING))
        notes_add(notes, "the program also maps up to %s by itself; --heap mmap shows where.",
                  BYTES(ledger->peak_mapped));
}

void study_note_moment(const struct study *study, struct notes *notes)
{
    const struct ledger *ledger = &study->whole.ledger;
    bool is_at_moment = study->state == &study->earlier || study->moment->kind == MOMENT_END;

    if (ledger_is_filtered(ledger) && !ledger_counts(ledger).allocated.blocks)
        notes_add(notes, "no allocation passes --thread and --from.");
    if (study->state && is_at_moment &&
        study_holdings(study, false).live.bytes > ledger->level.peak)
        note_sum(study, notes);
}
