/* Finds the frames, sites and modules that a cut's events use, and packs the first two. */
#include "config.h"

#include "read/stacks.h"

#include "read/cut/state.h"
#include "read/python_sites.h"

struct stack_record {
    uint32_t id;
    uint8_t type;
    uint64_t words[2];
};

typedef VEC(struct stack_record) stack_records_t;

static bool add_site(struct cut *cut, stack_records_t *records, struct site *site)
{
    uint32_t module = site->module ? site->module->id : 0;

    if (table_get(&cut->sites, site->id))
        return true;
    if (module)
        cut_mark(cut, &cut->modules, module);
    struct stack_record record = {site->id, RECORD_SITE, {module, site->offset}};
    struct site *before = site->link ? python_piece_before(site) : NULL;

    if (site->link)
        record = (struct stack_record){site->id, RECORD_SITE, {site->link, site->piece}};
    return table_put(&cut->sites, site->id, site) && vec_push(records, record) &&
           (!before || add_site(cut, records, before));
}

static bool add_stack(struct cut *cut, stack_records_t *records, struct table *frames,
                      uint32_t stack)
{
    struct stack_walk walk = stack_walk_start(cut->process, stack);

    for (uint32_t id = stack; !table_get(frames, id) && stack_walk_step(&walk); id = walk.id) {
        struct stack_record frame = {
            id, RECORD_FRAME, {id - walk.id, walk.site ? walk.site->id : 0}};

        if (!table_put(frames, id, cut) || !vec_push(records, frame) ||
            (walk.site && !add_site(cut, records, walk.site)))
            return false;
    }
    return true;
}

static int compare_records(const void *a, const void *b)
{
    const struct stack_record *first = a, *second = b;

    return first->type != second->type ? COMPARE(first->type, second->type)
                                       : COMPARE(first->id, second->id);
}

/* A snapshot's roots may lie in any module. */
static void add_other_modules(struct cut *cut)
{
    for (size_t i = 0; i < cut->kinds.capacity; i++) {
        const struct cut_kind *kind = cut->kinds.slots[i].value;

        if (kind && kind->is_used && kind->definition->module)
            cut_mark(cut, &cut->modules, kind->definition->module);
    }
    VEC_FOR_EACH (module, &cut->process->modules)
        if (cut->snapshots.count)
            cut_mark(cut, &cut->modules, module->id);
}

int cut_find_sites(struct cut *cut, const struct table **sites)
{
    stack_records_t records = {0};
    struct table frames = {0};

    for (size_t i = 0; !cut->has_failed && i < cut->stacks.capacity; i++)
        if (cut->stacks.slots[i].value)
            cut->has_failed |=
                !add_stack(cut, &records, &frames, (uint32_t)cut->stacks.slots[i].key);
    vec_sort(&records, compare_records);
    VEC_FOR_EACH (record, &records)
        cut_put(cut, &cut->frames,
                &(struct cut_event){
                    {record.id, .type = record.type, .word_count = 2, .words = record.words},
                    .bytes = sizeof record.words});
    cut_finish_output(cut, &cut->frames);
    add_other_modules(cut);
    table_free(&frames, NULL);
    free(records.items);
    *sites = &cut->sites;
    return cut->has_failed ? report_no_memory(cut->report) : 0;
}
