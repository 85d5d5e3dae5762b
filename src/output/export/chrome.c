/* Chrome's trace event JSON. Its readers have only doubles, so times count from the trace's start,
 * and numbers that a double would round are strings. */
#include "config.h"

#include <math.h>

#include "output/export/timeline.h"
#include "output/json/json.h"

#define EXACT_MAX ((uint64_t)1 << 53)

struct chrome {
    struct export *export;
    struct json json;
};

ALWAYS_INLINE void open_event(struct json *json, const char *phase, uint32_t pid, uint32_t tid,
                              const char *name)
{
    json_new_line(json);
    json_open(json, NULL, '{');
    json_word(json, "ph", phase);
    json_uint(json, "pid", pid);
    json_uint(json, "tid", tid);
    json_string(json, "name", name);
}

static void put_time(struct chrome *chrome, int64_t time)
{
    json_key(&chrome->json, "ts");
    out_decimal(chrome->json.out, export_elapsed(chrome->export, time), 1000);
}

static void put_name(struct chrome *chrome, const char *kind, uint32_t pid, uint32_t tid,
                     const char *name)
{
    struct json *json = &chrome->json;

    open_event(json, "M", pid, tid, kind);
    json_open(json, "args", '{');
    json_string(json, "name", name);
    json_close(json, '}');
    json_close(json, '}');
}

static void open_group(void *writer, struct group *group)
{
    put_name(writer, "process_name", group->id, group->id, group->name);
}

static void open_track(void *writer, struct track *track)
{
    if (!track->main)
        put_name(writer, "thread_name", track->group->id, track->id, track->name);
}

/* trace_processor drops a whole event that has such a number. */
static bool is_subnormal(litl_field_type_t type, litl_value_t value)
{
    return type == LITL_FIELD_DOUBLE && fpclassify(value.d) == FP_SUBNORMAL;
}

static void put_value(struct json *json, litl_field_type_t type, litl_value_t value)
{
    if (is_subnormal(type, value) ||
        (type <= LITL_FIELD_UINT &&
         (type == LITL_FIELD_INT && value.i < 0 ? 0 - value.u : value.u) > EXACT_MAX))
        json_quoted_number(json, NULL, type, value);
    else
        json_field(json, NULL, type, value);
}

static void put_arguments(struct json *json, const struct item *item)
{
    const struct item_class *class = item->class;

    json_open(json, "args", '{');
    for (uint32_t i = 0; i < class->field_count; i++) {
        json_user_key(json, class->fields[i].name->text);
        put_value(json, class->fields[i].type, item->values[i]);
    }
    if (class->has_data) {
        json_user_key(json, class->data_name->text);
        json_hex_bytes(json, NULL, item->data, item->data_size);
    }
    json_close(json, '}');
}

/* Spans on a further track are of the asynchronous kind. */
static const char *phase_of(const struct track *track, litl_kind_t kind)
{
    if (kind == LITL_KIND_EVENT)
        return "i";
    return kind == LITL_KIND_BEGIN ? track->main ? "b" : "B" : track->main ? "e" : "E";
}

static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    struct chrome *chrome = writer;
    struct json *json = &chrome->json;

    open_event(json, phase_of(track, kind), track->group->id, track->id, item->class->name->text);
    put_time(chrome, item->time);
    if (kind == LITL_KIND_EVENT)
        json_word(json, "s", "t");
    if (track->main) {
        json_word(json, "cat", "track");
        json_open(json, "id2", '{');
        json_address(json, "local", track->number);
        json_close(json, '}');
    }
    if (item->class->field_count || item->class->has_data)
        put_arguments(json, item);
    json_close(json, '}');
}

/* An end of a flow binds to the span that is open at it, or to the instant just before it. */
static void put_call(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                     const struct call_details *details)
{
    struct json *json = &((struct chrome *)writer)->json;

    if (kind != LITL_KIND_END)
        put_event(writer, track, item, kind);
    if (details->arrow) {
        open_event(json, details->ends_arrow ? "f" : "s", track->group->id, track->id, "message");
        put_time(writer, item->time);
        json_word(json, "cat", "mpi");
        json_uint(json, "id", details->arrow);
        if (details->ends_arrow)
            json_word(json, "bp", "e");
        json_close(json, '}');
    }
    if (kind == LITL_KIND_END)
        put_event(writer, track, item, kind);
}

static void put_sample(void *writer, struct group *group, struct track *track,
                       const struct sample *sample)
{
    struct chrome *chrome = writer;
    struct json *json = &chrome->json;

    open_event(json, "C", group->id, track ? track->id : group->id, sample->name->text);
    put_time(chrome, sample->time);
    json_open(json, "args", '{');
    json_field(json, "value", sample->type,
               is_subnormal(sample->type, sample->value) ? (litl_value_t){.d = 0} : sample->value);
    json_close(json, '}');
    json_close(json, '}');
}

/* Every part starts with its process's name. */
static void write_part(void *shared, struct export *part, struct timeline *timeline)
{
    struct chrome chrome = {part, {&part->out, .needs_comma = part->part > 0}};

    (void)shared;
    timeline_write(timeline, &chrome);
    part->omitted[OMITTED_LETTERS] += chrome.json.repaired;
}

static int write_trace(struct export *export)
{
    static const struct timeline_format format = {.merges_fields = true,
                                                  .max_depth = TRACE_PROCESSOR_DEPTH,
                                                  .open_group = open_group,
                                                  .open_track = open_track,
                                                  .put_event = put_event,
                                                  .put_call = put_call,
                                                  .put_sample = put_sample,
                                                  .write_part = write_part};
    struct json *json = &(struct json){.out = &export->out};

    json_open(json, NULL, '{');
    json_word(json, "displayTimeUnit", "ns");
    json_open(json, "traceEvents", '[');
    int result = timeline_export(export, &format, NULL);
    out_char(json->out, '\n');
    json_close(json, ']');
    json_open(json, "otherData", '{');
    json_quoted_number(json, "start_ns", LITL_FIELD_INT, (litl_value_t){.i = export->origin});
    if (export->date)
        json_word(json, "start_date", export_date_text(export).text);
    json_close(json, '}');
    json_close(json, '}');
    out_char(json->out, '\n');
    return result;
}

const struct exporter chrome_exporter = {"chrome", " .json", write_trace, .viewer_limit = 256 << 20,
                                         .open_spans = "spans with no end stay open"};
