/* litl_heap false: words that probably only look like pointers. */
#include "config.h"

#include "answer/holders.h"

/* A field is suspect if no more than one in this many of its type's blocks has a pointer there. */
#define RARITY 20
/* Words past this are taken together: they are more likely an array's than fields. */
#define FIELDS_END 1024

enum { HELD, POINTERS, WORDS, INTERIOR, OFFSET };
enum { BLOCKS, FURTHER_WORDS };

struct survey {
    struct tallies fields; /* by type and field_number */
    struct tallies sizes;  /* by type and size, up to FIELDS_END */
};

static bool is_examined(const struct tour *tour, const struct graph *graph, uint32_t node)
{
    return graph_counts(graph, node) &&
           (!tour->type || tour->matches[graph->nodes.items[node].type]);
}

static uint64_t field_number(uint64_t offset, bool is_denied)
{
    return 2 * MIN(offset, FIELDS_END) + is_denied;
}

/* A block that `node` alone holds counts for the first of its words that point at it. */
static void count_pointers(struct tallies *fields, const struct graph *graph, uint32_t node,
                           bool *is_counted)
{
    FOR_EACH_EDGE (edge, graph, node) {
        struct tally *tally = tally_for(fields, graph_type(graph, node)->name, NULL,
                                        field_number(edge->offset, edge->is_denied));

        tally->values[POINTERS]++;
        tally->values[INTERIOR] += edge->is_inner;
        if (graph->dominator[edge->target] == node && !edge->is_denied &&
            !is_counted[edge->target]) {
            tally->values[HELD] += graph->retained[edge->target];
            is_counted[edge->target] = true;
        }
    }
}

static void survey_blocks(struct tour *tour, struct graph *graph, void *context)
{
    struct survey *survey = context;
    uint64_t word = graph->snapshot.facts[SNAPSHOT_WORD_SIZE];
    bool *is_counted = must_alloc(graph->nodes.count, sizeof *is_counted);

    for (uint32_t node = 0; node < graph->block_count; node++) {
        uint64_t size = graph->nodes.items[node].size & ~(word - 1), start = MIN(size, FIELDS_END);

        if (!is_examined(tour, graph, node))
            continue;
        struct tally *tally = tally_for(&survey->sizes, graph_type(graph, node)->name, NULL, start);
        tally->values[BLOCKS]++;
        tally->values[FURTHER_WORDS] += (size - start) / word;
        count_pointers(&survey->fields, graph, node, is_counted);
    }
    free(is_counted);
}

/* Only now are all processes in: one in which a field never has a pointer makes it rarer too. */
static void count_words(struct survey *survey)
{
    for (size_t i = 0; i < survey->sizes.list.count; i++) {
        const struct tally *size = &survey->sizes.list.items[i];

        for (uint64_t offset = 0; offset < size->number || offset == FIELDS_END;
             offset += sizeof(uint32_t))
            for (int is_denied = 0; is_denied < 2; is_denied++) {
                struct tally *field =
                    tally_find(&survey->fields, size->first, NULL, field_number(offset, is_denied));

                if (field)
                    field->values[WORDS] +=
                        size->values[offset == FIELDS_END ? FURTHER_WORDS : BLOCKS];
            }
    }
    tallies_free(&survey->sizes);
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
                                              {"interior_pointers", "interior", UNIT_COUNT},
                                              {"offset", "offset", UNIT_COUNT}};
    struct tour tour = tour_for(question);
    struct survey survey = {0};

    tour.needs_retained = true;
    int result = tour_run(&tour, survey_blocks, &survey);
    count_words(&survey);
    for (size_t i = 0; i < survey.fields.list.count; i++) {
        struct tally *tally = &survey.fields.list.items[i];

        tally->values[OFFSET] = tally->number / 2;
        if (tally->number % 2 == 0 && tally->values[POINTERS] > tally->values[WORDS] / RARITY)
            memset(tally->values, 0, sizeof tally->values);
    }
    sheet_say(question->sheet,
              "Likely false pointers, %s: fields where at most 1 word in %d looks like one,",
              tour_describe(&tour).text, RARITY);
    sheet_say(question->sheet,
              "as a seldom-set pointer does too, and words in blocks declared pointer-free.");
    tallies_write(&survey.fields, question, "fields", headings, COUNT_OF(headings), "holder",
                  put_field);
    return result;
}
