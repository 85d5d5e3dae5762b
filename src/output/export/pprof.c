/* A profile of a heap or of time for pprof, with Go's sample types. Each entry is written when it
 * is first used. */
#include "config.h"

#include "analysis/common/notes.h"
#include "analysis/cpu/cpu_profile.h"
#include "analysis/heap/heap_analysis.h"
#include "analysis/regions/regions.h"
#include "output/export/export.h"
#include "output/export/proto.h"
#include "output/export/source_lines.h"
#include "read/stacks.h"

enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING = 6,
    DATE = 9,
    DURATION = 10,
    PERIOD_TYPE = 11,
    PERIOD = 12,
    COMMENT = 13,
    DEFAULT_TYPE = 14
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3, LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { ID = 1 };
enum {
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINES = 10
};
enum {
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2
};
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

#define SEGMENT_IS_CODE 1
#define ENTRY_BOUND (12 * PROTO_FIELD_BOUND)
#define LOCATION_BOUND (ENTRY_BOUND + 3 * PROTO_FIELD_BOUND * PLACE_MAX_ITEMS)

_Static_assert(LOCATION_BOUND <= OUT_ROOM_MAX, "there is always room for a location");

struct mapping {
    uint64_t id, bias; /* of the first process that has it, which stands for all */
};

struct pprof {
    struct export *export;
    uint32_t string_count;
    struct table mappings, functions, locations, sites;
};

static uint64_t string(struct pprof *pprof, const char *text)
{
    struct export *export = pprof->export;
    struct label *label = items_label(&export->items, text);
    uint8_t *to = *label->refs ? NULL : export_room(export, ENTRY_BOUND + 3 * label->size);

    if (to) {
        to = proto_open(to, STRING);
        export_commit(export,
                      proto_close(to, export_put_utf8(export->omitted, to, text, label->size)));
        *label->refs = ++pprof->string_count;
    }
    return *label->refs - 1;
}

static void put_number(struct pprof *pprof, unsigned field, uint64_t number)
{
    export_commit(pprof->export,
                  proto_number(export_room(pprof->export, ENTRY_BOUND), field, number));
}

/* A message of numbers only, by their fields; those that are 0 are left out. */
static void put_numbers(struct pprof *pprof, unsigned field, const uint64_t *numbers,
                        unsigned count)
{
    uint8_t *start = proto_open(export_room(pprof->export, ENTRY_BOUND), field), *to = start;

    for (unsigned i = 1; i < count; i++)
        to = numbers[i] ? proto_number(to, i, numbers[i]) : to;
    export_commit(pprof->export, proto_close(start, to));
}

static void put_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
    uint64_t numbers[] = {[TYPE_NAME] = string(pprof, name), [TYPE_UNIT] = 0};

    numbers[TYPE_UNIT] = string(pprof, unit);
    put_numbers(pprof, field, numbers, COUNT_OF(numbers));
}

static uint64_t pair_of_strings(struct pprof *pprof, const char *first, const char *second)
{
    uint64_t high = string(pprof, first);

    return high << 32 | string(pprof, second);
}

static struct mapping mapping_of(struct pprof *pprof, const struct module *module)
{
    uint64_t key = pair_of_strings(pprof, module->path, module->build_id);
    struct mapping *mapping = table_get(&pprof->mappings, key);
    uint64_t numbers[MAPPING_HAS_INLINES + 1] = {
        [MAPPING_FILE] = key >> 32, [MAPPING_BUILD_ID] = (uint32_t)key};

    if (mapping)
        return *mapping;
    mapping = table_add(&pprof->mappings, key, sizeof *mapping);
    if (!out_check(&pprof->export->out, mapping))
        return (struct mapping){0};
    *mapping = (struct mapping){numbers[ID] = pprof->mappings.count, module->bias};
    for (size_t i = module->segment_count; i-- > 0;) {
        const struct segment *segment = &module->segments[i];

        if (!(segment->flags & SEGMENT_IS_CODE))
            continue;
        numbers[MAPPING_START] = module->bias + segment->address;
        numbers[MAPPING_LIMIT] =
            MAX(numbers[MAPPING_LIMIT], numbers[MAPPING_START] + segment->size);
        numbers[MAPPING_OFFSET] = segment->offset;
    }
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
        numbers[flag] = true;
    put_numbers(pprof, MAPPING, numbers, COUNT_OF(numbers));
    return *mapping;
}

static uint64_t function_of(struct pprof *pprof, const char *name, const char *file)
{
    uint64_t key = pair_of_strings(pprof, name, file);
    uintptr_t id = (uintptr_t)table_get(&pprof->functions, key);

    if (!id) {
        id = export_remember(pprof->export, &pprof->functions, key, pprof->functions.count + 1);
        put_numbers(
            pprof, FUNCTION,
            (uint64_t[]){[ID] = id, [FUNCTION_NAME] = key >> 32, [FUNCTION_FILE] = (uint32_t)key},
            FUNCTION_FILE + 1);
    }
    return id;
}

static uint64_t put_location(struct pprof *pprof, uint64_t key, uint64_t mapping, uint64_t address,
                             const struct place_item *items, size_t count)
{
    uintptr_t id = (uintptr_t)table_get(&pprof->locations, key);
    uint64_t functions[PLACE_MAX_ITEMS];

    if (id)
        return id;
    id = export_remember(pprof->export, &pprof->locations, key, pprof->locations.count + 1);
    for (size_t i = 0; i < count; i++)
        functions[i] =
            *items[i].function ? function_of(pprof, items[i].function, items[i].file) : 0;
    uint8_t *start = proto_open(export_room(pprof->export, LOCATION_BOUND), LOCATION);
    uint8_t *to = proto_number(proto_number(proto_number(start, ID, id), LOCATION_MAPPING, mapping),
                               LOCATION_ADDRESS, address);
    for (size_t i = 0; i < count; i++) {
        if (!functions[i])
            continue;
        uint8_t *line = proto_open(to, LOCATION_LINE);
        to = proto_close(line, proto_number(proto_number(line, LINE_FUNCTION, functions[i]),
                                            LINE_NUMBER, items[i].line));
    }
    export_commit(pprof->export, proto_close(start, to));
    return id;
}

static uint64_t location_of_label(struct pprof *pprof, const char *text)
{
    return put_location(pprof, hash_string(1, text), 0, 0, &(struct place_item){text, "", 0}, 1);
}

/* The address is within the call, as pprof wants it. */
static uint64_t location_of(struct pprof *pprof, struct site *site)
{
    const struct trace_set *input = pprof->export->input;
    uintptr_t id = site ? (uintptr_t)table_get(&pprof->sites, (uintptr_t)site)
                        : (uintptr_t)location_of_label(pprof, "(lost frame)");

    if (id)
        return id;
    struct mapping mapping = site->module ? mapping_of(pprof, site->module) : (struct mapping){0};
    const struct place *place = input->name_site(input->namer, site);
    if (!out_check(&pprof->export->out, place))
        return 0;
    uint64_t key = hash_bytes(mapping.id * 0x9e3779b97f4a7c15u, &site->offset, sizeof site->offset);
    uint64_t address = mapping.bias + site->offset - 1;
    union place_room room;
    if (site_is_python(site)) {
        const struct place_item *at = place->items;

        place = source_lines_titled(pprof->export, site, &room);
        key = hash_string(hash_string(hash_bytes(2, &at->line, sizeof at->line), at->function),
                          at->file);
        address = 0;
    }
    id = (uintptr_t)put_location(pprof, key, mapping.id, address, place->items, place->count);
    return export_remember(pprof->export, &pprof->sites, (uintptr_t)site, id);
}

static uint8_t *put_list(uint8_t *to, unsigned field, const uint64_t *numbers, size_t count)
{
    uint8_t *start = to = proto_open(to, field);

    for (size_t i = 0; i < count; i++)
        to = proto_varint(to, MIN(numbers[i], INT64_MAX));
    return proto_close(start, to);
}

/* `number` is the rank's, or negative. */
static void write_sample(struct pprof *pprof, const uint64_t *stack, size_t depth,
                         const uint64_t *values, size_t value_count, int64_t number)
{
    char rank[PUT_MAX] = "";

    if (number >= 0)
        *put_uint(rank, (uint64_t)number) = '\0';
    uint64_t label = pair_of_strings(pprof, "rank", rank);
    uint8_t *to = export_room(pprof->export, ENTRY_BOUND + depth * PROTO_FIELD_BOUND);
    if (!to)
        return;
    uint8_t *start = proto_open(to, SAMPLE);
    to = put_list(put_list(start, SAMPLE_LOCATIONS, stack, depth), SAMPLE_VALUES, values,
                  value_count);
    if (*rank) {
        uint8_t *inner = proto_open(to, SAMPLE_LABEL);

        to = proto_close(inner, proto_number(proto_number(inner, LABEL_KEY, label >> 32),
                                             LABEL_TEXT, (uint32_t)label));
    }
    export_commit(pprof->export, proto_close(start, to));
}

static void put_sample(struct pprof *pprof, const struct origin *origin, const uint64_t *values,
                       size_t value_count)
{
    uint64_t stack[MAX_FRAMES];
    size_t depth = 0;

    for (const struct frame *frame = stacks_find(origin->process, origin->stack);
         frame && depth < MAX_FRAMES; frame = frame_caller(frame))
        stack[depth++] = location_of(pprof, frame->site);
    if (!depth)
        stack[depth++] =
            location_of_label(pprof, origin->type && *origin->type ? origin->type : "(no stack)");
    write_sample(pprof, stack, depth, values, value_count, origin->process->info.rank);
}

/* The first process may be only a wrapper, such as env or a shell. */
static const struct process *find_main_process(const struct live_heap *live_heap)
{
    const struct process *process = live_heap->rank_totals.items->process;
    uint64_t most = 0;

    FOR_EACH_STACK_TOTAL (stack_total, live_heap)
        if (stack_total->allocated.bytes > most) {
            most = stack_total->allocated.bytes;
            process = stack_total->origin.process;
        }
    return process;
}

static void put_circumstances(struct pprof *pprof, const struct process *program,
                              const struct notes *notes)
{
    put_number(pprof, DATE, (uint64_t)pprof->export->date);
    /* A profile is passed on without our notes, so it has them as its comments. */
    VEC_FOR_EACH (note, &notes->list)
        put_number(pprof, COMMENT, string(pprof, note));
    /* The first mapping is taken for the program. */
    if (program)
        VEC_FOR_EACH (module, &program->modules)
            mapping_of(pprof, module);
}

static void free_tables(struct pprof *pprof)
{
    table_free(&pprof->mappings, free);
    table_free(&pprof->functions, NULL);
    table_free(&pprof->locations, NULL);
    table_free(&pprof->sites, NULL);
}

static void write_profile(struct export *export, const struct heap_analysis *analysis,
                          const struct notes *notes)
{
    const struct live_heap *live_heap = &analysis->state->live_heap;
    const struct process *program = find_main_process(live_heap);
    struct pprof pprof = {.export = export};

    string(&pprof, "");
    put_type(&pprof, SAMPLE_TYPE, "alloc_objects", "count");
    put_type(&pprof, SAMPLE_TYPE, "alloc_space", "bytes");
    put_type(&pprof, SAMPLE_TYPE, "inuse_objects", "count");
    put_type(&pprof, SAMPLE_TYPE, "inuse_space", "bytes");
    put_type(&pprof, PERIOD_TYPE, "space", "bytes");
    put_number(&pprof, DEFAULT_TYPE, string(&pprof, "inuse_space"));
    put_number(&pprof, PERIOD, MAX(program->info.sample_interval, 1));
    put_number(&pprof, DURATION, analysis_elapsed_at_moment(analysis));
    put_circumstances(&pprof, program, notes);
    FOR_EACH_STACK_TOTAL (stack_total, live_heap) {
        struct amount live = replay_live(analysis->state, stack_total);
        const uint64_t values[] = {stack_total->allocated.blocks, stack_total->allocated.bytes,
                                   live.blocks, live.bytes};

        put_sample(&pprof, &stack_total->origin, values, COUNT_OF(values));
    }
    free_tables(&pprof);
}

static void write_cpu_profile(struct export *export, const struct cpu_profile *profile,
                              const struct notes *notes)
{
    struct pprof pprof = {.export = export};

    string(&pprof, "");
    put_type(&pprof, SAMPLE_TYPE, "samples", "count");
    put_type(&pprof, SAMPLE_TYPE, "cpu", "nanoseconds");
    put_type(&pprof, PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(&pprof, PERIOD, profile->sampled / MAX(profile->samples, 1));
    put_number(&pprof, DURATION, (uint64_t)profile->last_time - (uint64_t)profile->first_time);
    put_circumstances(&pprof, profile->busiest, notes);
    for (size_t i = 0; i < profile->totals.count; i++) {
        const struct cpu_total *total = &profile->totals.items[i];

        put_sample(&pprof, &total->origin, (const uint64_t[]){total->samples, total->nanoseconds},
                   2);
    }
    free_tables(&pprof);
}

/* A span's line is the one that called it. */
static uint64_t location_of_path(struct pprof *pprof, const struct path_node *node)
{
    const struct location *site = node->site;
    const struct place_item item = {region_label(node->region), site ? site->file : "",
                                    site ? site->line : 0};

    return put_location(pprof, path_key(0, node->region, site), 0, 0, &item, 1);
}

static void write_time_profile(struct export *export, const struct region_profile *profile,
                               const struct notes *notes)
{
    const path_nodes_t *paths = &profile->tables[FROM_SPANS].paths;
    struct pprof pprof = {.export = export};

    string(&pprof, "");
    put_type(&pprof, SAMPLE_TYPE, "calls", "count");
    put_type(&pprof, SAMPLE_TYPE, "time", "nanoseconds");
    put_type(&pprof, PERIOD_TYPE, "time", "nanoseconds");
    put_number(&pprof, PERIOD, 1);
    put_number(&pprof, DURATION, regions_run_time(profile));
    put_circumstances(&pprof, NULL, notes);
    for (size_t i = 1; i < paths->count; i++) {
        const struct region_totals *totals = &paths->items[i].totals;
        uint64_t stack[PATH_DEPTH_MAX];
        size_t depth = 0;

        for (size_t at = i; at && depth < PATH_DEPTH_MAX; at = paths->items[at].parent)
            stack[depth++] = location_of_path(&pprof, &paths->items[at]);
        write_sample(&pprof, stack, depth, (const uint64_t[]){totals->calls, totals->exclusive}, 2,
                     -1);
    }
    free_tables(&pprof);
}

const struct exporter pprof_exporter = {"pprof",
                                        " .pprof .pb .prof",
                                        profile_export,
                                        .write_profile = write_profile,
                                        .write_cpu_profile = write_cpu_profile,
                                        .write_time_profile = write_time_profile};
