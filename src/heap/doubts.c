/* Finds what makes a study's figures less than exact, and words it. */
#include "config.h"

#include "heap/doubts.h"

#include <stdio.h>

#include "heap/words.h"
#include "read/roles.h"
#include "select/missing.h"

#define MAPPED_WORTH_TELLING ((uint64_t)1 << 20)
#define UNSEEN_SHOWN 8

const struct gap_name gap_names[GAPS] = {
    [GAP_LOST] = {"lost_events", "events were lost"},
    [GAP_DAMAGE] = {"damage", "a part is damaged or missing"},
    [GAP_PAUSE] = {"pause", "recording was paused"},
    [GAP_UNSEEN] = {"unseen", "a part of the run was not traced"},
    [GAP_RANKS] = {"ranks", "ranks are missing"},
    [GAP_ORDER] = {"order", "its clock does not order the events"},
    [GAP_SNAPSHOT] = {"snapshot", "the snapshot is not whole"}};

struct phrase gaps_phrase(unsigned gaps)
{
    struct phrase phrase = {""};

    for (enum gap gap = 0; gap < GAPS; gap++) {
        size_t used = strlen(phrase.text);

        if (gaps >> gap & 1)
            snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s", used ? ", " : "",
                     gap_names[gap].words);
    }
    return phrase;
}

static bool find_unseen(const struct subject *subject, struct notes *notes)
{
    size_t count = 0;

    for (size_t i = 0; i < subject->input->processes.count; i++) {
        const struct process *process = subject->input->processes.items[i];

        for (size_t n = 0; process->info.unseen[n]; n++)
            if (missing_is_wanted(subject->filter, process, n) && ++count <= UNSEEN_SHOWN && notes)
                notes_add(notes, "%s.", process->info.unseen[n]);
    }
    if (notes && count > UNSEEN_SHOWN)
        notes_add(notes, "%s things in all were not traced; litl_print --summary lists them.",
                  COUNT(count));
    return count;
}

unsigned subject_gaps(const struct subject *subject, struct notes *notes)
{
    const struct input *input = subject->input;
    struct missing_ranks ranks =
        missing_ranks(input, subject->filter, role_of(subject->heap) != ROLE_NONE);
    bool is_damaged = input->report.trouble;
    uint64_t lost = 0;

    for (size_t i = 0; i < input->processes.count; i++)
        if (filter_wants_process(subject->filter, input->processes.items[i])) {
            lost += input->processes.items[i]->info.lost;
            is_damaged |= input->processes.items[i]->info.gaps & LITL_GAP_DAMAGED;
        }
    if (notes && lost)
        notes_add(notes,
                  "%s event%s lost while recording: some blocks may be missing, and some not live.",
                  COUNT(lost), PLURAL(lost));
    if (notes && is_damaged)
        notes_add(notes, "part of the trace is damaged or missing: some blocks may be missing, "
                         "and some not live.");
    if (notes && *ranks.text)
        notes_add(notes, "%s; give the files of all, or choose among them with --rank.",
                  ranks.text);
    return (lost ? 1u << GAP_LOST : 0) | (is_damaged ? 1u << GAP_DAMAGE : 0) |
           (find_unseen(subject, notes) ? 1u << GAP_UNSEEN : 0) |
           (*ranks.text ? 1u << GAP_RANKS : 0);
}

static bool has_stepped_back(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        for (const struct stream *at = process->threads.items[i]->streams; at; at = at->sibling)
            if (at->told_of_step)
                return true;
    return false;
}

static bool is_out_of_order(const struct ledger *ledger, const struct space *space)
{
    if (space->clock_order == CLOCK_CANNOT_ORDER)
        return space->has_threads || ledger->by_end.count > 1;
    return space->clock_order == CLOCK_MAY_ORDER && space->has_threads &&
           (space->was_reordered || has_stepped_back(space->process));
}

struct doubts study_doubts(const struct study *study)
{
    const struct replay *whole = &study->whole;
    const struct ledger *ledger = &whole->ledger;
    struct doubts doubts = {subject_gaps(&study->subject, NULL), .has_lifetimes = true};

    for (size_t i = 0; i < ledger->by_end.count; i++) {
        const struct space *space = ledger->by_end.items[i];
        const struct process *process = space->process;

        doubts.lost += process->info.lost;
        doubts.sample_interval = MAX(doubts.sample_interval, space->sample_interval);
        if (process->info.ending == LITL_ENDING_UNFINISHED && !space->is_replaced) {
            doubts.unfinished++;
            doubts.routine_deaths += gaps_is_routine_death(process);
        }
        doubts.running += process->info.ending == LITL_ENDING_RUNNING;
        doubts.is_cut_short |= space->end > whole->last;
        doubts.has_lifetimes &= space->clock_order != CLOCK_CANNOT_ORDER;
        doubts.gaps |= (unsigned)space->was_paused << GAP_PAUSE |
                       (unsigned)is_out_of_order(ledger, space) << GAP_ORDER;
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
    return !study_doubts(study).gaps;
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
    subject_gaps(&study->subject, notes);
    if (doubts.gaps >> GAP_PAUSE & 1)
        notes_add(notes, "recording was paused: blocks freed meanwhile still count as live.");
    if (doubts.gaps >> GAP_ORDER & 1)
        notes_add(notes,
                  "the clock does not order the events: peaks, moments and the sites of live "
                  "blocks may be wrong. Record without LITL_TIMING_METHOD.");
    else if (!doubts.has_lifetimes)
        notes_add(notes,
                  "the clock does not measure time that passes, so lifetimes are too short.");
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
    const struct failure *failed = &ledger->failed_mappings;
    const char *mappings = role_definitions[ROLE_MAPPING_HEAP].name;

    if (roles_name(study->subject.input, ROLE_MAPPING_HEAP) != mappings)
        mappings = "'mmap" ROLE_SUFFIX "'";
    if (holdings->resident > ledger->peak_resident)
        note_sum(study, notes);
    if (ledger->is_malloc && ledger->peak_mapped > MAX(ledger->level.peak, MAPPED_WORTH_TELLING))
        notes_add(notes, "the program also maps up to %s by itself; --heap %s shows where.",
                  BYTES(ledger->peak_mapped), mappings);
    if (failed->count)
        notes_add(notes, "%s mapping%s failed, the largest of %s; --heap %s shows where.",
                  COUNT(failed->count), PLURAL(failed->count), BYTES(failed->largest), mappings);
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
