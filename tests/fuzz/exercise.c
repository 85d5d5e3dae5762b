/* Runs every consumer of a trace over one file, and compares what they see. */
#include "config.h"

#include "fuzz/exercise.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/graph/graph.h"
#include "analysis/heap/raster.h"
#include "analysis/regions/file_io.h"
#include "analysis/regions/regions.h"
#include "analysis/sites/shares.h"
#include "analysis/symbols/symbols.h"
#include "archive/archive.h"
#include "archive/cut.h"
#include "output/print/print.h"
#include "read/page_samples.h"

/* A hundred valid bytes can hold 32,768 events, and printing those finds nothing new. */
#define MAX_WORK 5000

#define insist(promise) ((promise) ? (void)0 : broken(#promise, __LINE__))

static _Noreturn void broken(const char *promise, int line)
{
    fprintf(stderr, "exercise.c:%d: broken promise: %s\n", line, promise);
    abort();
}

static char folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static void empty_folder(void)
{
    insist(!nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

/* libFuzzer writes findings by relative paths unless it is told otherwise, and run.sh tells it. */
void exercise_prepare(void)
{
    const char *parent = getenv("TMPDIR");

    if (!folder[0]) {
        snprintf(folder, sizeof folder, "%s/litl-fuzz-XXXXXX", parent ? parent : "/tmp");
        insist(mkdtemp(folder) && !chdir(folder) && getcwd(folder, sizeof folder));
        atexit(remove_folder);
    }
    empty_folder();
}

void exercise_put_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    insist(fd >= 0 && !write_fully(fd, data, size) && !close(fd));
}

struct digest {
    uint64_t work, sum; /* neither depends on the order of events */
    int64_t middle;
    int status;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

/* Also touches every byte that the event points to, for the sanitizer to see. */
static uint64_t hash_event(const litl_event_t *event)
{
    const uint64_t words[] = {(uint64_t)event->time, event->kind, event->flags,      event->code,
                              event->address,        event->size, event->old_address};
    uint64_t hash = hash_text(0, event->name);

    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15u;
    insist(event->field_count <= LITL_MAX_FIELDS);
    for (uint32_t i = 0; i < event->field_count; i++) {
        hash = hash_text(hash, event->fields[i].name);
        hash = event->fields[i].type == LITL_FIELD_STRING
                   ? hash_text(hash, event->values[i].s)
                   : hash_bytes(hash, &event->values[i].u, 8);
    }
    hash = hash_text(hash, event->type_name ? event->type_name : "");
    return hash_bytes(hash_text(hash, event->thread->name), event->data, event->data_size);
}

static uint64_t hash_stack(const litl_frame_t *frame)
{
    uint64_t hash = 0;

    for (int left = 64; frame && left; frame = frame->caller, left--) {
        insist(!frame->is_cut || !frame->caller);
        hash = hash_text(hash ^ frame->address ^ frame->offset << 1, frame->path);
    }
    return hash;
}

static struct digest read_from(litl_reader_t *reader, int64_t time)
{
    struct digest digest = {0};
    const litl_event_t *event;

    insist(!litl_reader_seek(reader, time));
    while (digest.work < MAX_WORK && (digest.status = litl_reader_next(reader, &event)) == 1) {
        insist(event->time >= time);
        time = event->time;
        digest.sum += hash_event(event) ^ hash_stack(litl_reader_stack(reader, event));
        if (!(digest.work & (digest.work - 1)))
            digest.middle = time;
        digest.work += 1 + event->data_size / 64;
    }
    insist(digest.status >= 0 || *litl_reader_error(reader));
    return digest;
}

static struct digest read_and_seek(const char *path)
{
    litl_reader_t *reader = litl_reader_new(LITL_READER_RECORDER_EVENTS);
    struct digest digest = {.status = litl_reader_add(reader, path)};

    if (digest.status) {
        insist(*litl_reader_error(reader) && !litl_reader_process(reader, 0));
    } else {
        digest = read_from(reader, INT64_MIN);
        read_from(reader, digest.middle);
        read_from(reader, INT64_MAX);
        struct digest again = read_from(reader, INT64_MIN);
        insist(again.work == digest.work && again.sum == digest.sum);
    }
    litl_reader_free(reader);
    return digest;
}

static void print_every_way(struct trace_set *input)
{
    static print_fn *const formats[] = {print_text,  print_classic, print_csv,
                                        print_jsonl, print_summary, print_maps};
    struct filter everything = {0}, some = {0};
    struct out out;

    insist(filter_parse_time(&some.from, "1us") && filter_parse_time(&some.until, "1h") &&
           filter_parse_set(&some.names, "*e*", true));
    insist(out_init(&out, -1));
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        insist(formats[i](input, &everything, &out));
        out.at = out.start;
    }
    insist(print_text(input, &some, &out));
    out_free(&out);
    filter_free(&everything);
    filter_free(&some);
}

/* The stacks, the processes and the blocks must all come to the same sum. */
static void check_totals(struct replay *replay)
{
    struct live_heap *live_heap = &replay->live_heap;
    struct calls calls = {0};
    struct shares shares = {&calls, .by_stack = true};
    uint64_t in_processes = 0, in_blocks = 0;

    for (const struct stack_total *at = live_heap->stack_totals.items + 1;
         at < live_heap->stack_totals.items + live_heap->stack_totals.count; at++)
        shares_add(&shares, &at->origin, (uint64_t[SHARE_VALUES]){at->live.bytes, 1});
    for (struct process_heap *at = live_heap->process_heaps;
         at < live_heap->process_heaps + live_heap->process_count; at++) {
        struct layout layout;
        struct raster raster;

        layout_build(&layout, live_heap, at);
        raster_build(&raster, &layout, layout.regions.items, layout.regions.count, 64);
        insist(layout.free.bytes <= layout.bytes);
        in_processes += at->live.bytes;
        in_blocks += at->process->kept.is_summary ? at->live.bytes : 0;
        for (size_t i = 0; i < at->blocks.slots.count; i++)
            in_blocks += live_heap_weigh(at, &at->blocks.slots.items[i]).bytes;
        raster_free(&raster);
        layout_free(&layout);
    }
    insist(shares.totals[0] == in_processes && in_processes == in_blocks);
    shares_free(&shares);
    calls_free(&calls);
}

static void replay_heaps(struct trace_set *input)
{
    static const char *const heaps[] = {"malloc", "mmap", "pool"};
    struct filter everything = {0};

    for (size_t i = 0; i < COUNT_OF(heaps); i++) {
        struct heap_scope scope = {input, &everything, .heap = heaps[i]};
        struct replay replay;

        replay_open(&replay, &scope, NULL);
        if (!replay_finish(&replay))
            check_totals(&replay);
        replay_close(&replay);
    }
}

/* Every block has an owner one step nearer to a root. */
/* The quick way and that with paths must agree. */
static void sum_regions(struct trace_set *input)
{
    struct filter filter = {0};
    struct calls calls = {0};
    struct region_profile flat = {input, &filter, &calls, .detail = DETAIL_REGIONS};
    struct region_profile tree = {input, &filter, &calls, .detail = DETAIL_PATH_DURATIONS};
    struct io_profile files = {0};

    if (regions_read(&flat) && regions_read(&tree))
        insist(!memcmp(flat.time, tree.time, sizeof flat.time));
    io_profile_read(&files, input, &filter);
    io_profile_free(&files);
    regions_free(&flat);
    regions_free(&tree);
    calls_free(&calls);
    filter_free(&filter);
}

static void check_graph(struct graph *graph)
{
    graph_choose_heap(graph, NULL);
    graph_find_retained(graph);
    for (uint32_t node = 0; node < graph->block_count; node++) {
        insist(graph->owner[node] < graph->nodes.count);
        insist(graph->depth[node] == graph->depth[graph->owner[node]] + 1);
        insist(graph->dominated[node] && graph->dominated[node] <= graph->block_count);
        insist(graph->nodes.items[node].type < graph->types.count);
    }
}

static void build_graphs(struct trace_set *input)
{
    struct filter everything = {0};
    struct heap_scope scope = {input, &everything, .heap = "malloc"};

    for (size_t i = 0; i < MIN(input->processes.count, 8); i++) {
        struct process *process = input->processes.items[i];
        uint64_t number = snapshot_last(process);
        struct calls calls = {0};
        struct graph graph;

        if (!number)
            continue;
        if (!graph_build(&graph, &scope, &calls, process, number))
            check_graph(&graph);
        graph_free(&graph);
        calls_free(&calls);
    }
}

static void check_page_sample(const struct page_sample *sample, uint64_t middle)
{
    uint64_t by_node[PAGES_MAX_NODES] = {0}, until = 0, resident = 0;
    struct page_totals halves = {0};

    VEC_FOR_EACH (run, &sample->runs) {
        insist(run.start >= until && run.resident && run.resident <= run.end - run.start);
        insist(run.end > run.start && (run.node == PAGES_NO_NODE || run.node < sample->node_count));
        until = run.end;
        resident += run.resident;
    }
    until = 0;
    VEC_FOR_EACH (mapping, &sample->mappings) {
        insist(mapping.start >= until && mapping.end > mapping.start);
        insist(mapping.huge <= mapping.resident && (!mapping.path || strlen(mapping.path)));
        insist(page_sample_mapping_at(sample, mapping.end - 1)->start == mapping.start);
        until = mapping.end;
    }
    VEC_FOR_EACH (thread, &sample->threads) {
        insist(thread.stack_start <= thread.stack_end && thread.processor < MAX_PROCESSORS);
        middle += hash_bytes(0, thread.affinity.bits, thread.affinity.size) % 2;
        middle += thread.name ? strlen(thread.name) : 0;
    }
    page_sample_measure(sample, 0, middle, &halves, by_node);
    page_sample_measure(sample, middle, UINT64_MAX, &halves, by_node);
    insist(halves.resident == resident);
}

static void read_page_samples(struct trace_set *input)
{
    struct page_sample sample = {0};
    struct page_sample_list list;

    VEC_FOR_EACH (process, &input->processes) {
        insist(!page_samples_list(&list, process, &input->report));
        VEC_FOR_EACH (info, &list.infos)
            if (!page_sample_read(&sample, process, &info, &input->report) && sample.runs.count)
                check_page_sample(&sample, sample.runs.items[sample.runs.count / 2].end - 99);
        page_samples_free_list(&list);
    }
    page_sample_free(&sample);
}

static bool count_path(void *context, const char *path)
{
    *(size_t *)context += strlen(path);
    return false;
}

/* Works out where a module may lie, but opens no file that an input names. */
static const struct place *name_site(void *symbols, struct site *site)
{
    static const struct place nowhere;
    struct trace_set *input = site->process->input;
    struct place *place;
    size_t bytes = 0;

    if (site->place || !site->module)
        return site->place ? site->place : &nowhere;
    insist(!locate_module(symbols, site->process, site->module->path, count_path, &bytes));
    insist((place = trace_set_alloc(input, sizeof *place + sizeof *place->items)));
    place->count = 1;
    place->items[0] = (struct place_item){site->module->build_id, site->module->path, site->id};
    return site->place = place;
}

static bool has_new_names(const struct trace_set *input)
{
    for (size_t i = 0; i < input->processes.count; i++)
        if (input->processes.items[i]->additions.count)
            return true;
    return false;
}

static bool any_process(void *context, const struct process *process)
{
    (void)context, (void)process;
    return true;
}

static bool even_thread(void *context, const struct thread *thread)
{
    (void)context;
    return !(thread->number % 2);
}

/* Whatever it was made from, a cut opens. */
static void cut_around(struct trace_set *input, int64_t time)
{
    struct archive_cut requests[] = {
        {{time, INT64_MAX, .origin = 0}, any_process, NULL},
        {{time / 2, time, .wants_thread = even_thread}, any_process, NULL}};

    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (!archive_cut(input, &requests[i], "cut")) {
            litl_reader_t *reader = litl_reader_new(0);

            insist(!litl_reader_add(reader, "cut"));
            read_from(reader, INT64_MIN);
            litl_reader_free(reader);
            insist(!remove("cut"));
        }
}

void exercise(const char *path)
{
    static char host_mounts[] = "1 0 8:1 / /host rw - ext4 /dev/sda1 rw\n";
    struct symbols symbols = {.sysroot = "/root", .host_mounts = host_mounts};
    struct digest digest = read_and_seek(path);
    struct trace_set *input = calloc(1, sizeof *input);

    insist(input);
    if (!trace_set_add(input, path)) {
        int result = archive_write(input, "merged");

        insist(!result || *input->report.message);
        if (!result) {
            struct digest merged = read_and_seek("merged");

            insist(digest.status || input->report.trouble ||
                   (merged.work == digest.work && merged.sum == digest.sum));
        }
        input->name_site = name_site;
        input->namer = &symbols;
        insist(!symbols_store(input));
        if (has_new_names(input) && !archive_write(input, "named"))
            read_and_seek("named");
        input->budget = 400; /* so that printing goes through excerpts and the wide merge */
        if (digest.work < MAX_WORK) {
            if (!(digest.sum % 3)) /* it takes as long as the rest together */
                cut_around(input, digest.middle);
            print_every_way(input);
            replay_heaps(input);
            sum_regions(input);
            build_graphs(input);
            read_page_samples(input);
        }
    }
    trace_set_free(input);
    memset(input, 0, sizeof *input);
    insist(!archive_split(input, path, "parts") || *input->report.message);
    trace_set_free(input);
    free(input);
}
