/* Opens parts on workers. Each opens a share, and sends all the others summaries of its processes.
 */
#include "config.h"

#include <errno.h>
#include <sys/stat.h>

#include "read/parts.h"
#include "read/paths.h"

/* In a packet, its path follows; and once it is opened, its messages and its processes. */
struct part_head {
    uint64_t from, to, message_size, process_count;
    int result;
    bool is_continued;
};

static void put_part(struct packet *to, const struct part *part)
{
    struct part_head head = {
        part->from,   part->to,          part->log.bytes.count, part->processes.count,
        part->result, part->is_continued};

    packet_put(to, &head, sizeof head);
    packet_put_text(to, part->path);
    packet_put(to, part->log.bytes.items, part->log.bytes.count);
    to->has_failed |= part->log.has_failed;
}

/* A summary's source has only a path. */
static bool take_source(struct packet *from, struct trace_set *set, struct part *part,
                        struct process *process)
{
    const char *path;
    struct source *source;

    if (!packet_take_text(from, set, &path) ||
        !vec_reserve(&part->sources, part->sources.count + 1))
        return false;
    if (path && !(source = source_new(&set->pool, path)))
        return false;
    if (path)
        part->sources.items[part->sources.count++] = source;
    process->source = part->sources.items[part->sources.count - 1];
    return true;
}

static bool take_part(struct packet *from, struct trace_set *set, parts_t *parts,
                      const struct process **last)
{
    struct part_head head = {0};

    packet_take(from, &head, sizeof head);
    if (!vec_push(parts, (struct part){NULL, head.from, head.to, head.is_continued,
                                       .result = head.result}))
        return false;
    struct part *part = &parts->items[parts->count - 1];
    if (!packet_take_text(from, set, &part->path) ||
        !vec_reserve(&part->log.bytes, (size_t)head.message_size) ||
        !vec_reserve(&part->processes, (size_t)head.process_count))
        return false;
    packet_take(from, part->log.bytes.items, part->log.bytes.count = (size_t)head.message_size);
    while (part->processes.count < head.process_count) {
        struct process *process = summary_take(from, set, *last);

        if (!process)
            return false;
        *last = part->processes.items[part->processes.count++] = process;
        if (!take_source(from, set, part, process))
            return false;
    }
    return true;
}

static bool take_parts(struct packet *from, struct trace_set *set, parts_t *parts)
{
    const struct process *last = NULL;

    while (from->at < from->bytes.count)
        if (!take_part(from, set, parts, &last))
            return false;
    return true;
}

static int send_lists(struct workers *workers, const parts_t *parts, const struct paths *paths,
                      int result)
{
    VEC(const char *) companions = {0};

    VEC_FOR_EACH (name, &paths->names)
        if (!result && paths_may_be_companion(name) && !vec_push(&companions, name))
            result = report_no_memory(workers->report);
    for (unsigned i = 0; !workers->index && i < workers->count; i++) {
        for (size_t n = 0; i && n < companions.count; n++)
            packet_put_text(&workers->to[i], companions.items[n]);
        packet_put_text(&workers->to[i], NULL);
    }
    for (size_t i = 0; i < parts->count; i++)
        put_part(&workers->to[workers_owner(workers, i, parts->count)], &parts->items[i]);
    free(companions.items);
    return workers_exchange(workers, result);
}

static bool take_list(struct trace_set *set, parts_t *own, struct paths *paths)
{
    struct packet *from = set->workers->from;

    for (const char *name; packet_take_text(from, set, &name);) {
        if (!name)
            return take_parts(from, set, own);
        if (!vec_reserve(&paths->names, paths->names.count + 1) ||
            !(paths->names.items[paths->names.count++] = strdup(name)))
            break;
    }
    return false;
}

static int keep_part(struct trace_set *set, struct part *part)
{
    (void)set, (void)part;
    return 0;
}

static int send_summaries(struct workers *workers, const parts_t *own, int result)
{
    const struct process *last = NULL;
    struct packet all = {0};

    for (const struct part *part = own->items; !result && part && part < own->items + own->count;
         part++) {
        const struct source *source = NULL;

        put_part(&all, part);
        VEC_FOR_EACH (process, &part->processes) {
            summary_put(&all, process, last);
            packet_put_text(&all, process->source == source ? NULL : process->source->path);
            source = process->source;
            last = process;
        }
    }
    for (unsigned i = 0; i < workers->count; i++)
        packet_put(&workers->to[i], all.bytes.items, i == workers->index ? 0 : all.bytes.count);
    workers->to->has_failed |= all.has_failed;
    free(all.bytes.items);
    return workers_exchange(workers, result);
}

/* Packets keep their room, which these need no more. */
static void free_packet(struct packet *packet)
{
    free(packet->bytes.items);
    *packet = (struct packet){0};
}

static bool list_all_parts(struct trace_set *set, parts_t *own, parts_t *all)
{
    struct workers *workers = set->workers;

    for (unsigned i = 0; i < workers->count; i++)
        free_packet(&workers->to[i]);
    for (unsigned i = 0; i < workers->count; i++) {
        for (size_t n = 0; i == workers->index && n < own->count; n++) {
            if (!vec_push(all, own->items[n]))
                return false;
            own->items[n] = (struct part){0};
        }
        if (!take_parts(&workers->from[i], set, all))
            return false;
        free_packet(&workers->from[i]);
    }
    return true;
}

/* Its summaries lead to a copy that lasts. */
static int adopt(struct trace_set *set, struct part *part)
{
    struct part_place *place = NULL;

    VEC_FOR_EACH (process, &part->processes) {
        if (!process->identity)
            continue;
        if (!place && !(place = trace_set_alloc(set, sizeof *place)))
            return report_no_memory(&set->report);
        *place = (struct part_place){part->path, part->from, part->to};
        process->part = place;
    }
    return part_adopt(set, part);
}

/* Every worker has every message now, and only worker 0 passes them on. */
static int adopt_all(struct trace_set *set, parts_t *parts)
{
    litl_message_fn *function = set->report.function;
    int result = 0;

    if (set->workers->index)
        set->report.function = NULL;
    for (size_t i = 0; !result && i < parts->count; i++)
        result = adopt(set, &parts->items[i]);
    set->report.function = function;
    return result;
}

int parts_share(struct trace_set *set, parts_t *parts, struct paths *paths, int result)
{
    parts_t own = {0};

    if ((result = send_lists(set->workers, parts, paths, result)))
        return result;
    parts->count = 0;
    result = take_list(set, &own, paths) ? parts_open(set, own.items, own.count, keep_part)
                                         : report_no_memory(&set->report);
    result = send_summaries(set->workers, &own, result);
    if (!result)
        result = list_all_parts(set, &own, parts) ? adopt_all(set, parts)
                                                  : report_no_memory(&set->report);
    for (size_t i = 0; i < own.count; i++)
        part_free(&own.items[i]);
    free(own.items);
    return result;
}

/* The first opening has told of all trouble. */
static int fill_summaries(struct trace_set *set, struct part *part)
{
    if (part->result) {
        struct report unheard = {0};

        report_log_replay(&part->log, &unheard, part->result);
        return report_failure(&set->report, -part->result, "%s", unheard.message);
    }
    if (!vec_reserve(&set->sources, set->sources.count + part->sources.count))
        return report_no_memory(&set->report);
    while (part->sources.count)
        set->sources.items[set->sources.count++] = part->sources.items[--part->sources.count];
    set->stream_count += part->stream_count;
    for (size_t i = 0; i < part->processes.count; i++) {
        struct process *summary =
            table_get(&set->identities, trace_set_identity(part->processes.items[i]));

        if (!summary || !summary->part)
            continue;
        bool has_memory = summary_fill(summary, part->processes.items[i]);
        part->processes.items[i] = NULL;
        if (!has_memory)
            return report_no_memory(&set->report);
    }
    return 0;
}

int trace_set_load(struct process *process)
{
    struct trace_set *set = process->input;

    if (!process->part)
        return 0;
    struct part part = {process->part->path, process->part->from, .to = process->part->to};
    struct stat status;
    int result =
        !stat(part.path, &status) && S_ISFIFO(status.st_mode)
            ? report_failure(&set->report, ESPIPE,
                             "%s: is a pipe, which only one worker can read; copy it to a file",
                             part.path)
            : parts_open(set, &part, 1, fill_summaries);

    part_free(&part);
    if (!result && process->part)
        result = report_failure(&set->report, EIO, "%s: changed while it was read", part.path);
    return result;
}
