/* The Paje format: containers, states, events, variables and links, in seconds from the trace's
 * start. */
#include "config.h"

#include <inttypes.h>

#include "output/export/timeline.h"
#include "read/event_text.h"

#define TEXT_MAX 1000

enum record {
    DEFINE_CONTAINER,
    DEFINE_STATE,
    DEFINE_EVENT,
    DEFINE_VARIABLE,
    DEFINE_VALUE,
    CREATE,
    DESTROY,
    PUSH,
    POP,
    NEW_EVENT,
    SET,
    /* Only a trace with the calls of modules has the rest. */
    PUSH_CALL,
    POP_CALL,
    NEW_CALL,
    DEFINE_LINK,
    START_LINK,
    END_LINK
};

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
    struct out *out;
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

/* A quoted text has no escapes, and must not be empty. Readers also look names up, so one that had
 * to change gets a number, which keeps it apart from any other. Writes all but the closing quote.
 */
static void put_text(struct paje *paje, const char *text, uint32_t number)
{
    size_t size = export_cut_text(paje->export, text, TEXT_MAX);
    uint64_t *omitted = paje->export->omitted, before = omitted[OMITTED_LETTERS];

    out_text(paje->out, " \"");
    uint8_t *start = export_room(paje->export, 3 * size),
            *end = export_put_utf8(paje->export, start, text, size);
    bool is_changed = omitted[OMITTED_LETTERS] != before || !size;
    for (uint8_t *at = start; at < end; at++)
        if (*at == '"' || *at < ' ' || *at == 0x7f) {
            *at = *at == '"' ? '\'' : ' ';
            is_changed = true;
        }
    export_commit(paje->export, end);
    omitted[OMITTED_LETTERS] = before + is_changed;
    if (number &&
        (is_changed || text[size] || *text == '_' || !strncmp(text, "litl ", 5) ||
         !strcmp(text, "0")) &&
        strcmp(text, "litl flush") != 0 && strcmp(text, "litl lost events") != 0)
        out_format(paje->out, " (%" PRIu32 ")", number);
}

static void start_record(struct paje *paje, enum record record, int64_t time)
{
    if (record >= 10)
        out_char(paje->out, '1');
    out_bytes(paje->out, (char[]){(char)('0' + record % 10), ' '}, 2);
    out_decimal(paje->out, export_elapsed(paje->export, time), 1000000000);
    paje->now = MAX(paje->now, time);
}

ALWAYS_INLINE void put_alias(struct paje *paje, char letter, uint64_t number)
{
    const char start[] = {' ', '_', letter};
    char *to = mempcpy(out_room(paje->out, 3 + PUT_MAX), start, 3);

    paje->out->at = put_uint(to, number);
}

static void open_group(void *writer, struct group *group)
{
    struct paje *paje = writer;

    start_record(paje, CREATE, paje->export->origin);
    out_format(paje->out, " _c%" PRIu64 " _P 0", group->number);
    put_text(paje, group->name, 0);
    out_format(paje->out, " [%" PRIu32 "]\"\n", group->id);
}

static void open_track(void *writer, struct track *track)
{
    struct paje *paje = writer;

    start_record(paje, CREATE, paje->export->origin);
    out_format(paje->out, " _c%" PRIu64 " _T _c%" PRIu64, track->number, track->group->number);
    put_text(paje, track->name, 0);
    out_format(paje->out, " [%" PRIu32 "]\"\n", track->id);
}

static void define(struct paje *paje, struct label *label, unsigned role)
{
    static const char *const openings[] = {" _s%" PRIu32 " _S", " _e%" PRIu32 " _E",
                                           " _v%" PRIu32 " _P"};
    uint64_t hash = hash_bytes(1, label->text, label->size);

    if (label->refs[role])
        return;
    label->refs[role] = 1;
    out_uint(paje->out, role == AS_VARIABLE ? DEFINE_VARIABLE : DEFINE_VALUE);
    out_format(paje->out, openings[role], label->id);
    put_text(paje, label->text, label->id);
    out_format(paje->out, "\" \"0.%u 0.%u 0.%u\"\n", 2 + (unsigned)(hash & 7),
               2 + (unsigned)(hash >> 3 & 7), 2 + (unsigned)(hash >> 6 & 7));
}

/* All but the end of the line. `shift` leads from the plain records to those with fields. */
ALWAYS_INLINE void start_event(struct paje *paje, const struct track *track,
                               const struct item *item, litl_kind_t kind, unsigned shift)
{
    enum record record = kind == LITL_KIND_EVENT ? NEW_EVENT : kind == LITL_KIND_BEGIN ? PUSH : POP;
    struct label *name = item->class->name;

    if (record != POP)
        define(paje, name, record == PUSH ? AS_STATE : AS_EVENT);
    start_record(paje, record + shift, item->time);
    out_bytes(paje->out, record == NEW_EVENT ? " _E" : " _S", 3);
    put_alias(paje, 'c', track->number);
    if (record != POP)
        put_alias(paje, record == PUSH ? 's' : 'e', name->id);
}

static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    struct paje *paje = writer;

    paje->export->omitted[OMITTED_FIELDS] += item->class->field_count || item->class->has_data;
    start_event(paje, track, item, kind, 0);
    out_char(paje->out, '\n');
}

/* As one text, since a record has a fixed set of fields: "peer=1 tag=7". */
static void put_fields(struct paje *paje, const struct item *item)
{
    char text[2 * TEXT_MAX], *to = text;

    for (uint32_t i = 0; i < item->class->field_count && to <= text + TEXT_MAX; i++) {
        const struct item_field *field = &item->class->fields[i];
        size_t room = (size_t)(text + sizeof text - to);

        if (i)
            *to++ = ' ';
        to = mempcpy(mempcpy(to, field->name->text, MIN(field->name->size, 100)), "=", 1);
        if (field->type == LITL_FIELD_STRING)
            to = mempcpy(to, item->values[i].s, strnlen(item->values[i].s, room - 103));
        else if (field->type == LITL_FIELD_DOUBLE)
            to += snprintf(to, 32, "%.17g", item->values[i].d);
        else if (field->type == LITL_FIELD_POINTER)
            to = put_hex(mempcpy(to, "0x", 2), item->values[i].u);
        else if (field->type == LITL_FIELD_INT && item->values[i].i < 0)
            to = put_uint(mempcpy(to, "-", 1), 0 - item->values[i].u);
        else
            to = put_uint(to, item->values[i].u);
    }
    *to = '\0';
    put_text(paje, text, 0);
    out_char(paje->out, '"');
}

static void put_call(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                     const struct call_details *details)
{
    struct paje *paje = writer;

    if (details->arrow) {
        start_record(paje, details->ends_arrow ? END_LINK : START_LINK, item->time);
        out_text(paje->out, " _L 0 message");
        put_alias(paje, 'c', track->number);
        put_alias(paje, 'm', details->arrow);
        out_char(paje->out, '\n');
    }
    start_event(paje, track, item, kind, item->class->field_count ? PUSH_CALL - PUSH : 0);
    if (item->class->field_count)
        put_fields(paje, item);
    out_char(paje->out, '\n');
}

static void put_sample(void *writer, struct group *group, struct track *track,
                       const struct sample *sample)
{
    struct paje *paje = writer;

    (void)track;
    define(paje, sample->name, AS_VARIABLE);
    start_record(paje, SET, sample->time);
    put_alias(paje, 'v', sample->name->id);
    put_alias(paje, 'c', group->number);
    out_char(paje->out, ' ');
    describe_value(paje->out, sample->type, sample->value);
    out_char(paje->out, '\n');
}

static void close_track(void *writer, struct track *track)
{
    struct paje *paje = writer;

    start_record(paje, DESTROY, paje->now);
    out_format(paje->out, " _T _c%" PRIu64 "\n", track->number);
}

static void close_group(void *writer, struct group *group)
{
    struct paje *paje = writer;

    start_record(paje, DESTROY, paje->now);
    out_format(paje->out, " _P _c%" PRIu64 "\n", group->number);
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
                                                  .close_track = close_track,
                                                  .close_group = close_group};
    struct paje paje = {export, &export->out, export->origin};
    bool has_calls = false;

    VEC_FOR_EACH (process, &export->input->processes)
        has_calls |= process_has_tracer(process, TRACER_NONE);
    put_header(&export->out, has_calls);
    if (export->date)
        out_format(&export->out, "# Time 0 is %s\n", export_date_text(export).text);
    return timeline_export(export, &format, &paje);
}

const struct exporter paje_exporter = {
    "paje", " .paje", write_trace, .viewer_limit = 1 << 30,
    .open_spans = "spans with no end are closed at their process's last event"};
