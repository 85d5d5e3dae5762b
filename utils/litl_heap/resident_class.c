/* The table of one class of resident memory. */
#include "config.h"

#include "utils/litl_heap/resident_class.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/path.h"
#include "utils/common/view_sites.h"

/* In text, a class of less than this many millionths has no table, unless --limit is given. */
#define SMALLEST_DETAILED 10000

static const char *item_text(struct view *view, const struct resident_account *account,
                             const struct resident_item *item)
{
    struct out *text = &view->scratch;

    if (item->process)
        out_format(text, "0x%" PRIx64 "-0x%" PRIx64 ", ", item->range.start, item->range.end);
    if (item->kind == RESIDENT_STATIC && !item->is_variable)
        out_text(text, "other data of ");
    out_text(text, item->name);
    if (item->process && account->process_count > 1)
        out_format(text, ", in %s", process_phrase(item->process).text);
    if (item->is_variable)
        out_format(text, " (%s)", *item->file ? item->file : path_base(item->path));
    return view_scratch_text(view);
}

static void put_item(struct view *view, const struct resident_account *account,
                     const struct resident_item *item)
{
    view_row(view, (uint64_t[]){item->resident, item->size});
    view_name(view, "name", view->is_json ? item->name : item_text(view, account, item));
    if (*item->path)
        view_string(view, "path", item->path);
    if (*item->file)
        view_string(view, "file", item->file);
    if (item->kind == RESIDENT_STATIC)
        view_flag(view, "variable", item->is_variable);
    if (item->tid)
        view_number(view, "tid", UNIT_COUNT, item->tid);
    if (item->process) {
        view_number(view, "start", UNIT_ADDRESS, item->range.start);
        view_number(view, "end", UNIT_ADDRESS, item->range.end);
        command_process_ids(view, item->process);
    }
    view_end_row(view);
}

static void put_items(const struct query *query, const struct resident_account *account,
                      enum resident_class kind)
{
    static const struct heading headings[] = {{"bytes", "resident", UNIT_BYTES},
                                              {"size", "size", UNIT_BYTES}};
    size_t count = 0;

    view_table(query->view, resident_class_names[kind].key, headings, COUNT_OF(headings), "");
    VEC_FOR_EACH (item, &account->items)
        if (item.kind == kind && count++ < query->limit)
            put_item(query->view, account, &item);
    view_end_table(query->view, count - MIN(count, query->limit));
}

void resident_put_class(const struct query *query, const struct resident_account *account,
                        enum resident_class kind)
{
    static const struct heading headings[] = {{"bytes", "resident", UNIT_BYTES},
                                              {"not_resident_bytes", "not resident", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};
    const struct resident_class_name *name = &resident_class_names[kind];
    struct view *view = query->view;
    uint64_t bytes = account->bytes[kind];
    uint64_t absent = kind == RESIDENT_HEAP ? account->heap_not_resident : 0;

    if (kind == RESIDENT_OVERHEAD ||
        (!view->is_json &&
         (!(bytes + absent) ||
          (!query->has_limit && share_of(bytes + absent, account->total) < SMALLEST_DETAILED))))
        return;
    const char *words = kind == RESIDENT_LITL ? "l" : (char[]){(char)toupper(*name->words), '\0'};
    view_break(view);
    view_say(view, "%s%s: %s%s%s%s", words, name->words + 1, BYTES(bytes), absent ? "; " : "",
             absent ? BYTES(absent) : "", absent ? " more is allocated, but not resident" : "");
    if (kind == RESIDENT_HEAP)
        view_shares(view, name->key, &account->heap_sites, headings, 3, query->limit, true);
    else if (kind == RESIDENT_MAPPINGS)
        view_shares(view, name->key, &account->mapping_sites, headings, 2, query->limit, true);
    else
        put_items(query, account, kind);
}
