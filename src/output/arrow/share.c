/* A share is what some processes need to know of the rest of their job: its origin and its fields,
 * and their own keys and clocks. With it, a task of Spark's opens only its own files. */
#include "config.h"

#include "output/arrow/trace.h"

struct share_head {
    char release[32];
    uint64_t record_size; /* tells other word sizes and byte orders */
    int64_t origin;
    uint64_t process_count, field_count, has_malloc;
};

struct shared_process {
    uint64_t key;
    struct process_facts facts;
    struct sync_line line, raw_line;
    int64_t rank, kept_from, kept_until;
};

/* LiTL's processes have no id, and device numbers differ from node to node. */
static uint64_t key_of(const struct arrow_trace *trace, const struct process *process)
{
    if (!process->legacy)
        return hash_bytes(process->base, process->header.id, FORMAT_ID_SIZE);
    return hash_string(process->legacy->view.start + process->legacy->body,
                       arrow_trace_path(trace, process->index));
}

void arrow_trace_share(const struct arrow_trace *trace, const size_t *processes, size_t count,
                       struct out *out)
{
    struct share_head head = {PACKAGE_VERSION, sizeof(struct shared_process), trace->origin,
                              count,           trace->fields.list.count,      trace->has_malloc};

    out_bytes(out, &head, sizeof head);
    for (size_t i = 0; i < count; i++) {
        const struct process *process = trace->set.processes.items[processes[i]];
        struct shared_process shared = {key_of(trace, process),  trace->facts[process->index],
                                        process->line,           process->raw_line,
                                        process->info.rank,      process->info.kept_from,
                                        process->info.kept_until};

        out_bytes(out, &shared, sizeof shared);
    }
    VEC_FOR_EACH (field, &trace->fields.list) {
        out_bytes(out, field->types, sizeof field->types);
        out_bytes(out, field->name, strlen(field->name) + 1);
    }
}

static int refuse(struct arrow_trace *trace)
{
    return report_failure(&trace->set.report, EINVAL,
                          "this task was planned by another build of litl-ng; install the same "
                          "one on all machines");
}

static int adopt_processes(struct arrow_trace *trace, const char *at, size_t count)
{
    struct table by_key = {0};
    int result = 0;

    VEC_FOR_EACH (process, &trace->set.processes)
        if (!table_put(&by_key, key_of(trace, process), process))
            result = report_no_memory(&trace->set.report);
    for (struct shared_process shared; !result && count--; at += sizeof shared) {
        memcpy(&shared, at, sizeof shared);
        struct process *process = table_get(&by_key, shared.key);

        if (!process) {
            result = report_failure(&trace->set.report, ESTALE,
                                    "%s: it, or another file of its task, has been replaced",
                                    trace->set.sources.count ? (*trace->set.sources.items)->path
                                                             : "a trace");
            break;
        }
        trace->facts[process->index] = shared.facts;
        process->line = shared.line;
        process->raw_line = shared.raw_line;
        process->info.rank = shared.rank;
        process->info.kept_from = shared.kept_from;
        process->info.kept_until = shared.kept_until;
    }
    table_free(&by_key, NULL);
    return result;
}

int arrow_trace_adopt_share(struct arrow_trace *trace, const void *share, size_t size)
{
    const char *at = share, *end = at + size;
    struct share_head head;

    if (size < sizeof head)
        return refuse(trace);
    memcpy(&head, at, sizeof head);
    at += sizeof head;
    if (strncmp(head.release, PACKAGE_VERSION, sizeof head.release) != 0 ||
        head.record_size != sizeof(struct shared_process) ||
        head.process_count > (size_t)(end - at) / head.record_size)
        return refuse(trace);
    trace->is_share = true;
    trace->origin = head.origin;
    trace->has_malloc = head.has_malloc;
    int result = adopt_processes(trace, at, (size_t)head.process_count);
    at += head.process_count * head.record_size;
    for (uint64_t i = 0; !result && i < head.field_count; i++) {
        const char *name = at + FIELD_USES;

        if (end - at <= FIELD_USES || !memchr(name, 0, (size_t)(end - name)))
            return refuse(trace);
        struct trace_field *field = fields_add(&trace->fields, name);
        if (!field)
            return report_no_memory(&trace->set.report);
        memcpy(field->types, at, sizeof field->types);
        at = name + strlen(name) + 1;
    }
    return result;
}
