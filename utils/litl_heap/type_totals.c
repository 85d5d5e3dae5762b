/* Sums figures by the names of types, and writes them as a table. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

static uint64_t key_of(const struct location *first, const struct location *second, uint64_t number)
{
    return ((uint64_t)first->id << 32 | (second ? second->id + 1 : 0)) +
           number * 0x9e3779b97f4a7c15u;
}

struct tally *tally_find(const struct tallies *tallies, const struct location *first,
                         const struct location *second, uint64_t number)
{
    uintptr_t place = (uintptr_t)table_get(&tallies->numbers, key_of(first, second, number));

    return place ? &tallies->list.items[place - 1] : NULL;
}

struct tally *tally_for(struct tallies *tallies, const struct location *first,
                        const struct location *second, uint64_t number)
{
    uint64_t key = key_of(first, second, number);
    uintptr_t place = (uintptr_t)table_get(&tallies->numbers, key);

    if (!place) {
        must_push(&tallies->list,
                  (struct tally){.first = first, .second = second, .number = number});
        must(table_put(&tallies->numbers, key, (void *)(place = tallies->list.count)));
    }
    return &tallies->list.items[place - 1];
}

static int compare_tallies(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    int order = 0;

    for (size_t i = 0; !order && i < TALLY_VALUES; i++)
        order = larger_first(first->values[i], second->values[i]);
    if (!order)
        order = larger_first(second->first->id, first->first->id);
    if (!order && first->second && second->second)
        order = larger_first(second->second->id, first->second->id);
    return order ? order : larger_first(second->number, first->number);
}

void tallies_write(struct tallies *tallies, struct query *query, const char *key,
                   const struct heading *headings, size_t count, const char *title,
                   void (*name_row)(struct view *view, const struct tally *tally))
{
    static const uint64_t zeros[TALLY_VALUES];
    struct view *view = query->view;
    size_t rows = tallies->list.count;

    vec_sort(&tallies->list, compare_tallies);
    while (rows && !memcmp(tallies->list.items[rows - 1].values, zeros, sizeof zeros))
        rows--;
    view_break(view);
    view_table(view, key, headings, count, title);
    for (size_t i = 0; i < MIN(rows, query->limit); i++) {
        view_row(view, tallies->list.items[i].values);
        name_row(view, &tallies->list.items[i]);
        view_end_row(view);
    }
    view_end_table(view, rows - MIN(rows, query->limit));
    if (!rows)
        view_say(view, "  (none)");
    tallies_free(tallies);
}

void tallies_free(struct tallies *tallies)
{
    free(tallies->list.items);
    table_free(&tallies->numbers, NULL);
    memset(tallies, 0, sizeof *tallies);
}

void snapshot_put_word(struct view *view, const char *word)
{
    if (!view->is_json)
        view_name(view, NULL, word);
}

void snapshot_put_name(struct view *view, const char *key, const struct location *name)
{
    view_name(view, key, view_location_text(view, name));
}
