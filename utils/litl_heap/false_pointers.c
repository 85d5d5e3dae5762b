/* litl_heap false: words that probably only look like pointers. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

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

static bool is_examined(const struct snapshot_pass *pass, const struct graph *graph, uint32_t node)
{
    return graph_counts(graph, node) &&
           (!pass->type || pass->matches[graph->nodes.items[node].type]);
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

static void survey_blocks(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    struct survey *survey = context;
    uint64_t word = graph->snapshot.facts[SNAPSHOT_WORD_SIZE];
    bool *is_counted = must_alloc(graph->nodes.count, sizeof *is_counted);

    for (uint32_t node = 0; node < graph->block_count; node++) {
        uint64_t size = graph->nodes.items[node].size & ~(word - 1), start = MIN(size, FIELDS_END);

        if (!is_examined(pass, graph, node))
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

static void put_field(struct view *view, const struct tally *tally)
{
    bool is_declared = tally->number % 2, is_array = tally->number / 2 == FIELDS_END;

    snapshot_put_name(view, "type", tally->first);
    view_flag(view, "and_beyond", is_array);
    view_string(view, "reason", is_declared ? "pointer_free" : "rare");
    if (is_array)
        snapshot_put_word(view, "(from this offset on)");
    if (is_declared)
        snapshot_put_word(view, "(declared pointer-free)");
}

int command_false(struct query *query)
{
    static const struct heading headings[] = {{"retained_bytes", "holding", UNIT_BYTES},
                                              {"pointers", "pointers", UNIT_COUNT},
                                              {"words", "of words", UNIT_COUNT},
                                              {"interior_pointers", "interior", UNIT_COUNT},
                                              {"offset", "offset", UNIT_COUNT}};
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct survey survey = {0};

    pass.needs_retained = true;
    int result = snapshot_pass_run(&pass, survey_blocks, &survey);
    count_words(&survey);
    for (size_t i = 0; i < survey.fields.list.count; i++) {
        struct tally *tally = &survey.fields.list.items[i];

        tally->values[OFFSET] = tally->number / 2;
        if (tally->number % 2 == 0 && tally->values[POINTERS] > tally->values[WORDS] / RARITY)
            memset(tally->values, 0, sizeof tally->values);
    }
    view_say(query->view,
             "Likely false pointers, %s: fields where at most 1 word in %d looks like one,",
             snapshot_pass_describe(&pass).text, RARITY);
    view_say(query->view,
             "as a seldom-set pointer does too, and words in blocks declared pointer-free.");
    tallies_write(&survey.fields, query, "fields", headings, COUNT_OF(headings), "holder",
                  put_field);
    return result;
}
