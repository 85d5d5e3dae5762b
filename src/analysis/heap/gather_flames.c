/* Sums equal stacks on each worker, and then on the worker that their hash chooses. A sum goes by
 * the first stack total that has bytes, since a flame graph numbers its nodes as it meets them. */
#include "config.h"

#include "analysis/heap/gather_flames.h"

struct stack_sum {
    uint64_t hash, bytes;
    size_t first; /* stack total */
};

/* Null when out of memory. */
static struct stack_sum *find_sum(struct flame_gatherer *gatherer, struct live_heap *job,
                                  size_t number)
{
    while (gatherer->places.count <= number)
        if (!vec_push(&gatherer->places, 0))
            return NULL;
    uintptr_t place = gatherer->places.items[number];
    if (!place) {
        uint64_t hash = stack_record_hash(job, &gatherer->site_hashes,
                                          &live_heap_stack_total(job, number)->origin);

        if (!(place = (uintptr_t)table_get(&gatherer->by_hash, hash)) &&
            !(vec_push(&gatherer->sums, (struct stack_sum){.hash = hash}) &&
              table_put(&gatherer->by_hash, hash, (void *)(place = gatherer->sums.count))))
            return NULL;
        gatherer->places.items[number] = (uint32_t)place;
    }
    return &gatherer->sums.items[place - 1];
}

void flame_gatherer_add(struct flame_gatherer *gatherer, struct live_heap *job, size_t number,
                        uint64_t bytes)
{
    struct stack_sum *sum = bytes ? find_sum(gatherer, job, number) : NULL;

    job->has_failed |= bytes && !sum;
    if (sum) {
        sum->first = sum->first ? sum->first : number;
        sum->bytes += bytes;
    }
}

static void list_sums(struct flame_gatherer *gatherer, struct live_heap *job,
                      stack_records_t *records)
{
    for (size_t i = 0; i < gatherer->sums.count; i++) {
        struct stack_sum *sum = &gatherer->sums.items[i];

        if (!sum->first)
            continue;
        struct stack_record record =
            stack_record_new(&live_heap_stack_total(job, sum->first)->origin, sum->hash,
                             job->stack_order.items[sum->first - 1].time, sum->first);
        record.amounts->bytes = sum->bytes;
        job->has_failed |= !vec_push(records, record);
        *sum = (struct stack_sum){.hash = sum->hash};
    }
}

static bool join_equal_stacks(stack_records_t *records)
{
    struct table firsts = {0};
    bool has_memory = true;
    size_t count = 0;

    for (size_t i = 0; has_memory && i < records->count; i++) {
        struct stack_record *first = table_get(&firsts, records->items[i].hash);

        if (first) {
            first->amounts->bytes += records->items[i].amounts->bytes;
        } else {
            *(first = &records->items[count++]) = records->items[i];
            has_memory = table_put(&firsts, first->hash, first);
        }
    }
    records->count = count;
    table_free(&firsts, NULL);
    return has_memory;
}

void flame_gatherer_count(struct flame_gatherer *gatherer, struct live_heap *job,
                          struct flames *flames, struct calls *calls)
{
    stack_records_t records = {0};

    list_sums(gatherer, job, &records);
    stack_records_exchange(job, &records, job->input->workers->count);
    job->has_failed |= !join_equal_stacks(&records);
    stack_records_exchange(job, &records, 1);
    for (size_t i = 0; i < records.count && !job->has_failed; i++) {
        const struct stack_record *record = &records.items[i];
        struct origin origin = stack_record_origin(job, record);
        uintptr_t leaf = (uintptr_t)table_get(&gatherer->leaves, record->hash);

        if (!leaf)
            job->has_failed = !table_put(&gatherer->leaves, record->hash,
                                         (void *)(leaf = gatherer->leaves.count + 1));
        flames_count(flames, calls, leaf, &origin, record->amounts->bytes);
    }
    free(records.items);
}

void flame_gatherer_free(struct flame_gatherer *gatherer)
{
    table_free(&gatherer->site_hashes, free);
    table_free(&gatherer->by_hash, NULL);
    table_free(&gatherer->leaves, NULL);
    free(gatherer->places.items);
    free(gatherer->sums.items);
}
