/* Goes through the members of a communicator or a job. */
#include "config.h"

#include "analysis/waits/members.h"

static size_t visit_job(const struct ranks *ranks, const struct mpi_rank *own, member_fn *function,
                        void *context)
{
    size_t end = own->job;

    for (; end < ranks->list.count && ranks->list.items[end].job == own->job; end++)
        function(context, &ranks->list.items[end], false);
    return MAX(end - own->job, ranks->list.items[own->job].process->world_size);
}

size_t group_visit(const struct ranks *ranks, const struct mpi_rank *own, struct group_name name,
                   member_fn *function, void *context)
{
    if (name.comm == GROUP_OF_JOB)
        return visit_job(ranks, own, function, context);
    const struct communicator *comm = ranks_own_communicator(ranks, own, name.comm);
    int64_t place = 0;

    if (!comm)
        return 0;
    VEC_FOR_EACH (run, &comm->runs)
        for (int64_t i = 0; i < run.count; i++, place++) {
            const struct mpi_rank *member = ranks_peer(ranks, own, run.first + i * run.step);

            if (member)
                function(context, member, place >= comm->size);
        }
    return (size_t)place;
}

int64_t communicator_place(const struct communicator *comm, int64_t number)
{
    int64_t place = 0;

    VEC_FOR_EACH (run, &comm->runs) {
        int64_t steps = run.step ? (number - run.first) / run.step : -1;

        if (steps >= 0 && steps < run.count && run.first + steps * run.step == number)
            return place + steps;
        place += run.count;
    }
    return -1;
}
