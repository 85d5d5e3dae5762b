/* Keeps the table of objects, and gives each an id on which its members agree with no message. */
#include "config.h"

#include "preload/mpi/objects.h"

#include "base/table.h"
#include "preload/mpi/attached.h"

struct object *objects[OBJECT_KINDS][512];

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ hash >> 31 ^ word) * 0xbf58476d1ce4e5b9u + 0x9e3779b97f4a7c15u;
    return (hash ^ hash >> 29) * 0x94d049bb133111ebu;
}

static uint64_t hash_ranks(const int *ranks, int count)
{
    uint64_t hash = 1;

    for (int i = 0; i < count; i++)
        hash = mix(hash, (uint64_t)ranks[i]);
    return hash;
}

/* A sum, since the two sides of an intercommunicator see its groups the other way round. */
static uint64_t hash_members(const struct object *comm)
{
    return hash_ranks(comm->members, comm->size) +
           hash_ranks(comm->members + comm->size, comm->remote_size);
}

static int64_t id_from(uint64_t hash)
{
    return (int64_t)MAX(hash >> 16, MPI_WORLD_ID + 1);
}

struct object *object_hold(struct object *object)
{
    tables_lock();
    if (object)
        object->users++;
    tables_unlock();
    return object;
}

void object_release(struct object *object)
{
    while (object) {
        struct object *comm = object->comm == object ? NULL : object->comm;

        tables_lock();
        bool is_used = --object->users;
        tables_unlock();
        if (is_used)
            return;
        tables_free(object);
        object = comm;
    }
}

/* With the lock. The link that leads to the handle's object, or the null one after the last. */
static struct object **link_to(enum object_kind kind, uintptr_t handle)
{
    struct object **link = object_bucket(kind, handle);

    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void object_remove(struct object *object)
{
    tables_lock();
    struct object **link = link_to(object->kind, object->handle);
    bool is_listed = *link == object; /* another thread may have been given the handle since */
    if (is_listed)
        *link = object->next;
    tables_unlock();
    if (is_listed)
        object_release(object);
}

/* An object with the same handle was freed unseen, or is being freed by another thread. But if
 * `yields`, it is the same one, which another thread has just listed. */
static struct object *insert(struct object *object, bool yields)
{
    tables_lock();
    struct object **link = link_to(object->kind, object->handle), *old = *link;
    if (!old || !yields) {
        object->next = old ? old->next : NULL;
        *link = object;
    }
    tables_unlock();
    object_release(old && yields ? object : old);
    return old && yields ? old : object;
}

static struct object *new_comm(MPI_Comm handle, int rank, int size, int remote_size)
{
    struct object *comm =
        tables_allocate(sizeof *comm + ((size_t)size + (size_t)remote_size) * sizeof(int));

    if (comm)
        *comm = (struct object){(uintptr_t)handle,
                                .comm = comm,
                                .users = 1,
                                .rank = rank,
                                .size = size,
                                .remote_size = remote_size,
                                .peer_count = remote_size ? remote_size : size,
                                .peers = comm->members + (remote_size ? size : 0)};
    return comm;
}

static bool read_group(__typeof__(PMPI_Comm_group) *get, MPI_Comm comm, int size, int *members)
{
    MPI_Group group;

    if (get(comm, &group) != MPI_SUCCESS)
        return false;
    bool is_read = group_translate(group, size, members);
    mpi.Group_free(&group);
    return is_read;
}

static struct object *read_comm(MPI_Comm handle)
{
    int rank, size, remote_size = 0, is_inter;

    if (mpi.Comm_test_inter(handle, &is_inter) != MPI_SUCCESS)
        return NULL;
    mpi.Comm_rank(handle, &rank);
    mpi.Comm_size(handle, &size);
    if (is_inter)
        mpi.Comm_remote_size(handle, &remote_size);
    struct object *comm = new_comm(handle, rank, size, remote_size);
    if (comm && read_group(mpi.Comm_group, handle, size, comm->members) &&
        (!is_inter || read_group(mpi.Comm_remote_group, handle, remote_size, comm->members + size)))
        return comm;
    tables_free(comm);
    return NULL;
}

/* MPI_Comm_idup's may not be asked anything yet. */
static struct object *copy_comm(MPI_Comm handle, const struct object *parent)
{
    struct object *comm = new_comm(handle, parent->rank, parent->size, parent->remote_size);

    if (comm)
        memcpy(comm->members, parent->members,
               ((size_t)comm->size + (size_t)comm->remote_size) * sizeof(int));
    return comm;
}

/* How often this process has come with that key before. */
static uint64_t count_meeting(uint64_t key)
{
    static struct table counts;
    HIDE_FROM_TRACE();

    tables_lock();
    uintptr_t count = (uintptr_t)table_get(&counts, key);
    table_put(&counts, key, (void *)(count + 1));
    tables_unlock();
    return count;
}

/* MPI has all ranks make the collective calls on a communicator in one order. */
static uint64_t next_child(struct object *parent)
{
    return mix(mix(2, (uint64_t)parent->id), parent->children++);
}

struct object *comm_add(MPI_Comm handle, struct object *parent, enum comm_origin origin,
                        uint64_t salt)
{
    bool is_child = parent && origin <= ALL_OF_PARENT;
    uint64_t hash = is_child ? next_child(parent) : 3;

    if (handle == MPI_COMM_NULL || (origin == COPY_OF_PARENT && !parent))
        return NULL;
    struct object *comm = origin == COPY_OF_PARENT ? copy_comm(handle, parent) : read_comm(handle);
    if (!comm)
        return NULL;
    if (parent && origin == SOME_OF_PARENT)
        hash = mix(hash, (uint64_t)parent->id);
    hash = mix(mix(hash, salt), hash_members(comm));
    comm->id = id_from(is_child ? hash : mix(hash, count_meeting(hash)));
    return insert(comm, false);
}

static struct object *add_other(enum object_kind kind, uintptr_t handle, struct object *comm,
                                uint64_t hash, bool yields)
{
    struct object *object = tables_allocate(sizeof *object);

    if (!object)
        return NULL;
    *object = (struct object){handle, .id = id_from(hash), .comm = object_hold(comm), .users = 1,
                              .kind = kind};
    return insert(object, yields);
}

struct object *object_add(enum object_kind kind, uintptr_t handle, struct object *comm)
{
    return comm ? add_other(kind, handle, comm, next_child(comm), false) : NULL;
}

/* One that was not seen being made, such as MPI_COMM_SELF, is known by its members alone. */
static struct object *adopt_comm(MPI_Comm handle)
{
    if (handle == MPI_COMM_NULL || !handle_is_plausible((uintptr_t)handle, HANDLE_COMM))
        return NULL;
    struct object *comm = read_comm(handle);
    if (!comm)
        return NULL;
    comm->id = id_from(mix(handle == MPI_COMM_SELF ? 4 : 5, hash_members(comm)));
    return insert(comm, true);
}

/* Its own group stands in for the communicator that a window or file was made on. */
static struct object *adopt_other(enum object_kind kind, uintptr_t handle)
{
    MPI_Group group;
    int size;

    if (kind == OBJECT_WINDOW
            ? (MPI_Win)handle == MPI_WIN_NULL || !handle_is_plausible(handle, HANDLE_WINDOW) ||
                  mpi.Win_get_group((MPI_Win)handle, &group) != MPI_SUCCESS
            : (MPI_File)handle == MPI_FILE_NULL || !handle ||
                  mpi.File_get_group((MPI_File)handle, &group) != MPI_SUCCESS)
        return NULL;
    mpi.Group_size(group, &size);
    struct object *comm = new_comm(MPI_COMM_NULL, 0, size, 0), *object = NULL;
    if (comm && group_translate(group, size, comm->members)) {
        comm->id = id_from(mix(5, hash_members(comm)));
        uint64_t hash = mix((uint64_t)comm->id, kind);
        object = add_other(kind, handle, comm, mix(hash, count_meeting(hash)), true);
    }
    object_release(comm);
    mpi.Group_free(&group);
    return object;
}

struct object *object_find(const struct mpi_span *span, enum object_kind kind, uintptr_t handle)
{
    tables_lock();
    struct object *object = *link_to(kind, handle);
    tables_unlock();
    if (unlikely(!object) && kind == OBJECT_COMM)
        object = adopt_comm((MPI_Comm)handle);
    else if (unlikely(!object) && calls_are_attached)
        object = adopt_other(kind, handle);
    if (object && unlikely(!object->comm->is_described) && span_is_recorded(span))
        comm_describe(object->comm);
    return object;
}

void objects_start(int rank, int size)
{
    tables_lock();
    struct object *world = *link_to(OBJECT_COMM, (uintptr_t)MPI_COMM_WORLD);
    /* They are not freed: a call that has lasted since an earlier attach may still use one. */
    memset(objects, 0, sizeof objects);
    tables_unlock();
    if (!world && !(world = new_comm(MPI_COMM_WORLD, rank, size, 0)))
        return;
    world->is_described = false;
    for (int i = 0; i < size; i++)
        world->members[i] = i;
    insert(world, false);
}
