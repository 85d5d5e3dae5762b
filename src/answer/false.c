/* litl_heap false: words that probably only look like pointers. */
#include "config.h"

#include "answer/holders.h"

/* A field is suspect if no more than one in this many of its type's blocks has a pointer there. */
#define RARITY 20
/* Words past this are taken together: they are more likely an array's than fields. */
#define FIELDS_END 1024

enum { HELD, POINTERS, WORDS, INTERIOR, OFFSET };

static bool is_examined(const struct tour *tour, const struct graph *graph, uint32_t node)
{
    return graph_counts(graph, node) &&
           (!tour->type || tour->matches[graph->nodes.items[node].type]);
}

/* Gives, for each type with pointers, how many words its blocks have at each field. */
static uint64_t **count_words(const struct tour *tour, const struct graph *graph, size_t word)
{
    const size_t last = FIELDS_END / word;
    uint64_t **counts = must_alloc(graph->types.count, sizeof *counts);

    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph->first_edge[node] < graph->first_edge[node + 1] &&
            !counts[graph->nodes.items[node].type])
            counts[graph->nodes.items[node].type] = must_alloc(last + 1, sizeof **counts);
    for (uint32_t node = 0; node < graph->block_count; node++) {
        uint64_t *count = counts[graph->nodes.items[node].type],
                 words = graph->nodes.items[node].size / word;

        if (count && words && is_examined(tour, graph, node)) {
            count[MIN(words, last) - 1]++;
            count[last] += words - MIN(words, last);
        }
    }
    for (size_t type = 0; type < graph->types.count; type++)
        for (size_t i = last - 1; counts[type] && i-- > 0;)
            counts[type][i] += counts[type][i + 1];
    return counts;
}

static void count_fields(struct tour *tour, struct graph *graph, void *context)
{
    size_t word = (size_t)graph->snapshot.facts[SNAPSHOT_WORD_SIZE];
    uint64_t **words = count_words(tour, graph, word);
    struct tallies own = {0};

    for (uint32_t node = 0; node < graph->block_count; node++)
        FOR_EACH_EDGE (edge, graph, node) {
            uint64_t offset = MIN(edge->offset, FIELDS_END);

            if (!is_examined(tour, graph, node))
                break;
            struct tally *tally =
                tally_for(&own, graph_type(graph, node)->name, NULL, 2 * offset + edge->is_denied);
            tally->values[POINTERS]++;
            tally->values[INTERIOR] += edge->is_inner;
            tally->values[WORDS] = words[graph->nodes.items[node].type][offset / word];
            if (graph->dominator[edge->target] == node && !edge->is_denied)
                tally->values[HELD] += graph->retained[edge->target];
        }
    for (size_t i = 0; i < own.list.count; i++) {
        struct tally *tally =
            tally_for(context, own.list.items[i].first, NULL, own.list.items[i].number);

        for (size_t n = 0; n < OFFSET; n++)
            tally->values[n] += own.list.items[i].values[n];
    }
    for (size_t i = 0; i < graph->types.count; i++)
        free(words[i]);
    free(words);
    tallies_free(&own);
}

static void put_field(struct sheet *sheet, const struct tally *tally)
{
    bool is_declared = tally->number % 2, is_array = tally->number / 2 == FIELDS_END;

    holders_put_name(sheet, "type", tally->first);
    sheet_flag(sheet, "and_beyond", is_array);
    sheet_string(sheet, "reason", is_declared ? "pointer_free" : "rare");
    if (is_array)
        holders_put_word(sheet, "(from this offset on)");
    if (is_declared)
        holders_put_word(sheet, "(declared pointer-free)");
}

int answer_false(struct question *question)
{
    static const struct heading headings[] = {{"retained_bytes", "holding", UNIT_BYTES},
                                              {"pointers", "pointers", UNIT_COUNT},
                                              {"words", "of words", UNIT_COUNT},
                                              {"interior", "interior", UNIT_COUNT},
                                              {"offset", "offset", UNIT_COUNT}};
    struct tour tour = tour_for(question);
    struct tallies tallies = {0};

    tour.needs_retained = true;
    int result = tour_run(&tour, count_fields, &tallies);
    for (size_t i = 0; i < tallies.list.count; i++) {
        struct tally *tally = &tallies.list.items[i];

        tally->values[OFFSET] = tally->number / 2;
        if (tally->number % 2 == 0 && tally->values[POINTERS] > tally->values[WORDS] / RARITY)
            memset(tally->values, 0, sizeof tally->values);
    }
    sheet_say(question->sheet,
              "Likely false pointers, %s: fields where at most 1 word in %d looks like one,",
              tour_describe(&tour).text, RARITY);
    sheet_say(question->sheet,
              "as a seldom-set pointer does too, and words in blocks declared pointer-free.");
    tallies_write(&tallies, question, "fields", headings, COUNT_OF(headings), "holder", put_field);
    return result;
}
