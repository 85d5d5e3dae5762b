/* The calls that make and free communicators, and those on windows and files. */
#include "config.h"

#include "format/io_events.h"
#include "preload/mpi/families.h"

void plain_begin(struct mpi_span *span)
{
    FIELDS(fields);

    span_begin(span, &fields, NULL);
}

/* Gives its communicator, or null. */
static struct object *add_object(struct mpi_span *span, struct fields *fields,
                                 enum object_kind kind, uintptr_t handle)
{
    span->object = object_find(span, kind, handle);
    fields_add_object(fields, span->object);
    return span->object ? span->object->comm : NULL;
}

void object_begin(struct mpi_span *span, enum object_kind kind, uintptr_t handle)
{
    FIELDS(fields);

    span_begin(span, &fields, add_object(span, &fields, kind, handle));
}

void comm_begin(struct mpi_span *span, MPI_Comm comm)
{
    object_begin(span, OBJECT_COMM, (uintptr_t)comm);
}

static void end_creation(struct mpi_span *span, int result, enum mpi_field field,
                         const struct object *made)
{
    FIELDS(fields);

    if (made)
        fields_add(&fields, field, made->id);
    span_end_with(span, NULL, result, &fields);
}

void comm_create_end(struct mpi_span *span, int result, const MPI_Comm *handle,
                     enum comm_origin origin, uint64_t salt)
{
    struct object *parent = origin == NO_COMMON_PARENT ? NULL : span->object;
    struct object *comm = result == MPI_SUCCESS ? comm_add(*handle, parent, origin, salt) : NULL;

    if (comm && span_is_recorded(span))
        comm_describe(comm);
    end_creation(span, result, MPI_FIELD_NEW_COMM, comm);
}

/* The object stays listed during the call, since the program's callbacks may use it. */
void free_begin(struct mpi_span *span, enum object_kind kind, uintptr_t handle)
{
    object_begin(span, kind, handle);
    object_hold(span->object);
}

void free_end(struct mpi_span *span, int result)
{
    if (result == MPI_SUCCESS && span->object)
        object_remove(span->object);
    object_release(span->object);
    span_end(span, result);
}

void window_create_begin(struct mpi_span *span, MPI_Comm comm, int64_t size)
{
    FIELDS(fields);

    add_object(span, &fields, OBJECT_COMM, (uintptr_t)comm);
    fields_add_known(&fields, MPI_FIELD_BYTES, size);
    span_begin(span, &fields, NULL);
}

void window_create_end(struct mpi_span *span, int result, const MPI_Win *window)
{
    end_creation(span, result, MPI_FIELD_WINDOW,
                 result ? NULL : object_add(OBJECT_WINDOW, (uintptr_t)*window, span->object));
}

static void add_target(struct mpi_span *span, struct fields *fields, MPI_Win window, int target)
{
    const struct object *comm = add_object(span, fields, OBJECT_WINDOW, (uintptr_t)window);

    fields_add_peer(fields, MPI_FIELD_PEER, world_rank(comm, target));
}

void access_begin(struct mpi_span *span, MPI_Win window, int target, int64_t bytes,
                  int64_t received)
{
    bool is_nobody = target == MPI_PROC_NULL;
    FIELDS(fields);

    add_target(span, &fields, window, target);
    fields_add_known(&fields, MPI_FIELD_BYTES, is_nobody ? MIN(bytes, 0) : bytes);
    fields_add_known(&fields, MPI_FIELD_RECEIVED, is_nobody ? MIN(received, 0) : received);
    span_begin(span, &fields, NULL);
}

void lock_begin(struct mpi_span *span, MPI_Win window, int target, bool is_exclusive)
{
    FIELDS(fields);

    add_target(span, &fields, window, target);
    fields_add(&fields, MPI_FIELD_EXCLUSIVE, is_exclusive);
    span_begin(span, &fields, NULL);
}

/* False if the group is not valid, or too long to list. */
static bool format_group(char *text, size_t room, MPI_Group group)
{
    int size, members[512];

    return group != MPI_GROUP_NULL && handle_is_plausible((uintptr_t)group, HANDLE_GROUP) &&
           mpi.Group_size(group, &size) == MPI_SUCCESS && size <= (int)COUNT_OF(members) &&
           group_translate(group, size, members) &&
           members_format(text, room, members, size) == size;
}

void epoch_begin(struct mpi_span *span, MPI_Win window, MPI_Group group)
{
    char text[2048];
    FIELDS(fields);

    add_object(span, &fields, OBJECT_WINDOW, (uintptr_t)window);
    if (span_is_recorded(span) && format_group(text, sizeof text, group))
        put_with_text(span->call, LITL_KIND_BEGIN, &fields, MPI_FIELD_MEMBERS, text,
                      span_site(span));
    else
        span_begin(span, &fields, NULL);
}

void window_test_end(struct mpi_span *span, int result, const int *flag, MPI_Win window)
{
    FIELDS(fields);

    if (result == MPI_SUCCESS && !*flag) {
        poll_end_fruitless(span);
        return;
    }
    add_object(span, &fields, OBJECT_WINDOW, (uintptr_t)window);
    span_end_with(span, NULL, result, &fields);
}

void path_begin(struct mpi_span *span, MPI_Comm comm, const char *path, int mode)
{
    FIELDS(fields);

    add_object(span, &fields, OBJECT_COMM, (uintptr_t)comm);
    if (span_operation(span) == MPI_OP_FILE_OPEN)
        fields_add(&fields, MPI_FIELD_FLAGS,
                   (mode & (MPI_MODE_RDONLY | MPI_MODE_RDWR) ? IO_FLAG_READ : 0) |
                       (mode & (MPI_MODE_WRONLY | MPI_MODE_RDWR) ? IO_FLAG_WRITE : 0) |
                       (mode & MPI_MODE_CREATE ? IO_FLAG_CREATE : 0) |
                       (mode & MPI_MODE_EXCL ? IO_FLAG_EXCLUSIVE : 0));
    if (span_is_recorded(span))
        put_with_text(span->call, LITL_KIND_BEGIN, &fields, MPI_FIELD_PATH, path, span_site(span));
    else
        span_begin(span, &fields, NULL);
}

void file_open_end(struct mpi_span *span, int result, const MPI_File *file)
{
    end_creation(span, result, MPI_FIELD_FILE,
                 result ? NULL : object_add(OBJECT_FILE, (uintptr_t)*file, span->object));
}

void file_begin(struct mpi_span *span, MPI_File file, int64_t offset, int64_t bytes)
{
    FIELDS(fields);

    add_object(span, &fields, OBJECT_FILE, (uintptr_t)file);
    fields_add_known(&fields, MPI_FIELD_OFFSET, offset);
    fields_add_known(&fields, MPI_FIELD_BYTES, bytes);
    span_begin(span, &fields, NULL);
}

void file_read_end(struct mpi_span *span, int result, const MPI_Status *status)
{
    FIELDS(fields);

    if (result == MPI_SUCCESS && status)
        fields_add_known(&fields, MPI_FIELD_BYTES, status_bytes(status));
    span_end_with(span, NULL, result, &fields);
}
