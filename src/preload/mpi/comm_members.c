/* Finds the world ranks of a group's members, and puts them into words. */
#include "config.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/mpi/objects.h"

#define RUN_TEXT_MAX 36

bool group_translate(MPI_Group group, int size, int *members)
{
    int ranks[1024];
    bool is_done = true;
    MPI_Group world;

    mpi.Comm_group(MPI_COMM_WORLD, &world);
    for (int first = 0; first < size && is_done; first += (int)COUNT_OF(ranks)) {
        int count = MIN(size - first, (int)COUNT_OF(ranks));

        for (int i = 0; i < count; i++)
            ranks[i] = first + i;
        is_done = !mpi.Group_translate_ranks(group, count, ranks, world, members + first);
    }
    mpi.Group_free(&world);
    for (int i = 0; i < size && is_done; i++)
        if (members[i] == MPI_UNDEFINED)
            members[i] = MPI_PEER_OUTSIDE;
    return is_done;
}

/* How many from the first on are evenly spaced. */
static int run_length(const int *members, int count)
{
    int length = 1;

    while (length < count && members[length] >= 0 &&
           members[length] - members[length - 1] == members[1] - members[0])
        length++;
    return length;
}

int members_format(char *text, size_t room, const int *members, int count)
{
    char *to = text;
    int done = 0;

    *to = '\0';
    while (done < count && to + RUN_TEXT_MAX < text + room) {
        const int *run = members + done;
        int length = *run < 0 ? 1 : run_length(run, count - done);
        int step = length > 1 ? abs(run[1] - run[0]) : 0;

        if (length == 2 && step != 1)
            length = 1;
        if (done)
            *to++ = ',';
        to += *run < 0 ? snprintf(to, 2, "x") : snprintf(to, 11, "%d", *run);
        if (length > 1)
            to += snprintf(to, 12, "-%d", run[length - 1]);
        if (length > 1 && step != 1)
            to += snprintf(to, 12, ":%d", step);
        done += length;
    }
    return done;
}

void comm_describe(struct object *comm)
{
    char text[2048];

    for (int first = 0, count = comm->size + comm->remote_size; first < count;) {
        FIELDS(fields);

        fields_add(&fields, MPI_FIELD_COMM, comm->id);
        fields_add(&fields, MPI_FIELD_SIZE, comm->size);
        fields_add(&fields, MPI_FIELD_REMOTE_SIZE, comm->remote_size);
        fields_add(&fields, MPI_FIELD_FIRST, first);
        first += members_format(text, sizeof text, comm->members + first, count - first);
        put_with_text(EVENT_COMM, LITL_KIND_EVENT, &fields, MPI_FIELD_MEMBERS, text, STACK_NONE);
    }
    /* A pause may have begun meanwhile. */
    comm->is_described = events_are_wanted();
}
