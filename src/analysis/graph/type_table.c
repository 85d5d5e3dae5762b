/* Sums figures by the names of types. */
#include "config.h"

#include "analysis/graph/type_table.h"

#include <errno.h>

static uint64_t key_of(const struct location *first, const struct location *second, uint64_t number)
{
    return ((uint64_t)first->id << 32 | (second ? second->id + 1 : 0)) +
           number * 0x9e3779b97f4a7c15u;
}

struct type_row *type_table_find(const struct type_table *table, const struct location *first,
                                 const struct location *second, uint64_t number)
{
    uintptr_t place = (uintptr_t)table_get(&table->index, key_of(first, second, number));

    return place ? &table->rows.items[place - 1] : NULL;
}

struct type_row *type_table_row(struct type_table *table, const struct location *first,
                                const struct location *second, uint64_t number)
{
    uint64_t key = key_of(first, second, number);
    uintptr_t place = (uintptr_t)table_get(&table->index, key);

    if (!place &&
        !(vec_push(&table->rows,
                   (struct type_row){.first = first, .second = second, .number = number}) &&
          table_put(&table->index, key, (void *)(place = table->rows.count)))) {
        table->has_failed = true;
        return &table->spare;
    }
    return &table->rows.items[place - 1];
}

static int compare_rows(const void *a, const void *b)
{
    const struct type_row *first = a, *second = b;
    int order = 0;

    for (size_t i = 0; !order && i < TYPE_VALUES; i++)
        order = larger_first(first->values[i], second->values[i]);
    if (!order)
        order = larger_first(second->first->id, first->first->id);
    if (!order && first->second && second->second)
        order = larger_first(second->second->id, first->second->id);
    return order ? order : larger_first(second->number, first->number);
}

int type_table_sort(struct type_table *table, int result)
{
    static const uint64_t zeros[TYPE_VALUES];

    for (size_t i = 0; i < table->rows.count; i++)
        for (size_t n = 0; n < TYPE_VALUES; n++)
            table->totals[n] += table->rows.items[i].values[n];
    vec_sort(&table->rows, compare_rows);
    while (table->rows.count &&
           !memcmp(table->rows.items[table->rows.count - 1].values, zeros, sizeof zeros))
        table->rows.count--;
    return table->has_failed ? -ENOMEM : result;
}

void type_table_free(struct type_table *table)
{
    free(table->rows.items);
    table_free(&table->index, NULL);
}
