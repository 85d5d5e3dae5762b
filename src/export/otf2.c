/* OTF2, through libotf2: an anchor file, the definitions beside it, and a folder of events.
 * Definitions are written as they come, so none is kept in memory. */
#include "config.h"

#include <errno.h>

#include "export/folder.h"

#ifdef HAVE_OTF2

#include <inttypes.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "export/timeline.h"
#include "read/topology.h"

#define EVENT_CHUNK ((uint64_t)256 << 10)
#define DEFINITION_CHUNK ((uint64_t)1 << 20)
#define TEXT_MAX ((size_t)MAX_NAME_BYTES)
#define TEXTS_KEPT 65536

/* What a label has been defined as: its reference plus 1. */
enum { AS_STRING, AS_SPAN, AS_INSTANT };

struct location {
    OTF2_EvtWriter *writer;
    uint64_t number;
};

struct otf2 {
    struct export *export;
    struct items items;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    OTF2_AttributeList *attributes;
    uint32_t strings, regions, nodes, groups, metric_count, attribute_count;
    uint64_t location_count, last;
    struct table texts; /* recent values of fields, by their hash */
    struct table metrics, attribute_refs, system_nodes;
    struct location heap_sizes; /* of the process that is open */
    struct topology topology;
    uint64_t topology_key;
    char failure[400];
};

static OTF2_ErrorCode hear_error(void *context, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    struct otf2 *otf2 = context;

    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && !otf2->export->out.error) {
        snprintf(otf2->failure, sizeof otf2->failure, "%s", OTF2_Error_GetDescription(code));
        otf2->export->out.error = EIO;
    }
    return code;
}

static void check(struct otf2 *otf2, OTF2_ErrorCode code)
{
    if (unlikely(code != OTF2_SUCCESS) && !otf2->export->out.error) {
        snprintf(otf2->failure, sizeof otf2->failure, "%s", OTF2_Error_GetDescription(code));
        otf2->export->out.error = EIO;
    }
}

static OTF2_StringRef define_text(struct otf2 *otf2, const char *text, size_t whole)
{
    size_t size = MIN(whole, TEXT_MAX);

    while (size && size < whole && (text[size] & 0xc0) == 0x80)
        size--;
    otf2->export->omitted[OMITTED_LENGTH] += size < whole;
    must(vec_reserve(&otf2->export->large, 3 * size + 1));
    *export_put_utf8(otf2->export, otf2->export->large.items, text, size) = 0;
    check(otf2, OTF2_GlobalDefWriter_WriteString(otf2->definitions, otf2->strings,
                                                 (char *)otf2->export->large.items));
    return otf2->strings++;
}

static OTF2_StringRef string_of(struct otf2 *otf2, struct label *label)
{
    if (!label->refs[AS_STRING])
        label->refs[AS_STRING] = define_text(otf2, label->text, label->size) + 1;
    return label->refs[AS_STRING] - 1;
}

static OTF2_StringRef string(struct otf2 *otf2, const char *text)
{
    return string_of(otf2, items_label(&otf2->items, text));
}

static OTF2_StringRef passing_string(struct otf2 *otf2, const char *text)
{
    size_t size = strlen(text);
    uint64_t key = hash_bytes(size, text, size);
    uintptr_t known = (uintptr_t)table_get(&otf2->texts, key);

    if (!known && otf2->texts.count == TEXTS_KEPT)
        table_free(&otf2->texts, NULL);
    if (!known)
        must(table_put(&otf2->texts, key,
                       (void *)(known = (uintptr_t)define_text(otf2, text, size) + 1)));
    return (OTF2_StringRef)(known - 1);
}

/* The child of this name, defined if need be. */
static OTF2_SystemTreeNodeRef system_node(struct otf2 *otf2, OTF2_SystemTreeNodeRef parent,
                                          OTF2_SystemTreeDomain domain, const char *name)
{
    static const char *const classes[] = {[OTF2_SYSTEM_TREE_DOMAIN_MACHINE] = "machine",
                                          [OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY] = "node",
                                          [OTF2_SYSTEM_TREE_DOMAIN_SOCKET] = "package",
                                          [OTF2_SYSTEM_TREE_DOMAIN_NUMA] = "NUMA node",
                                          [OTF2_SYSTEM_TREE_DOMAIN_CORE] = "core"};
    OTF2_StringRef text = string(otf2, name);
    uint64_t key = (uint64_t)parent << 32 | text;
    uintptr_t known = (uintptr_t)table_get(&otf2->system_nodes, key);

    if (known)
        return (OTF2_SystemTreeNodeRef)(known - 1);
    check(otf2, OTF2_GlobalDefWriter_WriteSystemTreeNode(otf2->definitions, otf2->nodes, text,
                                                         string(otf2, classes[domain]), parent));
    check(otf2,
          OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(otf2->definitions, otf2->nodes, domain));
    must(table_put(&otf2->system_nodes, key, (void *)(uintptr_t)++otf2->nodes));
    return otf2->nodes - 1;
}

static bool may_run_on(const struct process *process, size_t processor)
{
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct processor_set *set = &process->threads.items[i]->binding;

        if (processor / 8 < set->size && set->bits[processor / 8] >> processor % 8 & 1)
            return true;
    }
    return false;
}

/* Defines the process's machine, and gives the smallest part of it that has all its processors. */
static OTF2_SystemTreeNodeRef place_process(struct otf2 *otf2, const struct process *process)
{
    static const OTF2_SystemTreeDomain domains[] = {
        OTF2_SYSTEM_TREE_DOMAIN_SOCKET, OTF2_SYSTEM_TREE_DOMAIN_NUMA, OTF2_SYSTEM_TREE_DOMAIN_CORE};
    static const char *const words[] = {"package", "NUMA node", "core"};
    OTF2_SystemTreeNodeRef path[4], common[4];
    size_t depth = 0;

    path[0] = common[0] = system_node(otf2, 0, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY,
                                      *process->info.host ? process->info.host : "unknown host");
    if (process->topology != otf2->topology_key)
        topology_read(process, &otf2->topology);
    otf2->topology_key = process->topology;
    for (size_t i = 0, seen = 0; seen < otf2->topology.count; i++) {
        const struct processor *at = &otf2->topology.processors[i];
        const uint32_t numbers[] = {at->package, at->node, at->core};
        char name[32];

        if (!at->exists)
            continue;
        seen++;
        for (size_t level = 0; level < COUNT_OF(numbers); level++) {
            snprintf(name, sizeof name, "%s %" PRIu32, words[level], numbers[level]);
            path[level + 1] = system_node(otf2, path[level], domains[level], name);
        }
        if (!may_run_on(process, i))
            continue;
        if (!depth)
            memcpy(common, path, (depth = COUNT_OF(path)) * sizeof *path);
        while (common[depth - 1] != path[depth - 1])
            depth--;
    }
    return common[depth ? depth - 1 : 0];
}

static void open_group(void *writer, struct group *group)
{
    struct otf2 *otf2 = writer;
    OTF2_StringRef name = string(otf2, group->name);

    check(otf2, OTF2_GlobalDefWriter_WriteLocationGroup(
                    otf2->definitions, otf2->groups++, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                    place_process(otf2, group->process), OTF2_UNDEFINED_LOCATION_GROUP));
    group->own = NULL;
}

static void open_location(struct otf2 *otf2, struct location *location)
{
    location->number = otf2->location_count++;
    if (!(location->writer = OTF2_Archive_GetEvtWriter(otf2->archive, location->number)))
        check(otf2, OTF2_ERROR_MEM_ALLOC_FAILED);
}

/* Readers complain of a location with no file of local definitions, even an empty one. */
static void close_location(struct otf2 *otf2, struct location *location, const char *name,
                           OTF2_LocationType type)
{
    uint64_t count = 0;

    check(otf2, OTF2_EvtWriter_GetNumberOfEvents(location->writer, &count));
    check(otf2, OTF2_Archive_CloseEvtWriter(otf2->archive, location->writer));
    check(otf2, OTF2_Archive_CloseDefWriter(
                    otf2->archive, OTF2_Archive_GetDefWriter(otf2->archive, location->number)));
    check(otf2,
          OTF2_GlobalDefWriter_WriteLocation(otf2->definitions, location->number,
                                             string(otf2, name), type, count, otf2->groups - 1));
    location->writer = NULL;
}

static void open_track(void *writer, struct track *track)
{
    open_location(writer, track->own = must_alloc(1, sizeof(struct location)));
    track->group->own = track->group;
}

static void close_track(void *writer, struct track *track)
{
    close_location(writer, track->own, track->name, OTF2_LOCATION_TYPE_CPU_THREAD);
    free(track->own);
}

static void close_group(void *writer, struct group *group)
{
    struct otf2 *otf2 = writer;
    struct location idle;

    if (otf2->heap_sizes.writer)
        close_location(otf2, &otf2->heap_sizes, "heap sizes", OTF2_LOCATION_TYPE_METRIC);
    /* Readers want a thread in every process. */
    if (!group->own) {
        open_location(otf2, &idle);
        close_location(otf2, &idle, "no events", OTF2_LOCATION_TYPE_CPU_THREAD);
    }
    otf2->last = MAX(otf2->last, export_time(otf2->export, group->last));
}

static OTF2_Type type_of(litl_field_type_t type)
{
    return type == LITL_FIELD_INT      ? OTF2_TYPE_INT64
           : type == LITL_FIELD_DOUBLE ? OTF2_TYPE_DOUBLE
           : type == LITL_FIELD_STRING ? OTF2_TYPE_STRING
                                       : OTF2_TYPE_UINT64;
}

static OTF2_AttributeRef attribute_of(struct otf2 *otf2, struct label *name, OTF2_Type type)
{
    uint64_t key = (uint64_t)name->id << 8 | type;
    uintptr_t known = (uintptr_t)table_get(&otf2->attribute_refs, key);

    if (likely(known))
        return (OTF2_AttributeRef)(known - 1);
    check(otf2, OTF2_GlobalDefWriter_WriteAttribute(otf2->definitions, otf2->attribute_count,
                                                    string_of(otf2, name), 0, type));
    must(table_put(&otf2->attribute_refs, key, (void *)(uintptr_t)++otf2->attribute_count));
    return otf2->attribute_count - 1;
}

static void add_attribute(struct otf2 *otf2, struct label *name, litl_field_type_t type,
                          litl_value_t value)
{
    OTF2_AttributeValue own = {.uint64 = value.u};

    if (type == LITL_FIELD_STRING)
        own.stringRef = passing_string(otf2, value.s);
    check(otf2, OTF2_AttributeList_AddAttribute(
                    otf2->attributes, attribute_of(otf2, name, type_of(type)), type_of(type), own));
}

static OTF2_AttributeList *attributes_of(struct otf2 *otf2, const struct item *item)
{
    const struct item_class *class = item->class;

    for (uint32_t i = 0; i < class->field_count; i++)
        add_attribute(otf2, class->fields[i].name, class->fields[i].type, item->values[i]);
    if (class->has_data) {
        size_t size = MIN(item->data_size, TEXT_MAX / 2 + 1);
        char *text = must_alloc(2 * size + 1, 1);

        put_hex_bytes(text, item->data, size);
        add_attribute(otf2, items_label(&otf2->items, "data"), LITL_FIELD_STRING,
                      (litl_value_t){.s = text});
        free(text);
    }
    return class->field_count || class->has_data ? otf2->attributes : NULL;
}

static OTF2_RegionRef region_of(struct otf2 *otf2, struct label *name, unsigned role)
{
    if (unlikely(!name->refs[role])) {
        OTF2_StringRef text = string_of(otf2, name);

        check(otf2, OTF2_GlobalDefWriter_WriteRegion(
                        otf2->definitions, otf2->regions, text, text, 0,
                        role == AS_SPAN ? OTF2_REGION_ROLE_CODE : OTF2_REGION_ROLE_ARTIFICIAL,
                        OTF2_PARADIGM_USER, OTF2_REGION_FLAG_NONE, 0, 0, 0));
        name->refs[role] = ++otf2->regions;
    }
    return name->refs[role] - 1;
}

static OTF2_EvtWriter *writer_of(const struct track *track)
{
    return ((const struct location *)track->own)->writer;
}

static void begin(void *writer, struct track *track, const struct item *item)
{
    struct otf2 *otf2 = writer;

    check(otf2, OTF2_EvtWriter_Enter(writer_of(track), attributes_of(otf2, item),
                                     export_time(otf2->export, item->time),
                                     region_of(otf2, item->class->name, AS_SPAN)));
}

static void end(void *writer, struct track *track, const struct item *item)
{
    struct otf2 *otf2 = writer;

    check(otf2, OTF2_EvtWriter_Leave(writer_of(track), attributes_of(otf2, item),
                                     export_time(otf2->export, item->time),
                                     region_of(otf2, item->class->name, AS_SPAN)));
}

/* The format has no single event with a name, so it is a region that takes no time. */
static void instant(void *writer, struct track *track, const struct item *item)
{
    struct otf2 *otf2 = writer;
    OTF2_RegionRef region = region_of(otf2, item->class->name, AS_INSTANT);
    uint64_t time = export_time(otf2->export, item->time);

    check(otf2, OTF2_EvtWriter_Enter(writer_of(track), attributes_of(otf2, item), time, region));
    check(otf2, OTF2_EvtWriter_Leave(writer_of(track), NULL, time, region));
}

static void pause_track(void *writer, struct track *track, int64_t start, int64_t stop)
{
    struct otf2 *otf2 = writer;

    check(otf2, OTF2_EvtWriter_BufferFlush(writer_of(track), NULL, export_time(otf2->export, start),
                                           export_time(otf2->export, stop)));
}

static OTF2_MetricRef metric_of(struct otf2 *otf2, const struct sample *sample)
{
    uint64_t key = (uint64_t)sample->name->id << 8 | sample->type;
    uintptr_t known = (uintptr_t)table_get(&otf2->metrics, key);
    OTF2_MetricMemberRef member = otf2->metric_count;

    if (likely(known))
        return (OTF2_MetricRef)(known - 1);
    OTF2_StringRef name = string_of(otf2, sample->name),
                   unit = string(otf2, sample->is_bytes ? "B" : "#");
    check(otf2, OTF2_GlobalDefWriter_WriteMetricMember(
                    otf2->definitions, member, name, 0, OTF2_METRIC_TYPE_USER,
                    OTF2_METRIC_ABSOLUTE_NEXT, type_of(sample->type), OTF2_BASE_DECIMAL, 0, unit));
    check(otf2,
          OTF2_GlobalDefWriter_WriteMetricClass(otf2->definitions, member, 1, &member,
                                                OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
    must(table_put(&otf2->metrics, key, (void *)(uintptr_t)++otf2->metric_count));
    return member;
}

static void count(void *writer, struct group *group, struct track *track,
                  const struct sample *sample)
{
    struct otf2 *otf2 = writer;
    OTF2_Type type = type_of(sample->type);

    (void)group;
    if (!track && !otf2->heap_sizes.writer)
        open_location(otf2, &otf2->heap_sizes);
    check(otf2,
          OTF2_EvtWriter_Metric(track ? writer_of(track) : otf2->heap_sizes.writer, NULL,
                                export_time(otf2->export, sample->time), metric_of(otf2, sample), 1,
                                &type, &(OTF2_MetricValue){.unsigned_int = sample->value.u}));
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* Left to itself, the library keeps 128 MiB for each location. Refusing a second chunk makes it
 * write out the first. */
static void *give_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc((size_t)size));
}

static void take_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static void write_contents(struct otf2 *otf2)
{
    static const struct timeline_format format = {false,       true,        open_group, open_track,
                                                  begin,       end,         instant,    count,
                                                  pause_track, close_track, close_group};
    struct export *export = otf2->export;
    uint64_t first = otf2->last = export_time(export, export->origin);

    string(otf2, "");
    system_node(otf2, OTF2_UNDEFINED_SYSTEM_TREE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE, "machine");
    timeline_export(export, &otf2->items, &format, otf2);
    if (!otf2->groups) {
        struct group none = {.process = &(struct process){.info.host = ""},
                             .name = "no process",
                             .last = export->origin};

        open_group(otf2, &none);
        close_group(otf2, &none);
    }
    check(otf2, OTF2_GlobalDefWriter_WriteClockProperties(otf2->definitions, 1000000000, first,
                                                          otf2->last - first + 1,
                                                          OTF2_UNDEFINED_TIMESTAMP));
    check(otf2, OTF2_Archive_CloseEvtFiles(otf2->archive));
    check(otf2, OTF2_Archive_CloseDefFiles(otf2->archive));
}

static int write_archive(struct export *export, const char *folder, const char *name)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, take_chunk};
    struct otf2 *otf2 = must_alloc(1, sizeof *otf2);
    int result = 0;

    otf2->export = export;
    otf2->items.input = export->input;
    OTF2_Error_RegisterCallback(hear_error, otf2);
    OTF2_Archive *archive = otf2->archive =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK, DEFINITION_CHUNK,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    must(archive && (otf2->attributes = OTF2_AttributeList_New()));
    check(otf2, OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL));
    check(otf2, OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL));
    check(otf2, OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    check(otf2, OTF2_Archive_SetCreator(archive, PACKAGE_STRING));
    check(otf2, OTF2_Archive_OpenEvtFiles(archive));
    check(otf2, OTF2_Archive_OpenDefFiles(archive));
    if (!(otf2->definitions = OTF2_Archive_GetGlobalDefWriter(archive)))
        check(otf2, OTF2_ERROR_MEM_ALLOC_FAILED);
    if (!export_must_stop(export))
        write_contents(otf2);
    /* The library may crash in closing an archive whose writes have failed. */
    if (!export->out.error)
        check(otf2, OTF2_Archive_Close(archive));
    if (export_must_stop(export))
        result = report_failure(&export->input->report, EIO, "%s: cannot write: %s", export->path,
                                otf2->failure);
    OTF2_Error_RegisterCallback(NULL, NULL);
    OTF2_AttributeList_Delete(otf2->attributes);
    struct table *tables[] = {&otf2->texts, &otf2->metrics, &otf2->attribute_refs,
                              &otf2->system_nodes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i], NULL);
    items_free(&otf2->items);
    free(otf2);
    return result;
}

static bool is_ours(const char *name)
{
    const char *ending = name + strspn(name, "0123456789");

    return ending > name && (!strcmp(ending, ".evt") || !strcmp(ending, ".def"));
}

/* The anchor goes last, so that it never leads to half an archive. */
static int move_into_place(const char *folder, const char *stem, struct report *report)
{
    static const char *const endings[] = {"", ".def", ".otf2"};
    char from[2 * PATH_MAX], to[2 * PATH_MAX];
    int result = 0;

    for (size_t i = 0; !result && i < COUNT_OF(endings); i++) {
        snprintf(from, sizeof from, "%s/%s%s", folder, path_base(stem), endings[i]);
        snprintf(to, sizeof to, "%s%s", stem, endings[i]);
        result = folder_replace(from, to, report);
    }
    return result;
}

static int check_place(const char *stem, struct report *report)
{
    char anchor[2 * PATH_MAX], definitions[2 * PATH_MAX];

    snprintf(anchor, sizeof anchor, "%s.otf2", stem);
    snprintf(definitions, sizeof definitions, "%s.def", stem);
    if (!access(definitions, F_OK) && access(anchor, F_OK))
        return report_failure(report, EEXIST,
                              "%s: is in the way of the output's definitions; choose another name",
                              definitions);
    return folder_check(stem, is_ours, report);
}

/* run.otf2 gets run.def and run/ beside it. Any other name is a folder, with traces.otf2 in it. */
static int write_trace(struct export *export)
{
    struct report *report = &export->input->report;
    const char *path = export->path, *ending = path_ending(path);
    bool is_anchor = !strcmp(ending, ".otf2"), has_made_folder = !is_anchor && !mkdir(path, 0777);
    char stem[PATH_MAX], folder[PATH_MAX];

    snprintf(stem, sizeof stem, "%.*s%s", (int)(is_anchor ? (size_t)(ending - path) : strlen(path)),
             path, is_anchor ? "" : "/traces");
    int result = check_place(stem, report);
    if (!result && !(result = folder_start(folder, stem, report))) {
        if (!(result = write_archive(export, folder, path_base(stem))))
            result = move_into_place(folder, stem, report);
        folder_remove(folder);
    }
    if (result && has_made_folder)
        rmdir(path);
    return result;
}

#else

static int write_trace(struct export *export)
{
    return report_failure(
        &export->input->report, ENOTSUP,
        "this build cannot write OTF2; install libopen-trace-format2-dev and build again");
}

#endif

const struct exporter otf2_exporter = {
    "otf2", " .otf2", write_trace, .is_folder = true,
    .open_spans = "spans with no end are closed at their process's last event"};
