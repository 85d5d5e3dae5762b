/* A timeline as OTF2's locations and their events. */
#include "config.h"

#include "output/export/otf2_events.h"

#include "output/export/otf2_calls.h"
#include "output/export/timeline.h"

#ifdef HAVE_OTF2

static void open_group(void *writer, struct group *group)
{
    struct otf2 *otf2 = writer;
    OTF2_StringRef name = otf2_string(otf2, group->name);

    otf2_check(otf2, OTF2_GlobalDefWriter_WriteLocationGroup(
                         otf2->definitions, otf2->groups++, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                         otf2_place_process(otf2, group->process), OTF2_UNDEFINED_LOCATION_GROUP));
    otf2->has_threads = false;
}

/* A track is a location: `own` is its writer, and `own_number` its reference. */
static void open_location(struct otf2 *otf2, struct track *track)
{
    track->own_number = otf2->location_count++;
    if (!(track->own = OTF2_Archive_GetEvtWriter(otf2->archive, track->own_number)))
        otf2_check(otf2, OTF2_ERROR_MEM_ALLOC_FAILED);
}

/* Readers complain of a location with no file of local definitions, even an empty one. */
static void close_location(struct otf2 *otf2, struct track *track, const char *name,
                           OTF2_LocationType type)
{
    uint64_t count = 0;

    otf2_check(otf2, OTF2_EvtWriter_GetNumberOfEvents(track->own, &count));
    otf2_check(otf2, OTF2_Archive_CloseEvtWriter(otf2->archive, track->own));
    otf2_check(otf2,
               OTF2_Archive_CloseDefWriter(
                   otf2->archive, OTF2_Archive_GetDefWriter(otf2->archive, track->own_number)));
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteLocation(otf2->definitions, track->own_number,
                                                        otf2_string(otf2, name), type, count,
                                                        otf2->groups - 1));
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
    otf2_calls_close_process(otf2);
    otf2->last = MAX(otf2->last, export_time(otf2->export, group->last));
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

static void take_flows(void *writer, struct flows *flows)
{
    ((struct otf2 *)writer)->flows = flows;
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

void otf2_write_contents(struct otf2 *otf2)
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
                                                  .pause = pause_track,
                                                  .close_track = close_track,
                                                  .close_group = close_group};
    struct export *export = otf2->export;
    uint64_t first = otf2->last = export_time(export, export->origin);

    if (!otf2_calls_start(otf2))
        return;
    otf2_define_basics(otf2);
    out_check(&export->out, !timeline_export(export, &format, otf2));
    otf2->flows = NULL;
    if (!otf2->groups) {
        struct group none = {.process = &(struct process){.info.host = ""},
                             .name = "no process",
                             .last = export->origin};

        open_group(otf2, &none);
        close_group(otf2, &none);
    }
    otf2_calls_finish(otf2);
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteClockProperties(
                         otf2->definitions, 1000000000, first, otf2->last - first + 1,
                         export->date ? (uint64_t) export->date : OTF2_UNDEFINED_TIMESTAMP));
    otf2_check(otf2, OTF2_Archive_CloseEvtFiles(otf2->archive));
    otf2_check(otf2, OTF2_Archive_CloseDefFiles(otf2->archive));
}

#endif
