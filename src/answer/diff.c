/* litl_heap diff: two moments or two runs, by call site. */
#include "config.h"

#include "answer/answer.h"
#include "heap/site_match.h"

enum { LIVE, BLOCKS, ALLOCATED, CALLS, AT_PEAK };

struct run_totals {
    struct shares shares;
    struct phrase when;
    uint64_t peak, peak_resident;
};

/* A site in both runs. One that a run lacks has zeros there. */
struct change {
    const struct share *shares[2];
    uint64_t size;
};

struct changes {
    VEC(struct change) list;
};

static void sum_sites(const struct question *question, const struct study *study,
                      struct site_match *match, enum side side, struct shares *shares)
{
    const struct ledger *whole = &study->whole.ledger, *then = &study->state->ledger;
    bool has_two_runs = question->older != question->study;

    *shares = (struct shares){.calls = question->sheet->calls,
                              .order = question->measure == MEASURE_LIVE ? LIVE : CALLS};
    /* Both replays number their accounts alike. */
    FOR_EACH_ACCOUNT (account, has_two_runs ? whole : then) {
        size_t number = (size_t)(account - (has_two_runs ? whole : then)->accounts.items);
        struct amount live = {0}, allocated = {0};

        if (number < then->accounts.count) {
            live = replay_live(study->state, &then->accounts.items[number]);
            allocated = then->accounts.items[number].allocated;
        }
        shares_add(
            shares, &account->origin,
            (uint64_t[SHARE_VALUES]){live.bytes, live.blocks, allocated.bytes, allocated.blocks,
                                     has_two_runs ? ledger_at_peak(whole, account).bytes : 0});
        site_match_add(match, side, calls_site(shares->calls, &account->origin),
                       account->allocated);
    }
}

static int read_run(struct question *question, struct site_match *match, enum side side,
                    struct run_totals *run)
{
    struct study *study = side == BEFORE ? question->older : question->study;
    int result = study_visit(study, side == BEFORE ? &question->since : &question->at, NULL, NULL);

    if (result && study != question->study)
        memcpy(question_report(question)->message, study->subject.input->report.message,
               sizeof question_report(question)->message);
    if (result)
        return result;
    sum_sites(question, study, match, side, &run->shares);
    run->when = study_when(study);
    run->peak = study->whole.ledger.level.peak;
    run->peak_resident = answer_resident_peaks(study).at_once;
    if (side == AFTER) {
        answer_describe(study, question->sheet);
    } else {
        sheet_number(question->sheet, "since_ns", UNIT_TIME, study_elapsed_at_moment(study));
        study_note_doubts(study, &question->sheet->notes);
        question->sheet->gaps |= study_doubts(study).gaps;
    }
    study_close(study);
    return 0;
}

static const struct share *share_at(const struct shares *shares, const struct location *site)
{
    uintptr_t number = site ? (uintptr_t)table_get(&shares->numbers, site->id) : 0;

    return number ? &shares->list.items[number - 1] : NULL;
}

static struct changes list_changes(const struct run_totals *runs, const struct site_match *match)
{
    struct changes changes = {0};

    for (enum side side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < runs[side].shares.list.count; i++) {
            struct change change = {0};

            change.shares[side] = &runs[side].shares.list.items[i];
            change.shares[!side] = share_at(
                &runs[!side].shares, site_match_partner(match, side, change.shares[side]->site));
            if (side == BEFORE || !change.shares[BEFORE])
                must_push(&changes.list, change);
        }
    return changes;
}

static uint64_t value_of(const struct change *change, enum side side, unsigned value)
{
    return change->shares[side] ? change->shares[side]->values[value] : 0;
}

static uint64_t growth_of(const struct change *change, unsigned value)
{
    return value_of(change, AFTER, value) - value_of(change, BEFORE, value);
}

static const struct share *latest_of(const struct change *change)
{
    return change->shares[change->shares[AFTER] ? AFTER : BEFORE];
}

static int compare_changes(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    int order = larger_first(first->size, second->size);

    for (enum side side = BEFORE; !order && side <= AFTER; side++)
        order = larger_first(value_of(first, side, LIVE), value_of(second, side, LIVE));
    return order ? order : larger_first(latest_of(second)->site->id, latest_of(first)->site->id);
}

/* Puts the largest change of this value first, and gives the number of sites that have any. */
static size_t rank_changes(struct changes *changes, unsigned value)
{
    size_t count = 0;

    for (size_t i = 0; i < changes->list.count; i++) {
        uint64_t growth = growth_of(&changes->list.items[i], value);

        changes->list.items[i].size = (int64_t)growth < 0 ? 0 - growth : growth;
        count += growth != 0;
    }
    vec_sort(&changes->list, compare_changes);
    return count;
}

static void end_row(struct sheet *sheet, const struct change *change)
{
    const struct share *old = change->shares[BEFORE], *latest = latest_of(change);
    bool has_moved = old && old->site != latest->site;

    sheet_site(sheet, latest->site);
    if (has_moved) {
        sheet_string(sheet, "site_before", sheet_location_text(sheet, old->site));
        sheet_remark(sheet, "(was %s)", sheet_location_text(sheet, old->site));
    }
    sheet_stack(sheet, old && !has_moved && old->heaviest > latest->heaviest ? &old->origin
                                                                             : &latest->origin);
    sheet_end_row(sheet);
}

static const struct heading headings[] = {
    {"bytes_change", "change", UNIT_BYTES_CHANGE},
    {"bytes_before", "before", UNIT_BYTES},
    {"bytes_after", "after", UNIT_BYTES},
    {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
    {"bytes_allocated_change", "allocated", UNIT_BYTES_CHANGE},
    {"allocations_change", "calls", UNIT_COUNT_CHANGE}};
#define PEAK_HEADINGS 3

/* `value` ranks the sites. */
static void put_changes(struct question *question, struct changes *changes, unsigned value)
{
    static const char *const words[] = {[LIVE] = "live bytes",
                                        [ALLOCATED] = "allocated bytes",
                                        [CALLS] = "calls",
                                        [AT_PEAK] = "bytes at the peak"};
    struct sheet *sheet = question->sheet;
    size_t changed = rank_changes(changes, value), count = MIN(changed, question->limit);
    unsigned bytes = value == AT_PEAK ? AT_PEAK : LIVE;

    sheet_break(sheet);
    if (!count && !sheet->is_json) {
        sheet_say(sheet, "  (no site has changed in its %s)", words[value]);
        return;
    }
    sheet_table(sheet, value == AT_PEAK ? "peak_sites" : "sites", headings,
                value == AT_PEAK ? PEAK_HEADINGS : COUNT_OF(headings), "site");
    for (size_t i = 0; i < count; i++) {
        const struct change *at = &changes->list.items[i];

        sheet_row(sheet, (uint64_t[]){growth_of(at, bytes), value_of(at, BEFORE, bytes),
                                      value_of(at, AFTER, bytes), growth_of(at, BLOCKS),
                                      growth_of(at, ALLOCATED), growth_of(at, CALLS)});
        end_row(sheet, at);
    }
    sheet_end_table(sheet, changed - count);
}

static void put_live_bytes(struct sheet *sheet, const struct run_totals *runs,
                           const struct sides *sides)
{
    const uint64_t *before = runs[BEFORE].shares.totals, *after = runs[AFTER].shares.totals;

    sheet_say(sheet, "Live bytes: %s, from %s %s%s to %s %s%s",
              words_for(UNIT_BYTES_CHANGE, after[LIVE] - before[LIVE]).text, BYTES(before[LIVE]),
              runs[BEFORE].when.text, sides->before, BYTES(after[LIVE]), runs[AFTER].when.text,
              sides->after);
    sheet_number(sheet, "bytes_before", UNIT_BYTES, before[LIVE]);
    sheet_number(sheet, "bytes_after", UNIT_BYTES, after[LIVE]);
    sheet_number(sheet, "bytes_change", UNIT_BYTES_CHANGE, after[LIVE] - before[LIVE]);
    sheet_number(sheet, "blocks_change", UNIT_COUNT_CHANGE, after[BLOCKS] - before[BLOCKS]);
}

static void put_peaks(struct sheet *sheet, const struct run_totals *runs)
{
    const struct run_totals *before = &runs[BEFORE], *after = &runs[AFTER];

    sheet_break(sheet);
    sheet_say(sheet, "Peak bytes: %s, from %s to %s",
              words_for(UNIT_BYTES_CHANGE, after->peak - before->peak).text, BYTES(before->peak),
              BYTES(after->peak));
    if (before->peak_resident && after->peak_resident)
        sheet_say(sheet, "Peak resident: from %s to %s", BYTES(before->peak_resident),
                  BYTES(after->peak_resident));
    sheet_number(sheet, "peak_bytes_before", UNIT_BYTES, before->peak);
    sheet_number(sheet, "peak_bytes_after", UNIT_BYTES, after->peak);
    sheet_number(sheet, "peak_bytes_change", UNIT_BYTES_CHANGE, after->peak - before->peak);
    sheet_number(sheet, "peak_resident_bytes_before", UNIT_BYTES, before->peak_resident);
    sheet_number(sheet, "peak_resident_bytes_after", UNIT_BYTES, after->peak_resident);
}

static void put_comparison(struct question *question, const struct run_totals *runs,
                           struct site_match *match)
{
    struct sides sides = question_sides(question);

    site_match_pair(match, question->older->subject.input, question->study->subject.input);
    struct changes changes = list_changes(runs, match);
    put_live_bytes(question->sheet, runs, &sides);
    put_changes(question, &changes,
                question->measure == MEASURE_LIVE    ? LIVE
                : question->measure == MEASURE_CALLS ? CALLS
                                                     : ALLOCATED);
    if (question->older != question->study) {
        put_peaks(question->sheet, runs);
        if (question->sheet->is_json || question->at.kind != MOMENT_PEAK)
            put_changes(question, &changes, AT_PEAK);
    }
    free(changes.list.items);
}

int answer_diff(struct question *question)
{
    struct site_match match = {0};
    struct run_totals runs[2] = {0};
    int result = read_run(question, &match, BEFORE, &runs[BEFORE]);

    if (!result && !(result = read_run(question, &match, AFTER, &runs[AFTER])))
        put_comparison(question, runs, &match);
    shares_free(&runs[BEFORE].shares);
    shares_free(&runs[AFTER].shares);
    site_match_free(&match);
    return result;
}
