/* litl_heap stats: the totals of a run, and the state of its heap at one moment. */
#include "config.h"

#include "answer/holders.h"

static void put_run(const struct study *study, struct sheet *sheet)
{
    const struct ledger *ledger = &study->whole.ledger;
    struct counts counts = ledger_counts(ledger);
    struct resident_peaks resident = answer_resident_peaks(study);

    sheet_say(sheet, "The heap \"%s\", over the whole run", ledger->heap);
    sheet_figure(sheet, "allocations", "allocations", UNIT_COUNT, counts.allocated.blocks);
    sheet_figure(sheet, "frees", "frees", UNIT_COUNT, counts.frees);
    sheet_figure(sheet, "bytes_allocated", "bytes allocated", UNIT_BYTES, counts.allocated.bytes);
    sheet_figure(sheet, "peak_bytes", "peak bytes", UNIT_BYTES, ledger->level.peak);
    sheet_figure(sheet, "peak_ns", "  reached after", UNIT_TIME,
                 ledger->level.peak_step ? study_elapsed(study, ledger->level.peak_time) : 0);
    if (sheet->is_json || ledger->members.count > 1)
        sheet_figure(sheet, "sum_of_peaks", "sum of separate peaks", UNIT_BYTES,
                     ledger_sum_of_peaks(ledger));
    sheet_figure(sheet, "peak_resident_bytes", "peak resident bytes", UNIT_BYTES, resident.at_once);
    if (sheet->is_json || ledger->members.count > 1)
        sheet_figure(sheet, "sum_of_resident_peaks", "sum of resident peaks", UNIT_BYTES,
                     resident.sum);
    sheet_figure(sheet, "failed_allocations", "failed allocations", UNIT_COUNT, counts.failed);
    sheet_figure(sheet, "unmatched_frees", "unmatched frees", UNIT_COUNT, counts.unmatched);
    sheet_number(sheet, "double_frees", UNIT_COUNT, counts.repeated);
    sheet_number(sheet, "inherited_frees", UNIT_COUNT, counts.inherited);
    sheet_number(sheet, "missed_frees", UNIT_COUNT, counts.missed);
}

void answer_figures(const struct question *question, const struct holdings *holdings)
{
    struct sheet *sheet = question->sheet;

    study_note_outside(question->study, &sheet->notes, holdings);
    put_run(question->study, sheet);
    sheet_break(sheet);
    sheet_say(sheet, "The heap %s", study_when(question->study).text);
    sheet_figure(sheet, "chunks_used", "chunks used", UNIT_COUNT, holdings->live.blocks);
    sheet_figure(sheet, "bytes_used", "bytes used (requested)", UNIT_BYTES, holdings->live.bytes);
    sheet_figure(sheet, "chunks_free", "chunks free", UNIT_COUNT, holdings->free.blocks);
    sheet_figure(sheet, "bytes_free", "bytes free", UNIT_BYTES, holdings->free.bytes);
    sheet_figure(sheet, "bytes_total", "bytes total (used + free)", UNIT_BYTES,
                 holdings->live.bytes + holdings->free.bytes);
    sheet_figure(sheet, "bytes_usable", "usable in the used chunks", UNIT_BYTES, holdings->usable);
    sheet_figure(sheet, "bytes_spanned", "spanned, with headers", UNIT_BYTES, holdings->spanned);
    sheet_figure(sheet, "mapped_bytes", "mapped by the program", UNIT_BYTES, holdings->mapped);
    sheet_figure(sheet, "resident_bytes", "resident", UNIT_BYTES, holdings->resident);
}

int answer_stats(struct question *question)
{
    struct sheet *sheet = question->sheet;
    int result = question_visit(question);

    if (result)
        return result;
    struct holdings holdings = study_holdings(question->study, true);
    answer_figures(question, &holdings);
    answer_failures(question);
    if (sheet->is_json || question->study->whole.ledger.members.count > 1) {
        sheet_break(sheet);
        answer_members(question, question->limit);
    }
    sheet_break(sheet);
    sheet_say(sheet,
              "Free space is what no live block covers in a heap's declared regions, or else");
    sheet_say(sheet, "among the addresses that it has used, up to the highest live block.");
    return holders_add_stats(question);
}
