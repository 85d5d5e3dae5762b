/* Sets up a ledger's processes and ranks, and sums it up. */
#include "config.h"

#include "heap/ledger.h"

#include "heap/reorder.h"

#define DEFAULT_SHORT_LIFE 1000000
#define ROOMY_BUCKETS (2 << 20) /* for all processes together */

static bool has_several_streams(const struct process *process)
{
    size_t count = 0;

    for (size_t i = 0; i < process->threads.count; i++)
        for (const struct stream *at = process->threads.items[i]->streams; at; at = at->sibling)
            count++;
    return count > 1;
}

static int compare_ends(const void *a, const void *b)
{
    int64_t first = (*(struct space *const *)a)->end, second = (*(struct space *const *)b)->end;

    return (first > second) - (first < second);
}

static struct member *member_for(struct ledger *ledger, struct table *ranks,
                                 const struct process *process)
{
    int64_t rank = process->info.rank;
    struct member *member = rank < 0 ? NULL : table_get(ranks, (uint64_t)rank);

    if (member)
        return member;
    member = &ledger->members.items[ledger->members.count++];
    *member = (struct member){.process = process};
    must(table_put(ranks, (uint64_t)rank, member));
    return member;
}

/* The images of one process share an owner, and exec leaves all but the last unfinished. */
static void find_replaced(struct ledger *ledger)
{
    struct table last_images = {0};

    for (size_t i = ledger->by_end.count; i-- > 0;) {
        struct space *space = ledger->by_end.items[i];
        uint64_t owner = space->process->header.owner;

        space->is_replaced = owner && table_get(&last_images, owner) &&
                             space->process->info.ending == LITL_ENDING_UNFINISHED;
        must(table_put(&last_images, owner, space));
    }
    table_free(&last_images, NULL);
}

void ledger_open(struct ledger *ledger, struct input *input, struct filter *filter,
                 const char *heap)
{
    struct selection selection;
    struct table ranks = {0};
    int64_t last = INT64_MIN;

    selection_init(&selection, filter, input, false);
    *ledger = (struct ledger){.filter = filter,
                              .heap = heap,
                              .is_malloc = role_of(heap) == ROLE_MALLOC_HEAP,
                              .is_mappings = role_of(heap) == ROLE_MAPPING_HEAP,
                              .picks_threads =
                                  filter->threads.patterns.count || filter->threads.numbers.count,
                              .wants_thread = true,
                              .freed_lately = must_alloc(FREED_LATELY, sizeof(uint64_t)),
                              .from = selection.from,
                              .short_life = DEFAULT_SHORT_LIFE,
                              .spaces = must_alloc(input->processes.count, sizeof(struct space)),
                              .space_count = input->processes.count,
                              .next_end = INT64_MIN};
    ledger->latest = ledger->spaces;
    must(vec_reserve(&ledger->members, ledger->space_count + 1));
    must_push(&ledger->accounts, (struct account){0});
    for (size_t i = 0; i < ledger->space_count; i++) {
        struct process *process = input->processes.items[i];
        struct space *space = &ledger->spaces[i];

        space->process = process;
        space->salt = i * 0x9e3779b97f4a7c15u;
        space->end = input_end_time(process);
        last = MAX(last, space->end);
        space->clock_order = gaps_clock_order(process);
        space->has_threads = has_several_streams(process);
        space->lowest = UINT64_MAX;
        space->blocks.roomy = ROOMY_BUCKETS / ledger->space_count;
        space->sample_interval = ledger->is_malloc ? process->info.sample_interval : 0;
        if (!filter_wants_process(filter, process))
            continue;
        space->member = member_for(ledger, &ranks, process);
        must_push(&ledger->by_end, space);
    }
    table_free(&ranks, NULL);
    /* One that is still running holds its blocks, however long ago its last event was. */
    for (size_t i = 0; i < ledger->space_count; i++)
        if (ledger->spaces[i].process->info.ending == LITL_ENDING_RUNNING)
            ledger->spaces[i].end = last;
    vec_sort(&ledger->by_end, compare_ends);
    find_replaced(ledger);
}

static void drop_blocks(struct space *space)
{
    blocks_free(&space->blocks);
    reorder_forget(space);
    table_free(&space->accounts, NULL);
    free(space->by_stack.items);
    memset(&space->by_stack, 0, sizeof space->by_stack);
    table_free(&space->touched.spans, free);
    space->touched = (struct touched){0};
}

void ledger_drop_blocks(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->space_count; i++)
        drop_blocks(&ledger->spaces[i]);
}

void ledger_empty_space(struct space *space)
{
    drop_blocks(space);
    range_set_free(&space->regions);
    range_set_free(&space->mappings);
    space->regions = space->mappings = (struct range_set){0};
    space->live = (struct amount){0};
    space->account_count = 0;
}

void ledger_close(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->space_count; i++)
        ledger_empty_space(&ledger->spaces[i]);
    free(ledger->spaces);
    free(ledger->members.items);
    free(ledger->accounts.items);
    free(ledger->failures.items);
    table_free(&ledger->failure_numbers, NULL);
    free(ledger->by_end.items);
    free(ledger->freed_lately);
    memset(ledger, 0, sizeof *ledger);
}

static struct amount recall(const struct space *space, const struct account *account,
                            const struct remembered *remembered, const struct level *level)
{
    if (space->is_gone && space->gone_step < level->peak_step)
        return (struct amount){0};
    return remembered->step == level->peak_step ? remembered->live : account->live;
}

struct amount ledger_at_peak(const struct ledger *ledger, const struct account *account)
{
    return recall(&ledger->spaces[account->space], account, &account->at_peak, &ledger->level);
}

struct amount ledger_at_own_peak(const struct ledger *ledger, const struct account *account)
{
    const struct space *space = &ledger->spaces[account->space];

    return recall(space, account, &account->at_own_peak, &space->member->level);
}

uint64_t ledger_sum_of_peaks(const struct ledger *ledger)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < ledger->members.count; i++)
        sum += ledger->members.items[i].level.peak;
    return sum;
}

uint64_t space_peak_resident(const struct space *space, int64_t last)
{
    return MAX(space->highest_resident,
               space->end <= last ? space->process->info.peak_resident : 0);
}

struct counts ledger_counts(const struct ledger *ledger)
{
    struct counts sum = {0};

    for (size_t i = 0; i < ledger->members.count; i++) {
        const struct counts *part = &ledger->members.items[i].counts;

        amount_add(&sum.allocated, part->allocated);
        sum.frees += part->frees;
        sum.failed += part->failed;
        sum.unmatched += part->unmatched;
        sum.repeated += part->repeated;
        sum.inherited += part->inherited;
        sum.missed += part->missed;
    }
    return sum;
}
