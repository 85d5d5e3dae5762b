/* Keeps the page samples in a cut's window, less the names that its events do not use. */
#include "config.h"

#include "read/cut/page_samples.h"

#include "format/page_samples.h"
#include "read/cut/state.h"
#include "read/stacks.h"

static bool is_text(const struct meta_item *item, const char *text)
{
    return text && strlen(text) == item->size && !memcmp(text, item->data, item->size);
}

static bool keeps_path(const struct cut *cut, const struct meta_item *item)
{
    static const char *const of_kernel[] = {"[heap]", "[stack]", "[vdso]", "[vvar]"};

    for (size_t i = 0; i < COUNT_OF(of_kernel); i++)
        if (is_text(item, of_kernel[i]))
            return true;
    VEC_FOR_EACH (module, &cut->process->modules)
        if (is_text(item, module->path) && table_get(&cut->modules, module->id))
            return true;
    return false;
}

/* Gives the new size. A path that is left out stays as an empty one, for those that repeat it. */
static size_t leave_out_names(const struct cut *cut, uint8_t *payload, size_t size)
{
    uint8_t *to = payload;
    struct meta_item item;

    for (const uint8_t *start = payload, *at = start; meta_next(&at, payload + size, &item);
         start = at)
        if (item.tag == PAGES_PATH && !keeps_path(cut, &item))
            to = (uint8_t *)memcpy(to, (uint8_t[]){2 * PAGES_PATH + 1, 1}, 2) + 2;
        else if (item.tag != PAGES_THREAD_NAME)
            to = (uint8_t *)memmove(to, start, (size_t)(at - start)) + (at - start);
    return (size_t)(to - payload);
}

/* Without some threads' or names' blocks, their pages would pass for free ones. */
int cut_copy_page_sample(struct cut *cut, const struct chunk_ref *chunk, struct writer *writer)
{
    const struct cut_filter *filter = cut->request.filter;

    if (filter->wants_thread || filter->wants_name)
        return 0;
    uint8_t *bytes = walk_load(cut->process, chunk);
    cut->is_damaged |= !bytes;
    if (!bytes)
        return 0;
    if (cut->request.positions)
        return writer_append(writer, bytes);
    uint8_t *payload = bytes + CHUNK_HEAD_SIZE;
    int64_t time =
        sync_time(&cut->process->line, (int64_t)page_sample_fact(payload, chunk->size, PAGES_TIME));
    if (time < filter->from || time > filter->last)
        return 0;
    chunk_wrap(bytes, CHUNK_PAGES, leave_out_names(cut, payload, chunk->size));
    return writer_append(writer, bytes);
}
