/* litl_heap ranks: how memory is spread over the ranks, and why. */
#include "config.h"

#include "answer/answer.h"

struct standing {
    const struct member *member; /* in the replay of the whole run */
    uint64_t live, peak_resident;
};

/* In the order of the members, to be freed. */
static struct standing *find_standings(const struct study *study)
{
    const struct ledger *ledger = &study->state->ledger, *whole = &study->whole.ledger;
    struct standing *standings = must_alloc(ledger->members.count, sizeof *standings);

    for (size_t i = 0; i < ledger->members.count; i++)
        standings[i].member = &whole->members.items[i];
    for (size_t i = 0; i < ledger->space_count; i++)
        if (replay_counts(study->state, &ledger->spaces[i]))
            standings[ledger->spaces[i].member - ledger->members.items].live +=
                ledger->spaces[i].live.bytes;
    for (size_t i = 0; i < whole->by_end.count; i++) {
        const struct space *space = whole->by_end.items[i];
        uint64_t *peak = &standings[space->member - whole->members.items].peak_resident;

        *peak = MAX(*peak, space_peak_resident(space, study->whole.last));
    }
    return standings;
}

static int compare_peaks(const void *a, const void *b)
{
    const struct member *first = ((const struct standing *)a)->member,
                        *second = ((const struct standing *)b)->member;
    int order = larger_first(first->level.peak, second->level.peak);

    return order ? order : (first > second) - (first < second);
}

void answer_members(const struct question *question, size_t limit)
{
    static const struct heading headings[] = {{"peak_bytes", "peak", UNIT_BYTES},
                                              {"live_bytes", "live", UNIT_BYTES},
                                              {"bytes_allocated", "allocated", UNIT_BYTES},
                                              {"allocations", "calls", UNIT_COUNT}};
    struct standing *standings = find_standings(question->study);
    size_t count = question->study->whole.ledger.members.count;
    struct sheet *sheet = question->sheet;

    qsort(standings, count, sizeof *standings, compare_peaks);
    sheet_number(sheet, "rank_count", UNIT_COUNT, count);
    sheet_table(sheet, "ranks", headings, COUNT_OF(headings), "rank or process");
    for (size_t i = 0; i < MIN(count, limit); i++) {
        const struct member *member = standings[i].member;
        const litl_process_info_t *info = &member->process->info;

        sheet_row(sheet,
                  (uint64_t[]){member->level.peak, standings[i].live,
                               member->counts.allocated.bytes, member->counts.allocated.blocks});
        sheet_name(sheet, "name", process_phrase(member->process).text);
        if (info->rank >= 0)
            sheet_number(sheet, "rank", UNIT_COUNT, (uint64_t)info->rank);
        sheet_number(sheet, "pid", UNIT_COUNT_CHANGE, (uint64_t)info->pid);
        sheet_string(sheet, "host", info->host);
        sheet_number(sheet, "peak_resident_bytes", UNIT_BYTES, standings[i].peak_resident);
        sheet_end_row(sheet);
    }
    sheet_end_table(sheet, count - MIN(count, limit));
    free(standings);
}

/* Where there are ranks, a launcher or a shell that has none is no part of the comparison. */
static bool has_ranks(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->members.count; i++)
        if (ledger->members.items[i].process->info.rank >= 0)
            return true;
    return false;
}

/* Of the peaks if `standings` is null. */
static struct spread find_spread(const struct ledger *ledger, const struct standing *standings)
{
    struct spread spread = {.is_of_ranks = has_ranks(ledger)};

    for (size_t i = 0; i < ledger->members.count; i++) {
        const struct member *member = &ledger->members.items[i];
        uint64_t bytes = standings ? standings[i].live : member->level.peak;

        if (spread.is_of_ranks && member->process->info.rank < 0)
            continue;
        if (!spread.count++ || bytes > spread.most) {
            spread.most = bytes;
            spread.largest = member;
        }
        spread.mean += bytes;
    }
    spread.mean /= MAX(spread.count, 1);
    return spread;
}

struct spread answer_spread_of_peaks(const struct ledger *ledger)
{
    return find_spread(ledger, NULL);
}

static void find_causes(struct shares *shares, const struct replay *replay,
                        const struct spread *spread, bool is_of_peaks)
{
    enum { EXCESS, LARGEST, MEAN };
    const struct ledger *ledger = &replay->ledger;

    shares->order = LARGEST;
    FOR_EACH_ACCOUNT (account, ledger) {
        const struct member *member = ledger->spaces[account->space].member;
        uint64_t bytes =
            (is_of_peaks ? ledger_at_own_peak(ledger, account) : replay_live(replay, account))
                .bytes;

        if (!spread->is_of_ranks || member->process->info.rank >= 0)
            shares_add(shares, &account->origin,
                       (uint64_t[SHARE_VALUES]){0, member == spread->largest ? bytes : 0, bytes});
    }
    for (size_t i = 0; i < shares->list.count; i++) {
        uint64_t *values = shares->list.items[i].values;

        values[MEAN] /= MAX(spread->count, 1);
        values[EXCESS] = values[LARGEST] - MIN(values[MEAN], values[LARGEST]);
    }
    shares->order = EXCESS;
    shares->drops_zeros = true;
}

static void put_imbalance(struct question *question, const struct replay *replay,
                          const struct standing *standings)
{
    static const struct heading headings[] = {{"excess_bytes", "excess", UNIT_BYTES},
                                              {"largest_bytes", "there", UNIT_BYTES},
                                              {"mean_bytes", "mean", UNIT_BYTES}};
    struct spread spread = find_spread(&replay->ledger, standings);
    struct sheet *sheet = question->sheet;
    struct shares shares = {.calls = sheet->calls};
    uint64_t ratio = spread.mean ? share_of(spread.most, spread.mean) : share_of(1, 1);

    if (!spread.largest)
        return;
    sheet_break(sheet);
    sheet_say(sheet, "Imbalance %s: %s has %s, %.2f times the mean of %s",
              standings ? study_when(question->study).text : "of the peaks",
              process_phrase(spread.largest->process).text, BYTES(spread.most), (double)ratio / 1e6,
              BYTES(spread.mean));
    sheet_begin(sheet, standings ? "live" : "peak", '{');
    sheet_string(sheet, "largest", process_phrase(spread.largest->process).text);
    sheet_number(sheet, "max_bytes", UNIT_BYTES, spread.most);
    sheet_number(sheet, "mean_bytes", UNIT_BYTES, spread.mean);
    sheet_number(sheet, "imbalance", UNIT_SHARE, ratio);
    find_causes(&shares, replay, &spread, !standings);
    answer_shares(sheet, "sites", &shares, headings, COUNT_OF(headings), question->limit, true);
    sheet_end(sheet, '}');
    shares_free(&shares);
}

int answer_ranks(struct question *question)
{
    const struct study *study = question->study;
    int result = question_visit(question);

    if (result)
        return result;
    struct standing *standings = find_standings(study);
    sheet_say(question->sheet, "Each one's own peak, and its live bytes %s",
              study_when(study).text);
    answer_members(question, question->has_limit        ? question->limit
                             : question->sheet->is_json ? SIZE_MAX
                                                        : 64);
    put_imbalance(question, &study->whole, NULL);
    put_imbalance(question, study->state, standings);
    free(standings);
    return 0;
}
