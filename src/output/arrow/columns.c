/* Each node of a schema owns one block, so that any of them can be moved out. */
#include "config.h"

#include "output/arrow/columns.h"

#include <stdlib.h>
#include <string.h>

static void release(struct arrow_schema *schema)
{
    for (int64_t i = 0; i < schema->child_count; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    free(schema->owner);
    schema->release = NULL;
}

/* Its children are dead until they are made too. So is a spare one after them. */
static bool make(struct arrow_schema *schema, const char *format, const char *name, size_t count)
{
    size_t size = (count + 1) * sizeof *schema + count * sizeof(void *);
    struct arrow_schema *nodes = calloc(1, size + strlen(name) + 1);

    if (!nodes)
        return false;
    *schema = (struct arrow_schema){format,
                                    memcpy((char *)nodes + size, name, strlen(name) + 1),
                                    .flags = ARROW_NULLABLE,
                                    .child_count = (int64_t)count,
                                    .children = (struct arrow_schema **)(nodes + count + 1),
                                    .release = release,
                                    .owner = nodes};
    for (size_t i = 0; i < count; i++)
        schema->children[i] = &nodes[i];
    return true;
}

static bool describe(struct arrow_schema *schema, const struct column_spec *column)
{
    static const char *const formats[] = {
        [COLUMN_INT32] = "i",  [COLUMN_INT64] = "l", [COLUMN_UINT64] = "L",
        [COLUMN_DOUBLE] = "g", [COLUMN_FLAG] = "b",  [COLUMN_NAME] = "i",
        [COLUMN_TEXT] = "u",   [COLUMN_BYTES] = "z", [COLUMN_WORDS] = "+l"};

    if (!make(schema, formats[column->type], column->name, column->type == COLUMN_WORDS))
        return false;
    if (column->is_never_null || column->type == COLUMN_FLAG)
        schema->flags = 0;
    if (column->type == COLUMN_NAME)
        return make(schema->dictionary = schema->owner, "u", "", 0);
    return column->type != COLUMN_WORDS || make(*schema->children, "L", "item", 0);
}

bool columns_describe(struct arrow_schema *schema, const struct column_spec *columns, size_t count)
{
    if (!make(schema, "+s", "", count))
        return false;
    schema->flags = 0;
    for (size_t i = 0; i < count; i++)
        if (!describe(schema->children[i], &columns[i])) {
            release(schema);
            return false;
        }
    return true;
}
