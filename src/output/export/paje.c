/* The Paje format: containers, states, events and variables, in seconds from the trace's start. */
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
    SET
};

/* What a label has been defined as. */
enum { AS_STATE, AS_EVENT, AS_VARIABLE };

static const struct {
    const char *name, *fields; /* each field is a letter of its type, and its name */
} records[] = {[DEFINE_CONTAINER] = {"PajeDefineContainerType", "sAlias sType sName"},
               [DEFINE_STATE] = {"PajeDefineStateType", "sAlias sType sName"},
               [DEFINE_EVENT] = {"PajeDefineEventType", "sAlias sType sName"},
               [DEFINE_VARIABLE] = {"PajeDefineVariableType", "sAlias sType sName cColor"},
               [DEFINE_VALUE] = {"PajeDefineEntityValue", "sAlias sType sName cColor"},
               [CREATE] = {"PajeCreateContainer", "tTime sAlias sType sContainer sName"},
               [DESTROY] = {"PajeDestroyContainer", "tTime sType sName"},
               [PUSH] = {"PajePushState", "tTime sType sContainer sValue"},
               [POP] = {"PajePopState", "tTime sType sContainer"},
               [NEW_EVENT] = {"PajeNewEvent", "tTime sType sContainer sValue"},
               [SET] = {"PajeSetVariable", "tTime sType sContainer dValue"}};

struct paje {
    struct export *export;
    struct out *out;
    int64_t now;
};

static void put_header(struct out *out)
{
    for (size_t i = 0; i < COUNT_OF(records); i++) {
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
    char *to = mempcpy(out_room(paje->out, 3 + PUT_MAX), (char[]){' ', '_', letter}, 3);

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

static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    struct paje *paje = writer;
    enum record record = kind == LITL_KIND_EVENT ? NEW_EVENT : kind == LITL_KIND_BEGIN ? PUSH : POP;
    struct label *name = item->class->name;

    paje->export->omitted[OMITTED_FIELDS] += item->class->field_count || item->class->has_data;
    if (record != POP)
        define(paje, name, record == PUSH ? AS_STATE : AS_EVENT);
    start_record(paje, record, item->time);
    out_bytes(paje->out, record == NEW_EVENT ? " _E" : " _S", 3);
    put_alias(paje, 'c', track->number);
    if (record != POP)
        put_alias(paje, record == PUSH ? 's' : 'e', name->id);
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
                                                  .put_sample = put_sample,
                                                  .close_track = close_track,
                                                  .close_group = close_group};
    struct paje paje = {export, &export->out, export->origin};

    put_header(&export->out);
    if (export->date)
        out_format(&export->out, "# Time 0 is %s\n", export_date_text(export).text);
    timeline_export(export, &format, &paje);
    return 0;
}

const struct exporter paje_exporter = {
    "paje", " .paje", write_trace, .viewer_limit = 1 << 30,
    .open_spans = "spans with no end are closed at their process's last event"};
