/* litl_heap leaks: the blocks that were never freed. */
#include "config.h"

#include "answer/holders.h"

/* For each account, what it had allocated by the moment and still has at the end. */
static struct amount *find_leaks(const struct replay *whole)
{
    const struct ledger *ledger = &whole->ledger;
    struct amount *leaks = must_alloc(ledger->accounts.count, sizeof *leaks);

    for (size_t i = 0; i < ledger->by_end.count; i++) {
        const struct space *space = ledger->by_end.items[i];
        int64_t time = replay_time_of_sought(whole, space);

        if (!replay_counts(whole, space) || (space->end < time && !replay_seeks_end(whole)))
            continue;
        for (size_t n = 0; n < space->blocks.slots.count; n++) {
            const struct block *block = &space->blocks.slots.items[n];

            if (block->address && block->time <= time)
                amount_add(&leaks[block->account], ledger_weigh(space, block));
        }
    }
    return leaks;
}

static void put_suppressions(struct sheet *sheet, const struct suppressions *suppressions)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};

    if (!suppressions->list.count && !sheet->is_json)
        return;
    sheet_break(sheet);
    sheet_table(sheet, "suppressions", headings, COUNT_OF(headings), "suppressed by");
    for (size_t i = 0; i < suppressions->list.count; i++) {
        const struct suppression *at = &suppressions->list.items[i];

        sheet_row(sheet, (uint64_t[]){at->matched.bytes, at->matched.blocks});
        sheet_name(sheet, "pattern", at->pattern);
        sheet_end_row(sheet);
    }
    sheet_end_table(sheet, 0);
}

/* Takes out of a leak what the rules suppress, and gives that. */
static struct amount suppress(struct question *question, const struct verdicts *verdicts,
                              const struct origin *origin, struct amount *leak)
{
    struct suppression *suppression = suppress_match(&question->suppressions, origin);
    struct held_blocks *held = suppression ? NULL : verdicts_held(verdicts, origin);
    struct amount part = suppression ? *leak : (struct amount){0};

    if (held && question->at.kind == MOMENT_END) {
        suppression = held->suppression;
        part = (struct amount){MIN(held->amount.blocks, leak->blocks),
                               MIN(held->amount.bytes, leak->bytes)};
        held->amount =
            (struct amount){held->amount.blocks - part.blocks, held->amount.bytes - part.bytes};
    }
    if (suppression)
        amount_add(&suppression->matched, part);
    *leak = (struct amount){leak->blocks - part.blocks, leak->bytes - part.bytes};
    return part;
}

int answer_leaks(struct question *question)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"share", "share", UNIT_SHARE}};
    struct study *study = question->study;
    struct sheet *sheet = question->sheet;
    struct shares shares = {sheet->calls, .by_stack = true};
    struct amount suppressed = {0};
    struct verdicts verdicts = {0};
    int result = study_finish(study, &question->at);

    if (result)
        return result;
    answer_describe(study, sheet);
    struct amount *leaks = find_leaks(&study->whole);
    result = verdicts_find(&verdicts, question);
    FOR_EACH_ACCOUNT (account, &study->whole.ledger) {
        struct amount leak = leaks[account - study->whole.ledger.accounts.items];

        if (leak.blocks)
            amount_add(&suppressed, suppress(question, &verdicts, &account->origin, &leak));
        shares_add(&shares, &account->origin, (uint64_t[SHARE_VALUES]){leak.bytes, leak.blocks});
    }
    free(leaks);

    uint64_t bytes = shares.totals[0], blocks = shares.totals[1];
    sheet_say(sheet, "%s%s%s: %s%s bytes in %s block%s, from %s stack%s",
              sheet->gaps                 ? "Not seen to be freed"
              : study_has_finished(study) ? "Never freed"
                                          : "Not freed when the trace ends",
              question->at.kind == MOMENT_END ? "" : ", of what was live ",
              question->at.kind == MOMENT_END ? "" : study_when(study).text,
              study_is_sampled(study) ? "about " : "", COUNT(bytes), COUNT(blocks), PLURAL(blocks),
              COUNT(shares.list.count), PLURAL(shares.list.count));
    sheet_number(sheet, "bytes", UNIT_BYTES, bytes);
    sheet_number(sheet, "blocks", UNIT_COUNT, blocks);
    sheet_number(sheet, "suppressed_bytes", UNIT_BYTES, suppressed.bytes);
    sheet_number(sheet, "suppressed_blocks", UNIT_COUNT, suppressed.blocks);
    if (blocks || sheet->is_json) {
        sheet_break(sheet);
        answer_shares(sheet, "leaks", &shares, headings, COUNT_OF(headings), question->limit, true);
    }
    put_suppressions(sheet, &question->suppressions);
    shares_free(&shares);
    verdicts_write(&verdicts, question);
    verdicts_free(&verdicts);
    if (!result)
        answer_check_gate(question, bytes);
    return result;
}
