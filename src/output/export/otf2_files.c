/* Calls on files as OTF2's I/O records. */
#include "config.h"

#include "output/export/otf2_mpi.h"

#include "format/io_events.h"

#ifdef HAVE_OTF2

enum interface { POSIX_IO, STANDARD_IO, MPI_IO };

/* Viewers know these by the names that OTF2 lists. */
static OTF2_IoParadigmRef paradigm_of(struct otf2 *otf2, enum interface interface)
{
    static const char *const names[][2] = {
        {"POSIX", "POSIX I/O"}, {"ISOC", "ISO C I/O"}, {"MPI-IO", "MPI-IO"}};
    struct otf2_call_globals *calls = otf2_call_globals(otf2);

    if (!calls->io_paradigms[interface]) {
        OTF2_StringRef id = otf2_string(otf2, names[interface][0]);

        otf2_check(otf2,
                   OTF2_GlobalDefWriter_WriteIoParadigm(
                       otf2_globals(otf2)->writer, calls->io_paradigm_count, id,
                       otf2_string(otf2, names[interface][1]),
                       interface == MPI_IO ? OTF2_IO_PARADIGM_CLASS_PARALLEL
                                           : OTF2_IO_PARADIGM_CLASS_SERIAL,
                       interface == POSIX_IO ? OTF2_IO_PARADIGM_FLAG_OS : 0, 0, NULL, NULL, NULL));
        calls->io_paradigms[interface] = ++calls->io_paradigm_count;
    }
    return calls->io_paradigms[interface] - 1;
}

/* The trace does not say which file systems the nodes share, so a path is one file on all. */
static OTF2_IoFileRef file_of(struct otf2 *otf2, OTF2_StringRef path)
{
    struct otf2_call_globals *calls = otf2_call_globals(otf2);
    uintptr_t known = (uintptr_t)table_get(&calls->files, path);

    if (!path)
        return OTF2_UNDEFINED_IO_FILE;
    if (!known) {
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteIoRegularFile(otf2_globals(otf2)->writer,
                                                                 calls->file_count, path, 0));
        known = export_remember(otf2->export, &calls->files, path, ++calls->file_count);
    }
    return (OTF2_IoFileRef)(known - 1);
}

/* `path` is the empty string if it is not known. */
static OTF2_IoHandleRef add_handle(struct otf2 *otf2, enum interface interface, OTF2_StringRef path,
                                   OTF2_CommRef comm, bool is_inherited)
{
    struct otf2_groups *all = &otf2_call_globals(otf2)->groups;
    struct otf2_handle_definition handle = {path, file_of(otf2, path), paradigm_of(otf2, interface),
                                            comm, is_inherited};

    otf2_has_memory(otf2, vec_push(&all->handles, handle));
    return (OTF2_IoHandleRef)(all->handles.count - 1);
}

static void put_creation(const struct otf2_step *step, OTF2_IoHandleRef handle, int64_t flags)
{
    int64_t access = flags & (IO_FLAG_READ | IO_FLAG_WRITE);

    OTF2_RECORD(step, IoCreateHandle, handle,
                access == IO_FLAG_READ    ? OTF2_IO_ACCESS_MODE_READ_ONLY
                : access == IO_FLAG_WRITE ? OTF2_IO_ACCESS_MODE_WRITE_ONLY
                                          : OTF2_IO_ACCESS_MODE_READ_WRITE,
                (flags & IO_FLAG_CREATE ? OTF2_IO_CREATION_FLAG_CREATE : 0) |
                    (flags & IO_FLAG_TRUNCATE ? OTF2_IO_CREATION_FLAG_TRUNCATE : 0) |
                    (flags & IO_FLAG_EXCLUSIVE ? OTF2_IO_CREATION_FLAG_EXCLUSIVE : 0),
                (flags & IO_FLAG_APPEND ? OTF2_IO_STATUS_FLAG_APPEND : 0) |
                    (flags & IO_FLAG_SYNC ? OTF2_IO_STATUS_FLAG_SYNC : 0) |
                    (flags & IO_FLAG_DIRECT ? OTF2_IO_STATUS_FLAG_AVOID_CACHING : 0));
}

/* The ranks that opened a file share its handle. */
static OTF2_IoHandleRef mpi_handle(const struct otf2_step *step, OTF2_StringRef path,
                                   bool is_opened)
{
    struct otf2 *otf2 = step->otf2;
    const struct otf2_comm *comm = otf2_comm_of(step);
    uint64_t key =
        key_with(key_with(0, otf2->calls->rank->job), step->call->values[MPI_FIELD_FILE].u);
    struct table *files = &otf2_call_globals(otf2)->mpi_files;
    uintptr_t known = (uintptr_t)table_get(files, key);

    if (!known)
        known = export_remember(otf2->export, files, key,
                                1 + add_handle(otf2, MPI_IO, path,
                                               comm ? comm->reference : OTF2_UNDEFINED_COMM,
                                               !is_opened));
    return (OTF2_IoHandleRef)(known - 1);
}

/* The call's `own` is the operation's id plus 1, if its end completes it. */
static void begin_mpi_transfer(const struct otf2_step *step, unsigned operation)
{
    struct traced_call *call = step->call;
    bool is_read = operation == MPI_OP_FILE_READ || operation == MPI_OP_FILE_READ_ALL;
    bool is_collective = operation == MPI_OP_FILE_READ_ALL || operation == MPI_OP_FILE_WRITE_ALL;

    /* Of a split collective's two calls, one has the bytes. */
    if (strstr(call->definition->name, is_read ? "_begin" : "_end"))
        return;
    OTF2_IoHandleRef handle = mpi_handle(step, 0, false);
    struct otf2_request *request = otf2_start_request(step, handle);
    uint64_t id = request ? request->id : (uintptr_t)step->otf2->calls->ids++;
    OTF2_RECORD(step, IoOperationBegin, handle,
                operation == MPI_OP_FILE_SYNC ? OTF2_IO_OPERATION_MODE_FLUSH
                : is_read                     ? OTF2_IO_OPERATION_MODE_READ
                                              : OTF2_IO_OPERATION_MODE_WRITE,
                (request ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING : 0) |
                    (is_collective ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : 0),
                (uint64_t)call_number(call, MPI_FIELD_BYTES, -1), id);
    call->own[0] = (uintptr_t)id + 1;
    if (request)
        request->sent = otf2_size(step, MPI_FIELD_BYTES);
}

void otf2_put_mpi_file_call(const struct otf2_step *step)
{
    struct otf2 *otf2 = step->otf2;
    struct traced_call *call = step->call;
    unsigned operation = call->definition->operation;
    bool has_failed = call_has(call, MPI_FIELD_ERROR), has_file = call_has(call, MPI_FIELD_FILE);

    if (step->event->kind != LITL_KIND_END) {
        if (operation < MPI_OP_FILE_READ)
            call->own[0] = otf2_string(otf2, call_text(call, MPI_FIELD_PATH));
        else if (has_file && call->has_begin)
            begin_mpi_transfer(step, operation);
    } else if (operation >= MPI_OP_FILE_READ) {
        if (call->own[0] && call_has(call, MPI_FIELD_REQUEST) && !has_failed)
            OTF2_RECORD(step, IoOperationIssued, mpi_handle(step, 0, false), call->own[0] - 1);
        else if (call->own[0])
            OTF2_RECORD(step, IoOperationComplete, mpi_handle(step, 0, false),
                        has_failed ? 0 : otf2_size(step, MPI_FIELD_BYTES), call->own[0] - 1);
    } else if (has_failed) {
        return;
    } else if (operation == MPI_OP_FILE_OPEN && has_file) {
        put_creation(step, mpi_handle(step, (OTF2_StringRef)call->own[0], true),
                     call_number(call, MPI_FIELD_FLAGS, 0));
    } else if (operation == MPI_OP_FILE_CLOSE && has_file) {
        OTF2_RECORD(step, IoDestroyHandle, mpi_handle(step, 0, false));
    } else if (operation == MPI_OP_FILE_DELETE && call->own[0]) {
        OTF2_RECORD(step, IoDeleteFile, paradigm_of(otf2, MPI_IO),
                    file_of(otf2, (OTF2_StringRef)call->own[0]));
    }
}

static const char *field_name(unsigned field)
{
    return io_field_name(field);
}

struct call_decoder otf2_io_decoder(void)
{
    return (struct call_decoder){field_name, IO_FIELD_LIMIT,
                                 .text_fields = 1u << IO_FIELD_NAME | 1u << IO_FIELD_PATH |
                                                1u << IO_FIELD_TO_PATH};
}

struct otf2_role otf2_io_role(const struct definition *definition)
{
    unsigned operation = definition->operation & ~(unsigned)IO_OP_STREAM;

    return (struct otf2_role){OTF2_PARADIGM_NONE,
                              operation <= IO_OP_CLOSE || operation == IO_OP_SEEK
                                  ? OTF2_REGION_ROLE_FILE_IO_METADATA
                                  : OTF2_REGION_ROLE_FILE_IO};
}

struct descriptor {
    OTF2_StringRef path;
    uintptr_t handles[2]; /* plus 1, by interface */
};

/* The handle plus 1, or 0 if the call has no descriptor. */
static uintptr_t handle_of(const struct otf2_step *step, enum io_field fd, enum io_field path_field,
                           bool is_new)
{
    struct otf2 *otf2 = step->otf2;
    const char *text = call_text(step->call, path_field);
    enum interface interface =
        step->call->definition->operation & IO_OP_STREAM ? STANDARD_IO : POSIX_IO;
    struct descriptor *descriptor = *text && call_has(step->call, fd)
                                        ? otf2_entry(otf2, &otf2->calls->descriptors,
                                                     step->call->values[fd].u, sizeof *descriptor)
                                        : NULL;

    if (!descriptor)
        return 0;
    OTF2_StringRef path = otf2_string(otf2, text);
    if (descriptor->path != path)
        *descriptor = (struct descriptor){.path = path};
    if (is_new || !descriptor->handles[interface])
        descriptor->handles[interface] =
            1 + add_handle(otf2, interface, path, OTF2_UNDEFINED_COMM, !is_new);
    return descriptor->handles[interface];
}

static void put_open(const struct otf2_step *step)
{
    uintptr_t handle = handle_of(step, IO_FIELD_FD, IO_FIELD_PATH, true);

    if (handle)
        put_creation(step, (OTF2_IoHandleRef)handle - 1,
                     call_number(step->call, IO_FIELD_FLAGS, 0));
}

/* A call's `own` are its handles plus 1: the second is where a copy goes. The open calls of a
 * process differ in their track or depth, so those serve as an operation's id. */
static void put_transfer(const struct otf2_step *step, unsigned operation)
{
    const struct traced_call *call = step->call;
    uint64_t depth = (uint64_t)(call - step->thread->calls[TRACER_IO].items);

    for (unsigned side = 0; side < 2; side++) {
        uint64_t id = (step->track->own_number + 1) << 40 | depth << 1 | side;
        OTF2_IoHandleRef handle = (OTF2_IoHandleRef)call->own[side] - 1;

        if (call->own[side] && step->event->kind == LITL_KIND_END)
            OTF2_RECORD(step, IoOperationComplete, handle,
                        (uint64_t)call_number(call, IO_FIELD_BYTES, 0), id);
        else if (call->own[side])
            OTF2_RECORD(step, IoOperationBegin, handle,
                        operation == IO_OP_SYNC            ? OTF2_IO_OPERATION_MODE_FLUSH
                        : operation == IO_OP_WRITE || side ? OTF2_IO_OPERATION_MODE_WRITE
                                                           : OTF2_IO_OPERATION_MODE_READ,
                        OTF2_IO_OPERATION_FLAG_NONE,
                        (uint64_t)call_number(call, IO_FIELD_REQUESTED, -1), id);
    }
}

bool otf2_io_put(const struct otf2_step *step)
{
    struct traced_call *call = step->call;
    unsigned operation = call->definition->operation & ~(unsigned)IO_OP_STREAM;
    bool is_done = step->event->kind == LITL_KIND_END && !call_has(call, IO_FIELD_ERROR);

    if (step->event->kind == LITL_KIND_BEGIN && operation != IO_OP_OPEN) {
        call->own[0] = handle_of(step, IO_FIELD_FD, IO_FIELD_PATH, false);
        call->own[1] = handle_of(step, IO_FIELD_TO_FD, IO_FIELD_TO_PATH, false);
        /* Another thread may have the number before the close ends. */
        if (operation == IO_OP_CLOSE)
            free(table_remove(&step->otf2->calls->descriptors,
                              (uint64_t)call_number(call, IO_FIELD_FD, -1)));
    }
    if ((operation >= IO_OP_READ && operation <= IO_OP_COPY) || operation == IO_OP_SYNC)
        put_transfer(step, operation);
    else if (operation == IO_OP_OPEN && is_done)
        put_open(step);
    else if (operation == IO_OP_CLOSE && step->event->kind == LITL_KIND_END && call->own[0])
        OTF2_RECORD(step, IoDestroyHandle, (OTF2_IoHandleRef)call->own[0] - 1);
    else if (operation == IO_OP_SEEK && is_done && call->own[0] && call_has(call, IO_FIELD_OFFSET))
        OTF2_RECORD(step, IoSeek, (OTF2_IoHandleRef)call->own[0] - 1,
                    call->values[IO_FIELD_OFFSET].i, OTF2_IO_SEEK_FROM_START,
                    call->values[IO_FIELD_OFFSET].u);
    return false;
}

#endif
