/* Copies the items of a process's metadata that a cut needs, and no others. */
#include "config.h"

#include "base/mount.h"
#include "format/snapshot.h"
#include "format/symbol_texts.h"
#include "read/cut/page_samples.h"
#include "read/cut/state.h"
#include "read/stacks.h"
#include "read/topology.h"

#define MOUNT_LINE_MAX 16384

struct copying {
    struct cut *cut;
    struct writer *writer;
    bool keeps; /* the items of what was opened last */
    VEC(uint8_t) chunk;
};

/* cut_write has the new values of most of these. */
static bool keeps_process_item(const struct meta_item *item)
{
    return item->tag != PROCESS_SIDE_FILE && item->tag != PROCESS_KEPT_FROM &&
           item->tag != PROCESS_KEPT_UNTIL && item->tag != PROCESS_EARLIER_STREAM &&
           item->tag != PROCESS_ORIGIN && item->tag != PROCESS_HAS_FORK_BLOCKS;
}

/* Only one that is just as it is shown: a program may have overwritten a secret in its arguments.
 */
static bool keeps_command(struct cut *cut, const struct meta_item *item)
{
    const char *shown = cut->process->info.command;
    size_t size = item->size - (item->size && !item->data[item->size - 1]);
    bool is_shown = strlen(shown) == size;

    for (size_t i = 0; is_shown && i < size; i++)
        is_shown = (uint8_t)shown[i] == (item->data[i] ? item->data[i] : ' ');
    cut->has_command |= is_shown || cut->request.positions;
    return is_shown || cut->request.positions;
}

static bool has_kept_module(const struct cut *cut, const struct meta_item *mount)
{
    char line[MOUNT_LINE_MAX];
    size_t size = MIN(mount->size, sizeof line - 1);

    memcpy(line, mount->data, size);
    line[size] = '\0';
    VEC_FOR_EACH (module, &cut->process->modules)
        if (table_get(&cut->modules, module->id) &&
            mount_strip(mount_field(line, MOUNT_POINT), module->path))
            return true;
    return false;
}

static bool keeps_module_item(struct copying *copying, const struct meta_item *item)
{
    const struct cut *cut = copying->cut;

    if (item->tag == MODULE_MOUNT)
        return has_kept_module(cut, item);
    if (item->tag == MODULE_ID)
        copying->keeps = table_get(&cut->modules, (uint32_t)item->number);
    return copying->keeps &&
           (item->tag != MODULE_UNLOADED ||
            sync_time(&cut->process->raw_line, (int64_t)item->number) <= cut->request.filter->last);
}

static bool opens_kept(struct cut *cut, unsigned type, uint64_t number)
{
    if (type == CHUNK_THREAD) {
        const struct cut_thread *thread = table_get(&cut->threads, (uint32_t)number);

        return thread && cut_describes(cut, thread);
    }
    if (type == CHUNK_SYMBOLS)
        return table_get(&cut->sites, (uint32_t)number);
    const struct cut_kind *kind = table_get(&cut->kinds, number);
    return kind && kind->is_used;
}

static bool keeps_item(struct copying *copying, unsigned type, const struct meta_item *item)
{
    struct cut *cut = copying->cut;

    if (type == CHUNK_PROCESS)
        return item->tag == PROCESS_COMMAND ? keeps_command(cut, item) : keeps_process_item(item);
    if (cut->request.positions)
        return true;
    if (type == CHUNK_MODULES)
        return keeps_module_item(copying, item);
    if (type == CHUNK_OUTCOME)
        return !cut->goes_on || (item->tag != OUTCOME_SIGNAL && item->tag != OUTCOME_END_TIME &&
                                 item->tag != OUTCOME_ALIVE_TIME);
    _Static_assert(THREAD_NUMBER == 1 && DEFINITION_ID == 1 && SYMBOL_SITE == 1, "each opens");
    if (item->tag == 1)
        copying->keeps = opens_kept(cut, type, item->number);
    return copying->keeps && (type != CHUNK_THREAD ||
                              (item->tag != THREAD_BEGAN_EARLIER && item->tag != THREAD_GOES_ON));
}

static bool is_of_kept_snapshot(const struct cut *cut, unsigned type, const uint8_t *payload,
                                size_t size)
{
    struct meta_item item = {0};

    if (type == CHUNK_POINTERS)
        varint_get(payload, &item.number);
    else if (!meta_next(&payload, payload + size, &item) || item.tag != SNAPSHOT_NUMBER)
        return false;
    return table_get(&cut->snapshots, item.number);
}

static void find_used_texts(struct copying *copying, const uint8_t *at, const uint8_t *end,
                            struct table *texts)
{
    copying->keeps = false;
    for (struct meta_item item; meta_next(&at, end, &item);)
        if (keeps_item(copying, CHUNK_SYMBOLS, &item) && symbol_is_by_number(item.tag))
            cut_mark(copying->cut, texts, item.number);
}

/* Takes a chunk with VARINT_MAX readable bytes after it, and may change it. */
static int copy_chunk(struct copying *copying, uint8_t *chunk)
{
    unsigned type = load16(chunk + 4);
    uint8_t *payload = chunk + CHUNK_HEAD_SIZE, *to = payload;
    const uint8_t *end = chunk + chunk_total_size(chunk);
    struct meta_item item;

    if (type == CHUNK_SNAPSHOT || type == CHUNK_POINTERS)
        return is_of_kept_snapshot(copying->cut, type, payload, (size_t)(end - payload))
                   ? writer_append(copying->writer, chunk)
                   : 0;
    if (type == CHUNK_CLOCK || type == CHUNK_STACKS)
        return writer_append(copying->writer, chunk);
    struct table texts = {0};
    uint64_t text_count = 0;
    if (type == CHUNK_SYMBOLS)
        find_used_texts(copying, payload, end, &texts);
    copying->keeps = false;
    for (const uint8_t *start = payload, *at = start; meta_next(&at, end, &item); start = at) {
        bool is_text = type == CHUNK_SYMBOLS && item.tag == SYMBOL_TEXT;

        if (is_text &&
            !table_get(&texts, ++text_count)) /* empty, as two varints, to keep numbers */
            to = (uint8_t *)memcpy(to, (uint8_t[]){2 * SYMBOL_TEXT + 1, 1}, 2) + 2;
        else if (is_text || keeps_item(copying, type, &item))
            to = (uint8_t *)memmove(to, start, (size_t)(at - start)) + (at - start);
    }
    table_free(&texts, NULL);
    if (copying->cut->has_failed)
        return report_no_memory(copying->cut->report);
    chunk_wrap(chunk, type, (size_t)(to - payload));
    return to > payload ? writer_append(copying->writer, chunk) : 0;
}

/* Opening the file has told of damage to all but snapshots. */
static int copy_if_needed(struct process *process, const struct chunk_ref *chunk, void *context)
{
    struct copying *copying = context;
    struct cut *cut = copying->cut;
    bool is_snapshot = chunk->type == CHUNK_SNAPSHOT || chunk->type == CHUNK_POINTERS;

    if (chunk->type == CHUNK_PAGES)
        return cut_copy_page_sample(cut, chunk, copying->writer);
    if (chunk->type < CHUNK_PROCESS || chunk->type > CHUNK_OUTCOME ||
        chunk->type == CHUNK_TOPOLOGY || (is_snapshot && !cut->snapshots.count) ||
        (chunk->type == CHUNK_STACKS && !cut->request.positions))
        return 0;
    uint8_t *bytes = is_snapshot ? walk_load(process, chunk) : walk_peek(process, chunk);
    cut->is_damaged |= !bytes;
    return bytes ? copy_chunk(copying, bytes) : 0;
}

static int copy_addition(struct copying *copying, const uint8_t *chunk)
{
    size_t size = chunk_total_size(chunk);

    if (!vec_reserve(&copying->chunk, size + VARINT_MAX))
        return report_no_memory(copying->cut->report);
    memset(copying->chunk.items + size, 0, VARINT_MAX);
    return copy_chunk(copying, memcpy(copying->chunk.items, chunk, size));
}

int cut_copy_metadata(struct cut *cut, struct writer *writer)
{
    struct process *process = cut->process;
    struct copying copying = {cut, writer, .keeps = false};
    bool is_closed = process->header.flags & HEADER_CLOSED;
    struct scan scan = {
        .end = process->size, .tail_may_tear = !is_closed, .is_quiet = true, .skips_events = true};
    int result = is_closed ? walk_index(process, copy_if_needed, &copying) : 1;

    if (result == 1)
        result = walk_scan(process, &scan, copy_if_needed, &copying);
    cut->is_damaged |= scan.saw_damage || (is_closed && !process->is_intact);
    for (size_t i = 0; !result && i < process->additions.count; i++)
        result = copy_addition(&copying, process->additions.items[i]);
    free(copying.chunk.items);
    uint8_t *topology = !result && process->stores_topology ? topology_load(process) : NULL;
    return topology ? writer_append(writer, topology) : result;
}
