/* The Paje format: containers, states, events, variables and links, in seconds from the trace's
 * start. */
#include "config.h"

#include <inttypes.h>

#include "output/export/block_writer.h"
#include "output/export/paje_lines.h"
#include "output/export/timeline.h"

/* What a label has been defined as. */
enum { AS_STATE, AS_EVENT, AS_VARIABLE };

static const struct {
    const char *name, *fields; /* each field is a letter of its type, and its name */
} records[] = {
    [DEFINE_CONTAINER] = {"PajeDefineContainerType", "sAlias sType sName"},
    [DEFINE_STATE] = {"PajeDefineStateType", "sAlias sType sName"},
    [DEFINE_EVENT] = {"PajeDefineEventType", "sAlias sType sName"},
    [DEFINE_VARIABLE] = {"PajeDefineVariableType", "sAlias sType sName cColor"},
    [DEFINE_VALUE] = {"PajeDefineEntityValue", "sAlias sType sName cColor"},
    [CREATE] = {"PajeCreateContainer", "tTime sAlias sType sContainer sName"},
    [DESTROY] = {"PajeDestroyContainer", "tTime sType sName"},
    [PUSH] = {"PajePushState", "tTime sType sContainer sValue"},
    [POP] = {"PajePopState", "tTime sType sContainer"},
    [NEW_EVENT] = {"PajeNewEvent", "tTime sType sContainer sValue"},
    [SET] = {"PajeSetVariable", "tTime sType sContainer dValue"},
    [PUSH_CALL] = {"PajePushState", "tTime sType sContainer sValue sFields"},
    [POP_CALL] = {"PajePopState", "tTime sType sContainer sResults"},
    [NEW_CALL] = {"PajeNewEvent", "tTime sType sContainer sValue sFields"},
    [DEFINE_LINK] = {"PajeDefineLinkType",
                     "sAlias sType sStartContainerType sEndContainerType sName"},
    [START_LINK] = {"PajeStartLink", "tTime sType sContainer sValue sStartContainer sKey"},
    [END_LINK] = {"PajeEndLink", "tTime sType sContainer sValue sEndContainer sKey"}};

struct paje {
    struct export *export;
    struct timeline *timeline;
    struct block_writer *blocks;
    struct out out; /* the records of the next block */
    int64_t now;
};

static void put_header(struct out *out, bool has_calls)
{
    for (size_t i = 0; i < (has_calls ? COUNT_OF(records) : PUSH_CALL); i++) {
        out_format(out, "%%EventDef %s %zu\n", records[i].name, i);
        for (const char *at = records[i].fields; *at; at += strspn(at, " ")) {
            int size = (int)strcspn(at + 1, " ");

            out_format(out, "%% %.*s %s\n", size, at + 1,
                       *at == 's'   ? "string"
                       : *at == 't' ? "date"
                       : *at == 'c' ? "color"
                                    : "double");
            at += 1 + size;
        }
        out_text(out, "%EndEventDef\n");
    }
    out_format(out,
               "%d _P 0 \"litl process\"\n%d _T _P \"litl thread\"\n%d _S _T \"litl span\"\n%d _E "
               "_T \"litl event\"\n",
               DEFINE_CONTAINER, DEFINE_CONTAINER, DEFINE_STATE, DEFINE_EVENT);
    if (has_calls)
        out_format(out, "%d _L 0 _T _T \"litl message\"\n", DEFINE_LINK);
}

static void put_text(struct paje *paje, const char *text, uint32_t number)
{
    paje_put_text(&paje->out, paje->export->omitted, text, number);
}

/* Comes before each line that has a time. */
ALWAYS_INLINE uint64_t advance(struct paje *paje, int64_t time)
{
    if (unlikely((size_t)(paje->out.at - paje->out.start) >= BLOCK_RECORD_BYTES))
        block_writer_put(paje->blocks, &paje->out);
    paje->now = MAX(paje->now, time);
    return export_elapsed(paje->export, time);
}

static void start_record(struct paje *paje, enum paje_record record, int64_t time)
{
    paje_start_line(&paje->out, record, advance(paje, time));
}

static void open_group(void *writer, struct group *group)
{
    struct paje *paje = writer;

    start_record(paje, CREATE, paje->export->origin);
    out_format(&paje->out, " _c%" PRIu64 " _P 0", group->number);
    put_text(paje, group->name, 0);
    out_format(&paje->out, " [%" PRIu32 "]\"\n", group->id);
}

static void open_track(void *writer, struct track *track)
{
    struct paje *paje = writer;

    start_record(paje, CREATE, paje->export->origin);
    out_format(&paje->out, " _c%" PRIu64 " _T _c%" PRIu64, track->number, track->group->number);
    put_text(paje, track->name, 0);
    out_format(&paje->out, " [%" PRIu32 "]\"\n", track->id);
}

static void define(struct paje *paje, struct label *label, unsigned role)
{
    static const char *const openings[] = {" _s%" PRIu32 " _S", " _e%" PRIu32 " _E",
                                           " _v%" PRIu32 " _P"};
    uint64_t hash = hash_bytes(1, label->text, label->size);

    label->refs[role] = 1;
    out_uint(&paje->out, role == AS_VARIABLE ? DEFINE_VARIABLE : DEFINE_VALUE);
    out_format(&paje->out, openings[role], label->id);
    put_text(paje, label->text, label->id);
    out_format(&paje->out, "\" \"0.%u 0.%u 0.%u\"\n", 2 + (unsigned)(hash & 7),
               2 + (unsigned)(hash >> 3 & 7), 2 + (unsigned)(hash >> 6 & 7));
}

/* `shift` leads from the plain records to those with fields. */
ALWAYS_INLINE void note_event(struct paje *paje, const struct track *track, const struct item *item,
                              litl_kind_t kind, unsigned shift)
{
    enum paje_record record = kind == LITL_KIND_EVENT   ? NEW_EVENT
                              : kind == LITL_KIND_BEGIN ? PUSH
                                                        : POP;
    unsigned role = record == PUSH ? AS_STATE : AS_EVENT;
    struct label *name = item->class->name;

    if (record != POP && unlikely(!name->refs[role]))
        define(paje, name, role);
    paje_note_line(&paje->out, record + shift, advance(paje, item->time), track->number, name->id,
                   0);
}

static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    struct paje *paje = writer;

    paje->export->omitted[OMITTED_FIELDS] += item->class->field_count || item->class->has_data;
    note_event(paje, track, item, kind, 0);
}

static void put_call(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                     const struct call_details *details)
{
    struct paje *paje = writer;

    if (details->arrow) {
        paje_note_line(&paje->out, details->ends_arrow ? END_LINK : START_LINK,
                       advance(paje, item->time), track->number, 0, 0);
        out_bytes(&paje->out, &details->arrow, sizeof details->arrow);
    }
    note_event(paje, track, item, kind, item->class->field_count ? PUSH_CALL - PUSH : 0);
    if (item->class->field_count)
        paje_note_fields(&paje->out, item);
}

static void put_sample(void *writer, struct group *group, struct track *track,
                       const struct sample *sample)
{
    struct paje *paje = writer;

    (void)track;
    if (unlikely(!sample->name->refs[AS_VARIABLE]))
        define(paje, sample->name, AS_VARIABLE);
    paje_note_line(&paje->out, SET, advance(paje, sample->time), group->number, sample->name->id,
                   sample->type);
    out_bytes(&paje->out, &sample->value, sizeof sample->value);
}

static void close_track(void *writer, struct track *track)
{
    struct paje *paje = writer;

    start_record(paje, DESTROY, paje->now);
    out_format(&paje->out, " _T _c%" PRIu64 "\n", track->number);
}

static void close_group(void *writer, struct group *group)
{
    struct paje *paje = writer;

    start_record(paje, DESTROY, paje->now);
    out_format(&paje->out, " _P _c%" PRIu64 "\n", group->number);
}

static void note_records(void *context, struct block_writer *blocks)
{
    struct paje *paje = context;

    paje->blocks = blocks;
    timeline_write(paje->timeline, paje);
    block_writer_put(blocks, &paje->out);
}

static void write_all(void *shared, struct export *export, struct timeline *timeline)
{
    struct paje paje = {export, timeline, .now = export->origin};

    (void)shared;
    if (out_check(&export->out, out_init(&paje.out, -1)))
        block_writer_run(export, &(struct block_format){note_records, paje_put_lines, &paje});
    out_free(&paje.out);
}

static int write_trace(struct export *export)
{
    static const struct timeline_format format = {.needs_one_order = true,
                                                  .closes_spans = true,
                                                  .open_group = open_group,
                                                  .open_track = open_track,
                                                  .put_event = put_event,
                                                  .put_call = put_call,
                                                  .put_sample = put_sample,
                                                  .write_part = write_all,
                                                  .close_track = close_track,
                                                  .close_group = close_group};
    bool has_calls = false;

    VEC_FOR_EACH (process, &export->input->processes)
        has_calls |= process_has_tracer(process, TRACER_NONE);
    put_header(&export->out, has_calls);
    if (export->date)
        out_format(&export->out, "# Time 0 is %s\n", export_date_text(export).text);
    return timeline_export(export, &format, NULL);
}

const struct exporter paje_exporter = {
    "paje", " .paje", write_trace, .viewer_limit = 1 << 30,
    .open_spans = "spans with no end are closed at their process's last event"};
