/* Shows the program's leaks by its own lines: its blocks, and its MPI objects. */
#include "config.h"

#include "utils/litl_heap/leaks.h"

struct mpi_objects leaks_find_objects(struct query *query)
{
    const struct heap_scope *scope = &query->analysis->scope;
    struct mpi_objects objects = {0};
    size_t count = 0;

    if (query->analysis->whole.live_heap.is_malloc && query->at.kind == MOMENT_END)
        must(mpi_objects_find(&objects, scope->input, scope->filter));
    VEC_FOR_EACH (left, &objects.list)
        if (!suppress_match(&query->suppressions, &left.origin))
            objects.list.items[count++] = left;
    objects.list.count = count;
    return objects;
}

uint64_t leaks_count_objects(const struct mpi_objects *objects)
{
    uint64_t count = 0;

    VEC_FOR_EACH (left, &objects->list)
        count += left.count;
    return count;
}

struct object_row {
    struct mpi_objects_left left;
    const struct location *site;
};

static int compare_places(const void *a, const void *b)
{
    const struct object_row *first = a, *second = b;
    int order = COMPARE(first->site->id, second->site->id);

    order = order ? order : strcmp(first->left.call, second->left.call);
    return order ? order : strcmp(first->left.kind, second->left.kind);
}

static int compare_counts(const void *a, const void *b)
{
    const struct object_row *first = a, *second = b;
    int order = larger_first(first->left.count, second->left.count);

    return order ? order : compare_places(a, b);
}

void leaks_put_objects(const struct query *query, const struct mpi_objects *objects)
{
    static const struct heading heading = {"objects", "objects", UNIT_COUNT};
    struct view *view = query->view;
    VEC(struct object_row) rows = {0};
    size_t count = 0;

    VEC_FOR_EACH (left, &objects->list)
        must_push(&rows, (struct object_row){left, calls_site(query->calls, &left.origin)});
    vec_sort(&rows, compare_places);
    VEC_FOR_EACH (row, &rows)
        if (count && !compare_places(&rows.items[count - 1], &row))
            rows.items[count - 1].left.count += row.left.count;
        else
            rows.items[count++] = row;
    rows.count = count;
    vec_sort(&rows, compare_counts);
    view_table(view, "mpi_objects", &heading, 1, "site");
    for (size_t i = 0; i < MIN(count, query->limit); i++) {
        const struct object_row *row = &rows.items[i];

        view_row(view, &row->left.count);
        view_site(view, row->site);
        view_string(view, "call", row->left.call);
        view_string(view, "object", row->left.kind);
        view_remark(view, "(%s from %s)", row->left.kind, row->left.call);
        view_end_row(view);
    }
    view_end_table(view, count - MIN(count, query->limit));
    free(rows.items);
}

void leaks_put_site(const struct query *query, const struct leak_owners *owners,
                    const struct location *site, const struct origin *origin)
{
    struct runtime_entry entry = leak_owner_entry(owners, origin);
    struct view *view = query->view;

    view_site(view, site);
    /* The names of C++'s library say less than the line does. */
    if (entry.function && !strpbrk(entry.function, ":(") && strncmp(entry.function, "_Z", 2) != 0) {
        view_string(view, "call", entry.function);
        if (entry.object)
            view_string(view, "object", entry.object);
        view_remark(view, "(%s%sfrom %s)", entry.object ? entry.object : "",
                    entry.object ? " " : "", entry.function);
    }
    view_stack(view, query->calls, origin);
}

void leaks_note_unnamed(const struct query *query, const struct heap_leaks *leaks)
{
    if (leaks->unnamed.blocks)
        notes_add(&query->view->notes,
                  "%s from the runtimes' libraries count as the program's, since their stacks lack "
                  "names or are cut. Use litl_merge --symbolize where the program ran, or a larger "
                  "litl_record --depth.",
                  BYTES(leaks->unnamed.bytes));
}
