/* Perfetto's protobuf trace, as track events on a sequence for each process, with names interned.
 */
#include "config.h"

#include "output/export/proto.h"
#include "output/export/timeline.h"

enum { TRACE_PACKET = 1 };
enum {
    PACKET_CLOCKS = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { CLOCKS_READING = 1, READING_CLOCK = 1, READING_TIME = 2 };
enum { WALL_CLOCK = 1, TRACE_CLOCK = 6 };
enum { STATE_IS_CLEARED = 1, NEEDS_STATE = 2 };
enum { INTERNED_EVENT_NAME = 2, INTERNED_FIELD_NAME = 3, INTERNED_ID = 1, INTERNED_TEXT = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum {
    DESCRIBED_PID = 1,
    DESCRIBED_TID = 2,
    DESCRIBED_THREAD_NAME = 5,
    DESCRIBED_PROCESS_NAME = 6
};
enum { COUNTER_UNIT = 3, UNIT_IS_BYTES = 3 };
enum {
    EVENT_FIELD = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_COUNT = 30,
    EVENT_REAL_COUNT = 44,
    EVENT_FLOW = 47,
    EVENT_LAST_OF_FLOW = 48
};
enum event_type { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3, COUNTER = 4 };
enum { FIELD_NAME_ID = 1, FIELD_UINT = 3, FIELD_INT = 4, FIELD_DOUBLE = 5, FIELD_STRING = 6 };

/* A label's ref, besides those of the two INTERNED tables. */
enum { REF_COUNTER = 0 };

#define PACKET_BOUND (12 * PROTO_FIELD_BOUND)
#define FIRST_COUNTER_UUID ((uint64_t)1 << 34)

struct perfetto {
    struct export *export;
    uint32_t counter_count;
};

/* Null when out of memory, which takes a large `extra`. */
ALWAYS_INLINE uint8_t *open_packet(struct perfetto *perfetto, size_t extra)
{
    uint8_t *room = export_room(perfetto->export, PACKET_BOUND + extra);

    return likely(room) ? proto_open(room, TRACE_PACKET) : NULL;
}

ALWAYS_INLINE void close_packet(struct perfetto *perfetto, uint8_t *packet, uint8_t *end)
{
    export_commit(perfetto->export, proto_close(packet, proto_number(end, PACKET_SEQUENCE,
                                                                     perfetto->export->part + 1)));
}

static uint8_t *put_text(struct perfetto *perfetto, uint8_t *to, unsigned field, const char *text)
{
    to = proto_open(to, field);
    return proto_close(to, export_put_utf8(perfetto->export->omitted, to, text, strlen(text)));
}

static void intern(struct perfetto *perfetto, struct label *label, unsigned table)
{
    uint8_t *packet = label->refs[table] ? NULL : open_packet(perfetto, 3 * label->size);

    if (!packet)
        return;
    label->refs[table] = 1;
    uint8_t *data = proto_open(packet, PACKET_INTERNED), *entry = proto_open(data, table);
    uint8_t *end =
        put_text(perfetto, proto_number(entry, INTERNED_ID, label->id), INTERNED_TEXT, label->text);
    close_packet(
        perfetto, packet,
        proto_number(proto_close(data, proto_close(entry, end)), PACKET_FLAGS, NEEDS_STATE));
}

static void open_group(void *writer, struct group *group)
{
    struct perfetto *perfetto = writer;
    uint8_t *packet = open_packet(perfetto, 3 * strlen(group->name)),
            *track = proto_open(packet, PACKET_TRACK);
    uint8_t *process = proto_open(proto_number(track, TRACK_UUID, group->number), TRACK_PROCESS);
    uint8_t *end = put_text(perfetto, proto_number(process, DESCRIBED_PID, group->id),
                            DESCRIBED_PROCESS_NAME, group->name);

    close_packet(perfetto, packet, proto_close(track, proto_close(process, end)));
}

static void open_track(void *writer, struct track *own)
{
    struct perfetto *perfetto = writer;
    uint8_t *packet = open_packet(perfetto, 3 * strlen(own->name)),
            *track = proto_open(packet, PACKET_TRACK);
    uint8_t *to = proto_number(track, TRACK_UUID, own->number);

    if (own->main) {
        to = put_text(perfetto, proto_number(to, TRACK_PARENT, own->main->number), TRACK_NAME,
                      own->name);
    } else {
        uint8_t *thread = proto_open(to, TRACK_THREAD);

        to = proto_number(proto_number(thread, DESCRIBED_PID, own->group->id), DESCRIBED_TID,
                          own->id);
        to = proto_close(thread, put_text(perfetto, to, DESCRIBED_THREAD_NAME, own->name));
    }
    close_packet(perfetto, packet, proto_close(track, to));
}

static void define_class(struct perfetto *perfetto, struct item_class *class)
{
    class->is_defined = true;
    intern(perfetto, class->name, INTERNED_EVENT_NAME);
    for (uint32_t i = 0; i < class->field_count; i++)
        intern(perfetto, class->fields[i].name, INTERNED_FIELD_NAME);
    if (class->has_data)
        intern(perfetto, class->data_name, INTERNED_FIELD_NAME);
}

/* Addresses are text, since trace_processor may cut its own kind to 32 bits. */
ALWAYS_INLINE uint8_t *put_value(struct perfetto *perfetto, uint8_t *to, litl_field_type_t type,
                                 litl_value_t value)
{
    if (type == LITL_FIELD_INT)
        return proto_number(to, FIELD_INT, value.u);
    if (type == LITL_FIELD_UINT)
        return proto_number(to, FIELD_UINT, value.u);
    if (type == LITL_FIELD_DOUBLE)
        return proto_double(to, FIELD_DOUBLE, value.d);
    if (type == LITL_FIELD_STRING)
        return put_text(perfetto, to, FIELD_STRING, value.s);
    to = proto_open(to, FIELD_STRING);
    return proto_close(to, (uint8_t *)put_hex(mempcpy(to, "0x", 2), value.u));
}

static uint8_t *put_data(uint8_t *to, const struct item *item)
{
    uint8_t *field = proto_open(to, EVENT_FIELD);
    uint8_t *text =
        proto_open(proto_number(field, FIELD_NAME_ID, item->class->data_name->id), FIELD_STRING);

    return proto_close(field, proto_close(text, (uint8_t *)put_hex_bytes((char *)text, item->data,
                                                                         item->data_size)));
}

ALWAYS_INLINE void put_typed(struct perfetto *perfetto, const struct track *track,
                             const struct item *item, enum event_type type,
                             const struct call_details *details)
{
    struct item_class *class = item->class;

    if (unlikely(!class->is_defined))
        define_class(perfetto, class);
    uint8_t *packet =
        open_packet(perfetto, 3 * PROTO_FIELD_BOUND * class->field_count + 2 * item->data_size +
                                  (unlikely(class->has_text) ? 3 * item_text_size(item) : 0));
    if (!packet)
        return;
    uint8_t *event = proto_open(
        proto_number(packet, PACKET_TIME, export_time(perfetto->export, item->time)), PACKET_EVENT);
    uint8_t *to = proto_number(proto_number(event, EVENT_TYPE, type), EVENT_TRACK, track->number);

    if (type != SLICE_END)
        to = proto_number(to, EVENT_NAME_ID, class->name->id);
    for (uint32_t i = 0; i < class->field_count; i++) {
        uint8_t *field = proto_open(to, EVENT_FIELD);

        to = proto_number(field, FIELD_NAME_ID, class->fields[i].name->id);
        to = proto_close(field, put_value(perfetto, to, class->fields[i].type, item->values[i]));
    }
    if (class->has_data)
        to = put_data(to, item);
    if (details && details->arrow)
        to = proto_fixed(to, details->ends_arrow ? EVENT_LAST_OF_FLOW : EVENT_FLOW, details->arrow);
    close_packet(perfetto, packet, proto_close(event, to));
}

/* A copy for each type, in which that is a constant. */
static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    if (kind == LITL_KIND_BEGIN)
        put_typed(writer, track, item, SLICE_BEGIN, NULL);
    else if (kind == LITL_KIND_END)
        put_typed(writer, track, item, SLICE_END, NULL);
    else
        put_typed(writer, track, item, INSTANT, NULL);
}

static void put_call(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                     const struct call_details *details)
{
    put_typed(writer, track, item,
              kind == LITL_KIND_BEGIN ? SLICE_BEGIN
              : kind == LITL_KIND_END ? SLICE_END
                                      : INSTANT,
              details);
}

static uint64_t counter_uuid(struct perfetto *perfetto, const struct group *group,
                             const struct sample *sample)
{
    uint32_t *refs = sample->name->refs;

    if (refs[REF_COUNTER])
        return FIRST_COUNTER_UUID + export_number(perfetto->export, refs[REF_COUNTER]);
    uint64_t number =
        export_number(perfetto->export, refs[REF_COUNTER] = ++perfetto->counter_count);
    uint8_t *packet = open_packet(perfetto, 3 * sample->name->size);
    if (!packet)
        return 0;
    uint8_t *track = proto_open(packet, PACKET_TRACK);
    uint8_t *to = proto_number(proto_number(track, TRACK_UUID, FIRST_COUNTER_UUID + number),
                               TRACK_PARENT, group->number);
    uint8_t *counter =
        proto_open(put_text(perfetto, to, TRACK_NAME, sample->name->text), TRACK_COUNTER);
    to = proto_close(counter, sample->is_bytes ? proto_number(counter, COUNTER_UNIT, UNIT_IS_BYTES)
                                               : counter);
    close_packet(perfetto, packet, proto_close(track, to));
    return FIRST_COUNTER_UUID + number;
}

static void put_sample(void *writer, struct group *group, struct track *track,
                       const struct sample *sample)
{
    struct perfetto *perfetto = writer;
    uint64_t uuid = counter_uuid(perfetto, group, sample);

    (void)track;
    uint8_t *packet = open_packet(perfetto, 0);
    uint8_t *event =
        proto_open(proto_number(packet, PACKET_TIME, export_time(perfetto->export, sample->time)),
                   PACKET_EVENT);
    uint8_t *to = proto_number(proto_number(event, EVENT_TYPE, COUNTER), EVENT_TRACK, uuid);
    bool is_whole =
        sample->type == LITL_FIELD_INT || (sample->type == LITL_FIELD_UINT && sample->value.i >= 0);
    to = is_whole ? proto_number(to, EVENT_COUNT, sample->value.u)
                  : proto_double(to, EVENT_REAL_COUNT,
                                 sample->type == LITL_FIELD_DOUBLE ? sample->value.d
                                                                   : (double)sample->value.u);
    close_packet(perfetto, packet, proto_close(event, to));
}

static uint8_t *put_reading(uint8_t *to, unsigned clock, uint64_t time)
{
    uint8_t *reading = proto_open(to, CLOCKS_READING);

    return proto_close(
        reading, proto_number(proto_number(reading, READING_CLOCK, clock), READING_TIME, time));
}

static void put_date(struct perfetto *perfetto)
{
    const struct export *export = perfetto->export;
    uint8_t *packet = open_packet(perfetto, 0), *clocks = proto_open(packet, PACKET_CLOCKS);
    uint8_t *to = put_reading(clocks, TRACE_CLOCK, export_time(export, export->origin));

    close_packet(perfetto, packet,
                 proto_close(clocks, put_reading(to, WALL_CLOCK, (uint64_t) export->date)));
}

static void start_sequence(struct perfetto *perfetto)
{
    uint8_t *packet = open_packet(perfetto, 0);

    close_packet(perfetto, packet, proto_number(packet, PACKET_FLAGS, STATE_IS_CLEARED));
}

/* The first goes on with the sequence of the file's start. */
static void write_part(void *shared, struct export *part, struct timeline *timeline)
{
    struct perfetto perfetto = {.export = part};

    (void)shared;
    if (part->part)
        start_sequence(&perfetto);
    timeline_write(timeline, &perfetto);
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
    struct perfetto perfetto = {.export = export};

    start_sequence(&perfetto);
    if (export->date)
        put_date(&perfetto);
    return timeline_export(export, &format, NULL);
}

const struct exporter perfetto_exporter = {"perfetto", " .pftrace .perfetto-trace .perfetto",
                                           write_trace, .viewer_limit = 500 << 20,
                                           .open_spans = "spans with no end stay open"};
