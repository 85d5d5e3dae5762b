/* litl_heap pages: how the live blocks fill the pages that they touch. */
#include "config.h"

#include "answer/answer.h"

/* A page with no more than this in use is pinned. */
#define PINNED_BYTES (PAGE_BYTES / 4)

struct pins {
    uint64_t pages, blocks, bytes;
};

struct survey {
    const struct ledger *ledger;
    struct {
        struct amount live;
        uint64_t waste, pages;
        uint64_t next_page; /* the first that its blocks have not touched yet */
    } sizes[CLASSES + 1];   /* the last is of all together */
    struct amount runs[CLASSES];
    uint64_t longest_run;
    struct pins *pins;            /* for each account */
    const struct block *last_pin; /* it may lie on the next page too */
};

/* Class n is of the sizes above 2^(n-1), up to 2^n. */
static unsigned size_class(uint64_t size)
{
    return class_of(size - (size > 0));
}

static uint64_t class_limit(unsigned class)
{
    return class < 64 ? (uint64_t)1 << class : UINT64_MAX;
}

static uint64_t last_page_of(const struct block *block)
{
    return MAX(block_end(block) - 1, block->address) >> PAGE_BITS;
}

static void count_block(struct survey *survey, unsigned class, const struct space *space,
                        const struct block *block)
{
    struct amount amount = ledger_weigh(space, block);
    uint64_t first = MAX(block->address >> PAGE_BITS, survey->sizes[class].next_page);
    uint64_t next = MAX(last_page_of(block) + 1, first);

    amount_add(&survey->sizes[class].live, amount);
    survey->sizes[class].waste += amount.blocks * block->slack;
    survey->sizes[class].pages += next - first;
    survey->sizes[class].next_page = next;
}

static void count_run(void *context, struct extent run)
{
    struct survey *survey = context;

    amount_add(&survey->runs[size_class(run.end - run.start)],
               (struct amount){1, run.end - run.start});
    survey->longest_run = MAX(survey->longest_run, run.end - run.start);
}

/* A page goes to the block with the most bytes on it. */
static void judge_page(struct survey *survey, uint64_t page, const struct block *first,
                       const struct block *end)
{
    uint64_t start = page << PAGE_BITS, limit = end_of(start, PAGE_BYTES), used = 0, most = 0;
    const struct block *holder = first;
    size_t count = 0;

    for (const struct block *at = first; at < end && at->address < limit && used <= PINNED_BYTES;
         at++) {
        uint64_t bytes = MAX(MIN(block_end(at), limit), start) - MAX(at->address, start);

        used += bytes;
        count++;
        if (bytes > most) {
            most = bytes;
            holder = at;
        }
    }
    if (used > PINNED_BYTES || holder->size > PINNED_BYTES)
        return;
    survey->pins[holder->account].pages++;
    for (const struct block *at = first; at < first + count; at++)
        if (at->account == holder->account && at != survey->last_pin) {
            survey->last_pin = at;
            survey->pins[at->account].blocks++;
            survey->pins[at->account].bytes += at->size;
        }
}

static void survey_space(struct survey *survey, struct space *space)
{
    struct layout layout;
    uint64_t next_page = 0;

    layout_build(&layout, survey->ledger, space);
    for (size_t i = 0; i < layout.regions.count; i++)
        layout_visit_free(&layout, &layout.regions.items[i], count_run, survey);
    layout_free(&layout);
    for (size_t i = 0; i <= CLASSES; i++)
        survey->sizes[i].next_page = 0;
    for (size_t i = 0, count = space->blocks.slots.count; i < count; i++) {
        const struct block *block = &space->blocks.slots.items[i];
        const uint64_t ends[] = {block->address >> PAGE_BITS, last_page_of(block)};

        if (block->account) {
            count_block(survey, size_class(block->size), space, block);
            count_block(survey, CLASSES, space, block);
        }
        for (size_t n = 0; n < 2 && !space->sample_interval; n++)
            if (ends[n] >= next_page) {
                judge_page(survey, ends[n], block, block + (count - i));
                next_page = ends[n] + 1;
            }
    }
}

static void put_classes(struct sheet *sheet, const struct survey *survey)
{
    static const struct heading sizes[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                           {"blocks", "blocks", UNIT_COUNT},
                                           {"bytes", "bytes", UNIT_BYTES},
                                           {"waste_bytes", "waste", UNIT_BYTES},
                                           {"pages", "pages", UNIT_COUNT}};
    static const struct heading runs[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                          {"runs", "runs", UNIT_COUNT},
                                          {"bytes", "bytes", UNIT_BYTES}};

    sheet_table(sheet, "classes", sizes, COUNT_OF(sizes), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (survey->sizes[i].live.blocks) {
            sheet_row(sheet, (uint64_t[]){class_limit(i), survey->sizes[i].live.blocks,
                                          survey->sizes[i].live.bytes, survey->sizes[i].waste,
                                          survey->sizes[i].pages});
            sheet_end_row(sheet);
        }
    sheet_end_table(sheet, 0);
    sheet_break(sheet);
    sheet_say(sheet, "Runs of free space; the longest is %s", BYTES(survey->longest_run));
    sheet_number(sheet, "longest_free_bytes", UNIT_BYTES, survey->longest_run);
    sheet_table(sheet, "free_runs", runs, COUNT_OF(runs), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (survey->runs[i].blocks) {
            sheet_row(sheet,
                      (uint64_t[]){class_limit(i), survey->runs[i].blocks, survey->runs[i].bytes});
            sheet_end_row(sheet);
        }
    sheet_end_table(sheet, 0);
}

int answer_pages(struct question *question)
{
    static const struct heading headings[] = {{"pages", "pages", UNIT_COUNT},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"bytes", "bytes", UNIT_BYTES}};
    struct sheet *sheet = question->sheet;
    struct shares shares = {.calls = sheet->calls, .keeps_parts = true};
    int result = question_visit(question);

    if (result)
        return result;
    const struct replay *state = question->study->state;
    struct survey survey = {.ledger = &state->ledger,
                            .pins = must_alloc(state->ledger.accounts.count, sizeof(struct pins))};
    bool is_sampled = false;
    for (size_t i = 0; i < state->ledger.space_count; i++)
        if (replay_counts(state, &state->ledger.spaces[i])) {
            survey_space(&survey, &state->ledger.spaces[i]);
            is_sampled |= state->ledger.spaces[i].sample_interval;
        }
    FOR_EACH_ACCOUNT (account, &state->ledger) {
        struct pins pins = survey.pins[account - state->ledger.accounts.items];

        shares_add(&shares, &account->origin,
                   (uint64_t[SHARE_VALUES]){pins.pages, pins.blocks, pins.bytes});
    }

    uint64_t pages = survey.sizes[CLASSES].pages, bytes = survey.sizes[CLASSES].live.bytes;
    if (is_sampled)
        notes_add(&sheet->notes, "only the pages of the sampled blocks are counted.");
    sheet_number(sheet, "page_size", UNIT_BYTES, PAGE_BYTES);
    sheet_number(sheet, "pages", UNIT_COUNT, pages);
    sheet_number(sheet, "pinned_pages", UNIT_COUNT, shares.totals[0]);
    sheet_say(sheet, "Live blocks %s: %s on %s page%s of %s", study_when(question->study).text,
              BYTES(bytes), COUNT(pages), PLURAL(pages), BYTES(PAGE_BYTES));
    put_classes(sheet, &survey);
    sheet_break(sheet);
    sheet_say(sheet, "Pages pinned by small blocks that fill a quarter or less: %s (%s)",
              COUNT(shares.totals[0]), BYTES(shares.totals[0] * PAGE_BYTES));
    answer_shares(sheet, "pinning_sites", &shares, headings, COUNT_OF(headings), question->limit,
                  true);
    shares_free(&shares);
    free(survey.pins);
    return 0;
}
