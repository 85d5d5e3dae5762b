/* Adds each process's areas and blocks to the account. */
#include "config.h"

#include "analysis/resident/account.h"

#include "analysis/resident/block_pages.h"

/* Each process has its own ranges, so a large job keeps only the largest of each. */
#define RANGES_OF_EACH_IN_JOB 16

const struct resident_class_name resident_class_names[RESIDENT_CLASSES] = {
    [RESIDENT_HEAP] = {"heap", "heap in use"},
    [RESIDENT_UNKNOWN_HEAP] = {"unknown_heap", "heap, in use or free"},
    [RESIDENT_OVERHEAD] = {"allocator_overhead", "the allocator's headers and padding"},
    [RESIDENT_FREE] = {"allocator_free", "free, but held by the allocator"},
    [RESIDENT_MAPPINGS] = {"mappings", "anonymous mappings"},
    [RESIDENT_FILES] = {"files", "mapped files"},
    [RESIDENT_SHARED] = {"shared_memory", "shared memory"},
    [RESIDENT_STACKS] = {"stacks", "stacks"},
    [RESIDENT_STATIC] = {"static_data", "static data"},
    [RESIDENT_CODE] = {"code", "code and read-only data"},
    [RESIDENT_MPI] = {"mpi", "the MPI library"},
    [RESIDENT_LITL] = {"litl", "litl-ng itself"},
    [RESIDENT_UNEXPLAINED] = {"unexplained", "unexplained"}};

struct adding {
    struct resident_account *account;
    struct owners owners;
    bool is_job;
    struct table item_numbers;
    uint64_t bytes[RESIDENT_CLASSES]; /* of the present process */
    bool has_failed;
};

static uint64_t key_of(const struct resident_item *item, uint64_t identity)
{
    uint64_t key = hash_bytes(item->is_variable, &item->kind, sizeof item->kind);
    uint64_t process = item->process ? item->process->index : 0;

    key = hash_string(hash_string(key, item->name), item->path);
    key = hash_bytes(key, &item->range.start, sizeof item->range.start);
    return hash_bytes(hash_bytes(key, &process, sizeof process), &identity, sizeof identity);
}

static void add_item(struct adding *adding, struct resident_item item, uint64_t identity)
{
    struct resident_account *account = adding->account;

    adding->bytes[item.kind] += item.resident;
    if (!adding->owners.calls)
        return;
    uint64_t key = key_of(&item, identity);
    uintptr_t number = (uintptr_t)table_get(&adding->item_numbers, key);
    if (number) {
        account->items.items[number - 1].resident += item.resident;
        account->items.items[number - 1].size += item.size;
    } else {
        adding->has_failed |= !vec_push(&account->items, item) ||
                              !table_put(&adding->item_numbers, key, (void *)account->items.count);
    }
}

static void add_blocks(struct adding *adding, struct areas *areas, const struct stack_pages *stacks)
{
    struct resident_account *account = adding->account;
    const struct process_heap *heap = areas->sampled->heap;

    for (size_t i = 0; i < heap->stack_totals.count; i++) {
        const struct stack_total *total = &heap->stack_totals.items[i];
        uint64_t resident = stacks[i].resident;
        uint64_t absent = total->live.bytes - MIN(resident, total->live.bytes);
        struct resident_item item;

        adding->bytes[RESIDENT_OVERHEAD] += stacks[i].overhead;
        if (!total->live.blocks && !resident)
            continue;
        if (areas_find_runtime(areas, &total->origin, "heap blocks", &item)) {
            item.resident = resident;
            item.size = resident + absent;
            add_item(adding, item, 0);
            continue;
        }
        adding->bytes[RESIDENT_HEAP] += resident;
        account->heap_not_resident += absent;
        account->inherited += total->origin.process != areas->sampled->process ? resident : 0;
        if (adding->owners.calls && total->origin.process)
            shares_add(&account->heap_sites, &total->origin,
                       (uint64_t[SHARE_VALUES]){resident, absent, total->live.blocks});
    }
}

static int compare_resident(const void *a, const void *b)
{
    const struct area *first = a, *second = b;
    int order = larger_first(first->item.resident, second->item.resident);

    return order ? order : COMPARE(first->extent.start, second->extent.start);
}

static void add_areas(struct adding *adding, struct areas *areas)
{
    size_t ranges = 0;

    vec_sort(&areas->list, compare_resident);
    VEC_FOR_EACH (area, &areas->list) {
        struct resident_item item = area.item;

        if (area.origin) {
            adding->bytes[item.kind] += item.resident;
            if (adding->owners.calls && area.origin->process)
                shares_add(&adding->account->mapping_sites, area.origin,
                           (uint64_t[SHARE_VALUES]){item.resident, item.size - item.resident});
            continue;
        }
        if (item.kind == RESIDENT_UNEXPLAINED && !item.resident)
            continue;
        if (item.kind == RESIDENT_UNEXPLAINED && adding->is_job &&
            ranges++ >= RANGES_OF_EACH_IN_JOB) {
            item.name = "smaller ranges";
        } else if (item.kind == RESIDENT_UNEXPLAINED) {
            item.range = area.extent;
            item.process = areas->sampled->process;
        }
        add_item(adding, item, area.identity);
    }
}

/* Other threads ran during the sample, so the kernel's figure may differ from the pages seen. */
static void add_difference(struct adding *adding, const struct page_sample_info *info)
{
    struct resident_account *account = adding->account;
    struct resident_item item = item_named(RESIDENT_UNEXPLAINED, "in no page that the sample saw");
    uint64_t seen = 0, counted = info->resident + info->hugetlb;

    for (enum resident_class kind = 0; kind < RESIDENT_CLASSES; kind++)
        seen += adding->bytes[kind];
    item.size = item.resident = counted - MIN(seen, counted);
    if (item.resident)
        add_item(adding, item, 0);
    account->surplus += seen - MIN(seen, counted);
    account->resident += info->resident;
    account->hugetlb += info->hugetlb;
    account->anonymous += info->resident_anonymous;
    account->file += info->resident_file;
    account->shared += info->resident_shared;
    account->swapped += info->swapped;
    account->page_tables += info->page_tables;
}

/* The processes of a rank come one after another. */
static bool add_to_row(struct adding *adding, const struct sampled_heap *sampled)
{
    struct resident_account *account = adding->account;
    int64_t rank = sampled->process->info.rank;

    if ((rank < 0 || !account->rows.count ||
         account->rows.items[account->rows.count - 1].process->info.rank != rank) &&
        !vec_push(&account->rows,
                  (struct resident_row){sampled->process, .time = sampled->sample.info.time,
                                        .heap_peak_time = sampled->heap->job.peak_time}))
        return false;
    struct resident_row *row = &account->rows.items[account->rows.count - 1];
    for (enum resident_class kind = 0; kind < RESIDENT_CLASSES; kind++) {
        row->bytes[kind] += adding->bytes[kind];
        row->total += adding->bytes[kind];
        account->bytes[kind] += adding->bytes[kind];
        account->total += adding->bytes[kind];
    }
    return true;
}

static bool add_process(void *context, const struct sampled_heap *sampled)
{
    struct adding *adding = context;
    struct resident_account *account = adding->account;
    struct areas areas;

    memset(adding->bytes, 0, sizeof adding->bytes);
    areas_find(&areas, sampled, &adding->owners);
    struct stack_pages *stacks = areas.has_failed ? NULL : block_pages_take(&areas);
    if (stacks) {
        add_blocks(adding, &areas, stacks);
        add_areas(adding, &areas);
        add_difference(adding, &sampled->sample.info);
    }
    VEC_FOR_EACH (run, &sampled->sample.runs)
        account->scattered += run.resident < run.end - run.start ? run.resident : 0;
    account->heap_drop +=
        sampled->heap->job.peak - MIN(sampled->heap->job.bytes, sampled->heap->job.peak);
    account->process_count++;
    account->lacks_blocks |= sampled->lacks_blocks;
    account->sample_interval = MAX(account->sample_interval, sampled->heap->sample_interval);
    adding->has_failed |= !stacks || areas.has_failed || !add_to_row(adding, sampled) ||
                          (adding->owners.calls && adding->owners.calls->has_failed);
    free(stacks);
    areas_free(&areas);
    return !adding->has_failed;
}

static int compare_rows(const void *a, const void *b)
{
    const struct resident_row *first = a, *second = b;
    int order = larger_first(first->total, second->total);

    return order ? order : COMPARE(first->process->index, second->process->index);
}

static int compare_items(const void *a, const void *b)
{
    const struct resident_item *first = a, *second = b;
    int order = COMPARE(first->kind, second->kind);

    order = order ? order : larger_first(first->resident, second->resident);
    order = order ? order : larger_first(first->size, second->size);
    order = order ? order : strcmp(first->name, second->name);
    return order ? order : COMPARE(first->range.start, second->range.start);
}

/* A variable that was never touched is worth knowing of. */
static void drop_empty_items(struct resident_account *account)
{
    size_t kept = 0;

    VEC_FOR_EACH (item, &account->items)
        if (item.resident || item.is_variable)
            account->items.items[kept++] = item;
    account->items.count = kept;
}

int resident_account_make(struct resident_account *account, const struct heap_scope *scope,
                          const struct sample_choice *choice, struct calls *calls)
{
    struct adding adding = {account,
                            {calls, .names_threads = choice->chosen.count == 1},
                            .is_job = choice->chosen.count > 1};

    *account = (struct resident_account){.heap_sites = {calls, .keeps_parts = true},
                                         .mapping_sites = {calls, .keeps_parts = true}};
    int result = sampled_heaps_visit(scope, choice, add_process, &adding);
    drop_empty_items(account);
    vec_sort(&account->items, compare_items);
    vec_sort(&account->rows, compare_rows);
    shares_sort(&account->heap_sites);
    shares_sort(&account->mapping_sites);
    table_free(&adding.item_numbers, NULL);
    owners_free(&adding.owners);
    return result;
}

void resident_account_free(struct resident_account *account)
{
    free(account->rows.items);
    free(account->items.items);
    shares_free(&account->heap_sites);
    shares_free(&account->mapping_sites);
}
