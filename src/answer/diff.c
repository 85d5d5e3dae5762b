/* litl_heap diff: two moments or two runs, by call site. */
#include "config.h"

#include "answer/answer.h"

enum { BEFORE, AFTER, BLOCKS, ALLOCATED, CALLS, SIZE_OF_CHANGE };

static int add_side(struct question *question, struct study *study, const struct moment *moment,
                    struct shares *shares, unsigned side, struct phrase *when)
{
    int result = study_visit(study, moment, NULL, NULL);
    uint64_t sign = side == AFTER ? 1 : UINT64_MAX;

    if (result && study != question->study)
        memcpy(question_report(question)->message, study->subject.input->report.message,
               sizeof question_report(question)->message);
    if (result)
        return result;
    shares->order = question->measure == MEASURE_LIVE ? side : SIZE_OF_CHANGE;
    FOR_EACH_ACCOUNT (account, &study->state->ledger) {
        struct amount live = replay_live(study->state, account);
        uint64_t values[SHARE_VALUES] = {
            [BLOCKS] = sign * live.blocks,
            [ALLOCATED] = sign * account->allocated.bytes,
            [CALLS] = sign * account->allocated.blocks,
            [SIZE_OF_CHANGE] = account->allocated.blocks}; /* for now, to choose the stack */

        values[side] = live.bytes;
        shares_add(shares, &account->origin, values);
    }
    *when = study_when(study);
    if (side == BEFORE)
        sheet_number(question->sheet, "since_ns", UNIT_TIME,
                     study_elapsed(study, replay_time_of_sought(&study->whole, NULL)));
    if (side == AFTER)
        answer_describe(study, question->sheet);
    else
        study_note_doubts(study, &question->sheet->notes);
    study_close(study);
    return 0;
}

static uint64_t change_of(const uint64_t *values, enum measure measure)
{
    return measure == MEASURE_LIVE ? values[AFTER] - values[BEFORE]
                                   : values[measure == MEASURE_CALLS ? CALLS : ALLOCATED];
}

static void put_changes(struct question *question, struct shares *shares)
{
    static const struct heading headings[] = {
        {"bytes_change", "change", UNIT_BYTES_CHANGE},
        {"bytes_before", "before", UNIT_BYTES},
        {"bytes_after", "after", UNIT_BYTES},
        {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
        {"bytes_allocated_change", "allocated", UNIT_BYTES_CHANGE},
        {"allocations_change", "calls", UNIT_COUNT_CHANGE}};

    for (size_t i = 0; i < shares->list.count; i++) {
        uint64_t *values = shares->list.items[i].values;
        uint64_t change = change_of(values, question->measure);

        values[SIZE_OF_CHANGE] = (int64_t)change < 0 ? 0 - change : change;
    }
    shares->order = SIZE_OF_CHANGE;
    shares->drops_zeros = true;
    shares_sort(shares);
    size_t count = MIN(shares->list.count, question->limit);
    sheet_table(question->sheet, "sites", headings, COUNT_OF(headings), "site");
    for (size_t i = 0; i < count; i++) {
        const struct share *share = &shares->list.items[i];
        const uint64_t *values = share->values;

        sheet_row(question->sheet,
                  (uint64_t[]){values[AFTER] - values[BEFORE], values[BEFORE], values[AFTER],
                               values[BLOCKS], values[ALLOCATED], values[CALLS]});
        sheet_site(question->sheet, share->site);
        sheet_stack(question->sheet, &share->origin);
        sheet_end_row(question->sheet);
    }
    sheet_end_table(question->sheet, shares->list.count - count);
    if (!count)
        sheet_say(question->sheet, "  (no site has changed)");
}

int answer_diff(struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct shares shares = {.calls = sheet->calls};
    struct sides sides = question_sides(question);
    struct phrase before, after;
    int result = add_side(question, question->older, &question->since, &shares, BEFORE, &before);

    if (!result &&
        !(result = add_side(question, question->study, &question->at, &shares, AFTER, &after))) {
        const uint64_t *totals = shares.totals;

        sheet_say(sheet, "Live bytes: %s, from %s %s%s to %s %s%s",
                  words_for(UNIT_BYTES_CHANGE, totals[AFTER] - totals[BEFORE]).text,
                  BYTES(totals[BEFORE]), before.text, sides.before, BYTES(totals[AFTER]),
                  after.text, sides.after);
        sheet_break(sheet);
        sheet_number(sheet, "bytes_before", UNIT_BYTES, totals[BEFORE]);
        sheet_number(sheet, "bytes_after", UNIT_BYTES, totals[AFTER]);
        sheet_number(sheet, "bytes_change", UNIT_BYTES_CHANGE, totals[AFTER] - totals[BEFORE]);
        sheet_number(sheet, "blocks_change", UNIT_COUNT_CHANGE, totals[BLOCKS]);
        put_changes(question, &shares);
    }
    shares_free(&shares);
    return result;
}
