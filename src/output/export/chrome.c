/* Chrome's trace event JSON. Its readers have only doubles, so times count from the trace's start,
 * and numbers that a double would round are strings. */
#include "config.h"

#include <math.h>

#include "output/export/timeline.h"
#include "read/event_text.h"

#define EXACT_MAX ((uint64_t)1 << 53)

struct chrome {
    struct export *export;
    struct out *out;
    struct items items;
    bool has_events;
};

static void put_string(struct chrome *chrome, const char *text)
{
    chrome->export->omitted[OMITTED_LETTERS] += !describe_json(chrome->out, text, strlen(text));
}

static void open_event(struct chrome *chrome, const char *phase, uint32_t pid, uint32_t tid,
                       const char *name)
{
    struct out *out = chrome->out;

    out_text(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    chrome->has_events = true;
    out_text(out, phase);
    out_text(out, "\",\"pid\":");
    out_uint(out, pid);
    out_text(out, ",\"tid\":");
    out_uint(out, tid);
    out_text(out, ",\"name\":");
    put_string(chrome, name);
}

static void put_time(struct chrome *chrome, int64_t time)
{
    out_text(chrome->out, ",\"ts\":");
    out_decimal(chrome->out, export_elapsed(chrome->export, time), 1000);
}

static void put_name(struct chrome *chrome, const char *kind, uint32_t pid, uint32_t tid,
                     const char *name)
{
    open_event(chrome, "M", pid, tid, kind);
    out_text(chrome->out, ",\"args\":{\"name\":");
    put_string(chrome, name);
    out_text(chrome->out, "}}");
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

static void put_value(struct chrome *chrome, litl_field_type_t type, litl_value_t value)
{
    bool is_quoted = is_subnormal(type, value) ||
                     (type <= LITL_FIELD_UINT &&
                      (type == LITL_FIELD_INT && value.i < 0 ? 0 - value.u : value.u) > EXACT_MAX);

    if (type == LITL_FIELD_STRING) {
        put_string(chrome, value.s);
        return;
    }
    out_text(chrome->out, is_quoted ? "\"" : "");
    describe_json_value(chrome->out, type, value);
    out_text(chrome->out, is_quoted ? "\"" : "");
}

static void put_event(struct chrome *chrome, const struct track *track, const struct item *item,
                      const char *phase)
{
    const struct item_class *class = item->class;
    struct out *out = chrome->out;
    const char *separator = ",\"args\":{";

    open_event(chrome, phase, track->group->id, track->id, class->name->text);
    put_time(chrome, item->time);
    if (*phase == 'i')
        out_text(out, ",\"s\":\"t\"");
    if (track->main) {
        out_text(out, ",\"cat\":\"lane\",\"id2\":{\"local\":\"");
        out_hex(out, track->number);
        out_text(out, "\"}");
    }
    for (uint32_t i = 0; i < class->field_count; i++, separator = ",") {
        out_text(out, separator);
        put_string(chrome, class->fields[i].name->text);
        out_char(out, ':');
        put_value(chrome, class->fields[i].type, item->values[i]);
    }
    if (class->has_data) {
        out_text(out, separator);
        put_string(chrome, class->data_name->text);
        out_text(out, ":\"");
        describe_hex_bytes(out, item->data, item->data_size);
        out_char(out, '"');
    }
    out_text(out, class->field_count || class->has_data ? "}}" : "}");
}

static void begin(void *writer, struct track *track, const struct item *item)
{
    put_event(writer, track, item, track->main ? "b" : "B");
}

static void end(void *writer, struct track *track, const struct item *item)
{
    put_event(writer, track, item, track->main ? "e" : "E");
}

static void instant(void *writer, struct track *track, const struct item *item)
{
    put_event(writer, track, item, "i");
}

static void count(void *writer, struct group *group, struct track *track,
                  const struct sample *sample)
{
    struct chrome *chrome = writer;

    if (!isfinite(sample_as_double(chrome->export, sample))) {
        chrome->export->omitted[OMITTED_VALUES]++;
        return;
    }
    open_event(chrome, "C", group->id, track ? track->id : group->id, sample->name->text);
    put_time(chrome, sample->time);
    out_text(chrome->out, ",\"args\":{\"value\":");
    describe_json_value(chrome->out, sample->type,
                        is_subnormal(sample->type, sample->value) ? (litl_value_t){.d = 0}
                                                                  : sample->value);
    out_text(chrome->out, "}}");
}

static int write_trace(struct export *export)
{
    static const struct timeline_format format = {.merges_fields = true,
                                                  .max_depth = TRACE_PROCESSOR_DEPTH,
                                                  .open_group = open_group,
                                                  .open_track = open_track,
                                                  .begin = begin,
                                                  .end = end,
                                                  .instant = instant,
                                                  .count = count};
    struct chrome chrome = {export, &export->out, .items = {.input = export->input}};

    out_text(&export->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    timeline_export(export, &chrome.items, &format, &chrome);
    out_text(&export->out, "\n],\"otherData\":{\"start_ns\":\"");
    out_int(&export->out, export->origin);
    if (export->date)
        out_format(&export->out, "\",\"start_date\":\"%s", export_date_text(export).text);
    out_text(&export->out, "\"}}\n");
    items_free(&chrome.items);
    return 0;
}

const struct exporter chrome_exporter = {"chrome", " .json", write_trace, .viewer_limit = 256 << 20,
                                         .open_spans = "spans with no end stay open"};
