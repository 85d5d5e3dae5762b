/* OTF2's metric events, stamped with the counter, from one thread. The trace is a folder. */
#include <otf2/otf2.h>

#include "counter.h"
#include "values.h"

static OTF2_Archive *archive;
static OTF2_EvtWriter *writer;

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)data, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* Left alone, OTF2 keeps 128 MiB before it writes. Granting it one chunk makes that its buffer. */
static void *grant_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                         uint64_t size)
{
    (void)data, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void free_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    (void)data, (void)type, (void)location, (void) final;
    free(*chunk);
    *chunk = NULL;
}

static void tracer_open(const char *path, uint32_t bytes)
{
    static const OTF2_FlushCallbacks flush = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {grant_chunk, free_chunk};

    archive = OTF2_Archive_Open(path, "trace", OTF2_FILEMODE_WRITE, bytes, bytes,
                                OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive || OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL) ||
        OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL) ||
        OTF2_Archive_SetSerialCollectiveCallbacks(archive) || OTF2_Archive_OpenEvtFiles(archive) ||
        !(writer = OTF2_Archive_GetEvtWriter(archive, 0)))
        die("cannot start OTF2");
}

INLINE void tracer_probe(struct pair pair)
{
    static const OTF2_Type types[] = {OTF2_TYPE_UINT64, OTF2_TYPE_UINT64};
    const OTF2_MetricValue values[] = {{.unsigned_int = pair.number},
                                       {.unsigned_int = pair.pointer}};

    OTF2_EvtWriter_Metric(writer, NULL, counter(), 0, 2, types, values);
}

static void tracer_pause(bool paused)
{
    (void)paused;
    die("OTF2 has no pause");
}

static void tracer_close(void)
{
    if (OTF2_Archive_CloseEvtWriter(archive, writer) || OTF2_Archive_CloseEvtFiles(archive) ||
        OTF2_Archive_Close(archive))
        die("cannot finish OTF2's trace");
}

static OTF2_CallbackCode on_metric(OTF2_LocationRef location, OTF2_TimeStamp time,
                                   uint64_t position, void *check, OTF2_AttributeList *attributes,
                                   OTF2_MetricRef metric, uint8_t count, const OTF2_Type *types,
                                   const OTF2_MetricValue *values)
{
    (void)position, (void)attributes, (void)metric, (void)count, (void)types;
    check_event(check, location, time,
                (struct pair){values[0].unsigned_int, values[1].unsigned_int});
    return OTF2_CALLBACK_SUCCESS;
}

static void tracer_read(const char *path, struct check *check)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReader *events;
    char anchor[4096];
    uint64_t count;

    snprintf(anchor, sizeof anchor, "%s/trace.otf2", path);
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader) ||
        OTF2_Reader_SelectLocation(reader, 0) || OTF2_Reader_OpenEvtFiles(reader) ||
        !(events = OTF2_Reader_GetEvtReader(reader, 0)) ||
        OTF2_EvtReaderCallbacks_SetMetricCallback(callbacks, on_metric) ||
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, check) ||
        OTF2_Reader_ReadAllLocalEvents(reader, events, &count))
        die("cannot read OTF2's trace");
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
}

#include "measure.h"
