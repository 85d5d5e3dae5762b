/* Which rank and thread ran where, host by host. */
#include "config.h"

#include <inttypes.h>
#include <stdlib.h>

#include "output/print/print.h"
#include "output/table/text_column.h"
#include "read/topology.h"

enum { RANK, PID, THREAD, NAME, BOUND_TO, SEEN_ON, CORE, NODE, BUFFER };
static const struct text_column columns[] = {
    {"rank", 2, 5},   {"pid", 2, 8},         {"thread", 2, 8},
    {"name", 2, -15}, {"bound to", 1, -11},  {"seen on", 1, -11},
    {"core", 1, -11}, {"NUMA node", 1, -11}, {"buffer", 1, 0}};

_Static_assert(MAX_PROCESSORS <= 10000, "put_set has room for four digits");

/* Numbers below MAX_PROCESSORS: processors, cores, packages or NUMA nodes. */
struct set {
    uint8_t bits[MAX_PROCESSORS / 8];
};

struct host_view {
    struct out *out;
    struct topology topology;
    size_t threads, unbound;
    int64_t core_ranks[MAX_PROCESSORS][2]; /* for each core, the first rank on it and the latest */
    struct out sharing;
};

static bool has(const struct set *set, size_t number)
{
    return set->bits[number / 8] >> number % 8 & 1;
}

static void add(struct set *set, size_t number)
{
    set->bits[number / 8] |= (uint8_t)(1 << number % 8);
}

static size_t count_of(const struct set *set)
{
    size_t count = 0;

    for (size_t i = 0; i < sizeof set->bits; i += 8)
        count += (size_t)__builtin_popcountll(load64(set->bits + i));
    return count;
}

static struct set set_of(const struct processor_set *processors)
{
    struct set set = {0};

    if (processors->size)
        memcpy(set.bits, processors->bits, processors->size);
    return set;
}

enum part { CORES, PACKAGES, NODES };

/* Of these processors, or of all if that is null. */
static struct set parts_of(const struct topology *topology, const struct set *processors,
                           enum part part)
{
    struct set parts = {0};

    for (size_t i = 0; i < MAX_PROCESSORS; i++) {
        const struct processor *at = &topology->processors[i];

        if (at->exists && (!processors || has(processors, i)))
            add(&parts, part == CORES ? at->core : part == PACKAGES ? at->package : at->node);
    }
    return parts;
}

static void put_set(struct out *out, const struct text_column *column, const struct set *set)
{
    char text[MAX_PROCESSORS * sizeof "9999" + PUT_MAX], *to = text;

    for (size_t first = 0; first < MAX_PROCESSORS; first++) {
        if (!has(set, first))
            continue;
        size_t last = first;
        while (last + 1 < MAX_PROCESSORS && has(set, last + 1))
            last++;
        to = put_uint(stpcpy(to, to > text ? "," : ""), first);
        if (last > first)
            to = put_uint(stpcpy(to, "-"), last);
        first = last;
    }
    *to = '\0';
    text_column_put(out, column, to > text ? text : "-");
}

static bool is_unbound(const struct host_view *host, const struct thread *thread)
{
    struct set binding = set_of(&thread->binding);
    struct set cores = parts_of(&host->topology, &binding, CORES);
    size_t allowed = thread->process->allowed_processors;

    return count_of(&cores) > 1 &&
           count_of(&binding) >= MIN(allowed ? allowed : SIZE_MAX, host->topology.count);
}

static void put_thread(struct host_view *host, const struct thread *thread)
{
    const litl_process_info_t *process = &thread->process->info;
    struct set binding = set_of(&thread->binding), seen = set_of(&thread->seen);
    struct set cores = parts_of(&host->topology, &seen, CORES);
    struct set nodes = parts_of(&host->topology, &seen, NODES);
    struct out *out = host->out;

    if (process->rank < 0)
        text_column_put(out, &columns[RANK], "-");
    else
        text_column_format(out, &columns[RANK], "%" PRId64, process->rank);
    text_column_format(out, &columns[PID], "%" PRId64, process->pid);
    text_column_format(out, &columns[THREAD], "%" PRIu64, thread->info.tid);
    text_column_escape(out, &columns[NAME], thread->info.name);
    put_set(out, &columns[BOUND_TO], &binding);
    put_set(out, &columns[SEEN_ON], &seen);
    put_set(out, &columns[CORE], &cores);
    put_set(out, &columns[NODE], &nodes);
    if (thread->has_node)
        text_column_format(out, &columns[BUFFER], "%" PRIu64, (uint64_t)thread->node);
    else
        text_column_put(out, &columns[BUFFER], "-");
    host->threads++;
    if (is_unbound(host, thread)) {
        host->unbound++;
        out_text(out, "  unbound");
    }
    out_char(out, '\n');
}

/* Processes come in the order of their ranks, so each rank is told of once for a core. */
static void note_cores(struct host_view *host, const struct set *cores, int64_t rank)
{
    for (size_t core = 0; core < MAX_PROCESSORS; core++) {
        int64_t *first = host->core_ranks[core], *latest = first + 1;

        if (!has(cores, core) || *latest == rank)
            continue;
        if (*first < 0)
            *first = rank;
        else
            out_format(&host->sharing, "  ranks %" PRId64 " and %" PRId64 " share core %zu\n",
                       *first, rank, core);
        *latest = rank;
    }
}

static void put_count(struct out *out, size_t count, const char *thing, const char *after)
{
    out_format(out, "%zu %s%s%s", count, thing, count == 1 ? "" : "s", after);
}

static void put_machine(struct host_view *host, const struct process *process, bool is_known)
{
    static const char *const names[] = {
        [CORES] = "core", [PACKAGES] = "package", [NODES] = "NUMA node"};
    static const enum part order[] = {PACKAGES, NODES, CORES};
    struct out *out = host->out;

    out_text(out, "host ");
    describe_name(out, process->info.host);
    out_text(out, is_known ? ": " : ": no topology was recorded\n");
    for (size_t i = 0; is_known && i < COUNT_OF(order); i++) {
        struct set parts = parts_of(&host->topology, NULL, order[i]);

        put_count(out, count_of(&parts), names[order[i]], ", ");
    }
    if (is_known)
        put_count(out, host->topology.count, "processor", "\n");
    text_column_titles(out, columns, COUNT_OF(columns));
    out_char(out, '\n');
}

static void put_host(struct host_view *host, const struct filter *filter,
                     struct process **processes, size_t count)
{
    size_t described = 0;

    while (described + 1 < count && !topology_is_known(processes[described]))
        described++;
    put_machine(host, *processes, topology_read(processes[described], &host->topology));
    host->threads = host->unbound = 0;
    host->sharing.at = host->sharing.start;
    memset(host->core_ranks, 0xff, sizeof host->core_ranks);
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < processes[i]->threads.count; n++) {
            const struct thread *thread = processes[i]->threads.items[n];
            struct set seen = set_of(&thread->seen),
                       cores = parts_of(&host->topology, &seen, CORES);

            if (!filter_wants_thread(filter, thread))
                continue;
            put_thread(host, thread);
            if (processes[i]->info.rank >= 0)
                note_cores(host, &cores, processes[i]->info.rank);
        }
    if (host->unbound)
        out_format(host->out,
                   "  %zu of %zu threads %s unbound, and may move away from caches and buffers\n",
                   host->unbound, host->threads, host->unbound == 1 ? "is" : "are");
    out_bytes(host->out, host->sharing.start, (size_t)(host->sharing.at - host->sharing.start));
}

static int compare_places(const void *a, const void *b)
{
    const litl_process_info_t *first = &(*(struct process *const *)a)->info,
                              *second = &(*(struct process *const *)b)->info;
    int order = strverscmp(first->host, second->host);

    if (order || first->rank != second->rank)
        return order ? order : COMPARE(first->rank, second->rank);
    return COMPARE(first->pid, second->pid);
}

bool print_topology(struct trace_set *input, struct filter *filter, struct out *out)
{
    struct process **processes = calloc(input->processes.count + 1, sizeof(struct process *));
    struct host_view *host = calloc(1, sizeof *host);
    size_t count = 0;
    bool has_memory = processes && host && out_init(&host->sharing, -1);

    for (size_t i = 0; has_memory && i < input->processes.count; i++)
        if (filter_wants_process(filter, input->processes.items[i]))
            processes[count++] = input->processes.items[i];
    if (count)
        qsort(processes, count, sizeof(struct process *), compare_places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !strcmp(processes[end]->info.host, processes[first]->info.host))
            end++;
        out_text(out, first ? "\n" : "");
        host->out = out;
        put_host(host, filter, processes + first, end - first);
    }
    if (host) {
        has_memory &= !host->sharing.error;
        out_free(&host->sharing);
    }
    free(host);
    free(processes);
    return has_memory;
}

/* The recorder leaves the host's name out, so that equal machines are stored once. */
static void put_xml(struct out *out, const struct topology *topology, const char *host)
{
    const char *end = topology->xml + topology->xml_size;
    const char *root = memmem(topology->xml, topology->xml_size, "<object ", strlen("<object "));
    const char *inside = root ? memchr(root, '\n', (size_t)(end - root)) : NULL;

    out_bytes(out, topology->xml, (size_t)((inside ? inside : end) - topology->xml));
    if (!inside)
        return;
    out_text(out, "\n    <info name=\"HostName\" value=\"");
    for (; *host; host++)
        out_char(out, (char)(*host < ' ' || *host > '~' || strchr("\"&<>", *host) ? '_' : *host));
    out_text(out, "\"/>");
    out_bytes(out, inside, (size_t)(end - inside));
}

bool print_topology_xml(struct trace_set *input, struct filter *filter, struct out *out)
{
    struct topology *topology = malloc(sizeof *topology);
    const struct process *chosen = NULL;
    bool has_others = false;

    if (!topology)
        return false;
    VEC_FOR_EACH (process, &input->processes) {
        if (!filter_wants_process(filter, process) || !topology_is_known(process))
            continue;
        has_others |= chosen && process->topology != chosen->topology;
        if (!chosen)
            chosen = process;
    }
    if (chosen && topology_read(chosen, topology) && topology->xml_size)
        put_xml(out, topology, chosen->info.host);
    else
        report_damage(&input->report, "no topology was recorded here; that needs hwloc, and "
                                      "LITL_TOPOLOGY not turned off");
    if (has_others)
        report_note(&input->report, "the machines differ, and this is %s; choose another by --rank",
                    chosen->info.host);
    free(topology);
    return true;
}
