/* The communicators, windows and files that are open, with their ids and their members. */
#ifndef PRELOAD_MPI_OBJECTS_H
#define PRELOAD_MPI_OBJECTS_H

#include "preload/mpi/span.h"

#pragma GCC visibility push(hidden)

enum object_kind { OBJECT_COMM, OBJECT_WINDOW, OBJECT_FILE, OBJECT_KINDS };

struct object {
    uintptr_t handle;
    struct object *next; /* in its bucket */
    int64_t id;
    struct object *comm; /* itself, if it is one */
    unsigned users;      /* the table is one */
    uint8_t kind;

    /* The rest is for a communicator. */
    atomic_bool is_described; /* in the trace */
    int rank, size, remote_size;
    int peer_count;
    const int *peers;  /* the world rank of each that a call can name */
    uint64_t children; /* the objects that have been made over all of it */
    struct neighbours {
        bool is_known;
        int in, out;
        uint64_t absent; /* a bit for each that is past the edge of a grid */
    } neighbours;
    int members[]; /* the local group, then the remote one */
};

extern struct object *objects[OBJECT_KINDS][512];

ALWAYS_INLINE struct object **object_bucket(enum object_kind kind, uintptr_t handle)
{
    return &objects[kind][handle_hash(handle) % COUNT_OF(*objects)];
}

/* Lists MPI_COMM_WORLD, and forgets all others. It calls no MPI. */
void objects_start(int rank, int size);

/* Null if the handle is not valid. If the span is recorded, the trace then has the members. */
struct object *object_find(const struct mpi_span *span, enum object_kind kind, uintptr_t handle);

ALWAYS_INLINE struct object *comm_find(const struct mpi_span *span, MPI_Comm comm)
{
    return object_find(span, OBJECT_COMM, (uintptr_t)comm);
}

/* These keep an object past its removal. They take the lock, and may be given null. */
struct object *object_hold(struct object *object);
void object_release(struct object *object);

/* What the members of a new communicator have in common, and so what its id comes from. */
enum comm_origin { COPY_OF_PARENT, ALL_OF_PARENT, SOME_OF_PARENT, NO_COMMON_PARENT };

/* Every rank of the call comes here, even with MPI_COMM_NULL. `salt` tells apart calls that threads
 * may make at once. The parent may be null, and so may the result. */
struct object *comm_add(MPI_Comm comm, struct object *parent, enum comm_origin origin,
                        uint64_t salt);
struct object *object_add(enum object_kind kind, uintptr_t handle, struct object *comm);
void object_remove(struct object *object);

/* In comm_members.c. */

/* Writes a group's world ranks. What MPI allocates for that shows in the trace, since MPI may
 * keep it, and free it in a call of the program's. */
bool group_translate(MPI_Group group, int size, int *members);

/* Writes as many as fit in the form of `members` in mpi_events.h, and gives their number. */
int members_format(char *text, size_t room, const int *members, int count);

/* Records `mpi_comm`. */
void comm_describe(struct object *comm);

#define PEER_UNKNOWN (-3) /* a wildcard, or a rank that is not valid */

ALWAYS_INLINE int world_rank(const struct object *comm, int rank)
{
    if (likely(comm && (unsigned)rank < (unsigned)comm->peer_count))
        return comm->peers[rank];
    return rank == MPI_PROC_NULL ? MPI_PEER_NONE : PEER_UNKNOWN;
}

ALWAYS_INLINE void fields_add_peer(struct fields *fields, enum mpi_field field, int peer)
{
    if (peer != PEER_UNKNOWN)
        fields_add(fields, field, peer);
}

/* Adds `comm`, and `window` or `file`. */
ALWAYS_INLINE void fields_add_object(struct fields *fields, const struct object *object)
{
    if (!object)
        return;
    fields_add(fields, MPI_FIELD_COMM, object->comm->id);
    if (object->kind != OBJECT_COMM)
        fields_add(fields, object->kind == OBJECT_FILE ? MPI_FIELD_FILE : MPI_FIELD_WINDOW,
                   object->id);
}

#pragma GCC visibility pop

#endif
