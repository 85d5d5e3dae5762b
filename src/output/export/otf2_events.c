/* A timeline as OTF2's locations and their events. */
#include "config.h"

#include "output/export/otf2_events.h"

#include "output/export/otf2_calls.h"
#include "output/export/timeline.h"

#ifdef HAVE_OTF2

static void open_group(void *writer, struct group *group)
{
    ((struct otf2 *)writer)->group = *group;
}

/* A track is a location: `own` is its writer, and `own_number` its reference. */
static void open_location(struct otf2 *otf2, struct track *track)
{
    track->own_number = export_number(otf2->export, ++otf2->location_count) - 1;
    if (!(track->own = OTF2_Archive_GetEvtWriter(otf2->archive->handle, track->own_number)))
        otf2_check(otf2, OTF2_ERROR_MEM_ALLOC_FAILED);
}

/* Readers complain of a location with no file of local definitions, even an empty one. */
static void close_location(struct otf2 *otf2, struct track *track, const char *name,
                           OTF2_LocationType type)
{
    struct otf2_location location = {track->own_number, name, .type = type};
    OTF2_Archive *handle = otf2->archive->handle;

    otf2_check(otf2, OTF2_EvtWriter_GetNumberOfEvents(track->own, &location.event_count));
    otf2_check(otf2, OTF2_Archive_CloseEvtWriter(handle, track->own));
    otf2_check(otf2, OTF2_Archive_CloseDefWriter(
                         handle, OTF2_Archive_GetDefWriter(handle, track->own_number)));
    otf2_has_memory(otf2, vec_push(&otf2->closed, location));
    track->own = NULL;
}

static void open_track(void *writer, struct track *track)
{
    open_location(writer, track);
    otf2_calls_open_location(writer, track->group->process, track->own_number);
    ((struct otf2 *)writer)->has_threads = true;
}

static void close_track(void *writer, struct track *track)
{
    close_location(writer, track, track->name, OTF2_LOCATION_TYPE_CPU_THREAD);
}

static void close_group(void *writer, struct group *group)
{
    struct otf2 *otf2 = writer;
    struct track idle;

    if (otf2->heap_sizes.own)
        close_location(otf2, &otf2->heap_sizes, "heap sizes", OTF2_LOCATION_TYPE_METRIC);
    /* Readers want a thread in every process. */
    if (!otf2->has_threads) {
        open_location(otf2, &idle);
        otf2_calls_open_location(otf2, group->process, idle.own_number);
        close_location(otf2, &idle, "no events", OTF2_LOCATION_TYPE_CPU_THREAD);
    }
    otf2->group.last = group->last;
}

/* The format has no single event with a name, so that is a region that takes no time. */
static void put_event(void *writer, struct track *track, const struct item *item, litl_kind_t kind)
{
    struct otf2 *otf2 = writer;
    OTF2_RegionRef region = otf2_region(otf2, item->class->name,
                                        kind == LITL_KIND_EVENT ? OTF2_AS_INSTANT : OTF2_AS_SPAN);
    OTF2_AttributeList *attributes = otf2_add_attributes(otf2, item);
    uint64_t time = export_time(otf2->export, item->time);

    if (kind != LITL_KIND_END)
        otf2_check(otf2, OTF2_EvtWriter_Enter(track->own, attributes, time, region));
    if (kind != LITL_KIND_BEGIN)
        otf2_check(otf2, OTF2_EvtWriter_Leave(track->own, kind == LITL_KIND_END ? attributes : NULL,
                                              time, region));
}

static void take_flows(void *archive, struct flows *flows)
{
    ((struct otf2_archive *)archive)->flows = flows;
}

static void pause_track(void *writer, struct track *track, int64_t start, int64_t stop)
{
    struct otf2 *otf2 = writer;

    otf2_check(otf2, OTF2_EvtWriter_BufferFlush(track->own, NULL, export_time(otf2->export, start),
                                                export_time(otf2->export, stop)));
}

static void put_sample(void *writer, struct group *group, struct track *track,
                       const struct sample *sample)
{
    struct otf2 *otf2 = writer;
    OTF2_Type type = otf2_type(sample->type);

    (void)group;
    if (!track && !otf2->heap_sizes.own)
        open_location(otf2, &otf2->heap_sizes);
    otf2_check(otf2, OTF2_EvtWriter_Metric(track ? track->own : otf2->heap_sizes.own, NULL,
                                           export_time(otf2->export, sample->time),
                                           otf2_metric(otf2, sample), 1, &type,
                                           &(OTF2_MetricValue){.unsigned_int = sample->value.u}));
}

static void free_writer(struct otf2 *otf2)
{
    if (!otf2)
        return;
    otf2_end_turn(otf2);
    otf2_calls_free(otf2->calls);
    if (otf2->attributes)
        OTF2_AttributeList_Delete(otf2->attributes);
    table_free(&otf2->texts, NULL);
    table_free(&otf2->metrics, NULL);
    free(otf2->closed.items);
    free(otf2->hex);
    free(otf2);
}

/* Null when out of memory. */
static struct otf2 *new_writer(struct otf2_archive *archive, struct export *export)
{
    struct otf2 *otf2 = malloc(sizeof *otf2);

    if (otf2)
        *otf2 = (struct otf2){export,
                              archive,
                              archive->flows,
                              OTF2_AttributeList_New(),
                              .calls = otf2_calls_new(),
                              .hex = malloc(OTF2_TEXT_MAX + 3)};
    if (out_check(&export->out, otf2 && otf2->attributes && otf2->calls && otf2->hex))
        return otf2;
    free_writer(otf2);
    return NULL;
}

static void write_part(void *shared, struct export *part, struct timeline *timeline)
{
    struct otf2_archive *archive = shared;
    struct otf2 *otf2 = archive->unfinished[part->part] = new_writer(archive, part);

    if (otf2) {
        timeline_write(timeline, otf2);
        otf2_end_turn(otf2);
    }
}

static void define_process(struct otf2 *otf2)
{
    struct otf2_globals *globals = otf2_globals(otf2);

    VEC_FOR_EACH (location, &otf2->closed)
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteLocation(
                             globals->writer, location.reference, otf2_string(otf2, location.name),
                             location.type, location.event_count, globals->groups - 1));
    otf2_calls_close_process(otf2);
    globals->last = MAX(globals->last, export_time(otf2->export, otf2->group.last));
}

static void finish_part(void *shared, struct export *part)
{
    struct otf2 **otf2 = &((struct otf2_archive *)shared)->unfinished[part->part];

    define_process(*otf2);
    free_writer(*otf2);
    *otf2 = NULL;
}

static void write_processes(struct otf2_archive *archive)
{
    static const struct timeline_format format = {.closes_spans = true,
                                                  .has_no_ids = true,
                                                  .has_thread_counters = true,
                                                  .has_exact_counters = true,
                                                  .has_own_records = true,
                                                  .take_flows = take_flows,
                                                  .put_call = otf2_calls_put,
                                                  .open_group = open_group,
                                                  .open_track = open_track,
                                                  .put_event = put_event,
                                                  .put_sample = put_sample,
                                                  .write_part = write_part,
                                                  .finish_part = finish_part,
                                                  .pause = pause_track,
                                                  .close_track = close_track,
                                                  .close_group = close_group};
    struct export *export = archive->whole;
    size_t count = export->input->processes.count;

    archive->unfinished = calloc(count + 1, sizeof(struct otf2 *));
    out_check(&export->out, archive->unfinished && !timeline_export(export, &format, archive));
    for (size_t i = 0; archive->unfinished && i < count; i++)
        free_writer(archive->unfinished[i]);
    free(archive->unfinished);
}

/* Readers want at least one. */
static void write_empty_process(struct otf2 *otf2)
{
    struct group none = {.process = &(struct process){.info.host = ""},
                         .name = "no process",
                         .last = otf2->export->origin};

    open_group(otf2, &none);
    close_group(otf2, &none);
    define_process(otf2);
}

void otf2_write_contents(struct otf2_archive *archive)
{
    struct export *export = archive->whole;
    struct otf2_globals *globals = &archive->globals;
    struct otf2 *otf2 = new_writer(archive, export); /* for what belongs to no process */
    uint64_t first = globals->last = export_time(export, export->origin);

    if (!otf2 || !otf2_has_memory(otf2, (globals->calls = calloc(1, sizeof *globals->calls)))) {
        free_writer(otf2);
        return;
    }
    otf2_define_basics(otf2);
    otf2_end_turn(otf2);
    write_processes(archive);
    if (!globals->groups && !export_must_stop(export))
        write_empty_process(otf2);
    otf2_calls_finish(otf2);
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteClockProperties(
                         globals->writer, 1000000000, first, globals->last - first + 1,
                         export->date ? (uint64_t) export->date : OTF2_UNDEFINED_TIMESTAMP));
    otf2_check(otf2, OTF2_Archive_CloseEvtFiles(archive->handle));
    otf2_check(otf2, OTF2_Archive_CloseDefFiles(archive->handle));
    free_writer(otf2);
}

#endif
