/* litl_heap churn: allocations that cost time more than memory. */
#include "config.h"

#include "answer/answer.h"

static void put_section(struct question *question, const char *key, struct shares *shares,
                        const struct heading *headings, size_t count)
{
    struct sheet *sheet = question->sheet;

    sheet_begin(sheet, key, '{');
    for (size_t i = 0; i < 2; i++)
        sheet_number(sheet, headings[i].key, headings[i].unit, shares->totals[i]);
    answer_shares(sheet, "sites", shares, headings, count, question->limit, true);
    sheet_end(sheet, '}');
    shares_free(shares);
}

int answer_churn(struct question *question)
{
    static const struct heading blocks[] = {{"blocks", "blocks", UNIT_COUNT},
                                            {"bytes", "bytes", UNIT_BYTES},
                                            {"share", "share", UNIT_SHARE}};
    static const struct heading growths[] = {{"reallocations", "reallocs", UNIT_COUNT},
                                             {"bytes_moved", "moved", UNIT_BYTES},
                                             {"most_in_a_row", "in a row", UNIT_COUNT}};
    struct sheet *sheet = question->sheet;
    struct shares brief = {.calls = sheet->calls, .keeps_parts = true}, foreign = brief,
                  grown = brief;
    int result = question_visit(question);

    if (result)
        return result;
    const struct ledger *ledger = &question->study->state->ledger;
    uint64_t calls = ledger_counts(ledger).allocated.blocks;
    grown.largest = 1 << 2;
    FOR_EACH_ACCOUNT (at, ledger) {
        shares_add(&brief, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->short_lived.blocks, at->short_lived.bytes});
        shares_add(&grown, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->grown.blocks, at->grown.bytes, at->longest_growth});
        shares_add(&foreign, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->freed_elsewhere.blocks, at->freed_elsewhere.bytes});
    }
    sheet_number(sheet, "allocations", UNIT_COUNT, calls);
    sheet_number(sheet, "within_ns", UNIT_TIME, ledger->short_life);
    sheet_say(sheet, "Short-lived blocks, freed within %s: %s of %s (%s)", TIME(ledger->short_life),
              COUNT(brief.totals[0]), COUNT(calls), SHARE(brief.totals[0], calls));
    put_section(question, "short_lived", &brief, blocks, COUNT_OF(blocks));
    sheet_break(sheet);
    sheet_say(sheet, "Growth by realloc: %s call%s moved %s", COUNT(grown.totals[0]),
              PLURAL(grown.totals[0]), BYTES(grown.totals[1]));
    put_section(question, "realloc_growth", &grown, growths, COUNT_OF(growths));
    sheet_break(sheet);
    sheet_say(sheet, "Blocks freed by another thread: %s (%s)", COUNT(foreign.totals[0]),
              SHARE(foreign.totals[0], calls));
    put_section(question, "cross_thread", &foreign, blocks, COUNT_OF(blocks));
    return 0;
}
