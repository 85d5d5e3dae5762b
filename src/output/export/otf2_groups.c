/* Keeps groups, communicators, windows and I/O handles, and writes them. */
#include "config.h"

#include "output/export/otf2_calls.h"

#ifdef HAVE_OTF2

OTF2_GroupRef otf2_group(struct otf2 *otf2, OTF2_Paradigm paradigm, const uint64_t *members,
                         size_t count)
{
    struct otf2_groups *all = &otf2_call_globals(otf2)->groups;
    uint64_t key = hash_bytes(paradigm, members, count * sizeof *members);
    uintptr_t known = (uintptr_t)table_get(&all->by_members, key);

    if (known)
        return (OTF2_GroupRef)(known - 1);
    if (!otf2_has_memory(otf2, vec_reserve(&all->groups, all->groups.count + 2) &&
                                   vec_reserve(&all->members, all->members.count + count + 1)))
        return 0;
    /* A paradigm's first group is that of its locations. */
    if (!table_get(&all->by_members, paradigm)) {
        all->groups.items[all->groups.count++] = (struct otf2_group){paradigm, 0, SIZE_MAX};
        export_remember(otf2->export, &all->by_members, paradigm, all->groups.count);
    }
    all->groups.items[all->groups.count++] =
        (struct otf2_group){paradigm, all->members.count, count};
    for (size_t i = 0; i < count; i++)
        all->members.items[all->members.count++] = members[i];
    return (OTF2_GroupRef)export_remember(otf2->export, &all->by_members, key, all->groups.count) -
           1;
}

OTF2_CommRef otf2_add_comm(struct otf2 *otf2, const char *name, OTF2_GroupRef group,
                           OTF2_GroupRef remote_group)
{
    struct otf2_groups *all = &otf2_call_globals(otf2)->groups;
    struct otf2_comm_definition comm = {otf2_string(otf2, name), group, remote_group};

    otf2_has_memory(otf2, vec_push(&all->comms, comm));
    return (OTF2_CommRef)(all->comms.count - 1);
}

static void write_all(struct otf2 *otf2, const struct otf2_groups *all)
{
    OTF2_GlobalDefWriter *writer = otf2_globals(otf2)->writer;
    uint32_t number = 0;

    VEC_FOR_EACH (group, &all->groups) {
        const member_list_t *locations = &all->locations[group.paradigm];
        bool is_all = group.count == SIZE_MAX;

        otf2_check(otf2, OTF2_GlobalDefWriter_WriteGroup(
                             writer, number++, 0,
                             is_all ? OTF2_GROUP_TYPE_COMM_LOCATIONS : OTF2_GROUP_TYPE_COMM_GROUP,
                             group.paradigm, OTF2_GROUP_FLAG_NONE,
                             (uint32_t)(is_all ? locations->count : group.count),
                             is_all ? locations->items : all->members.items + group.first));
    }
    number = 0;
    VEC_FOR_EACH (comm, &all->comms)
        otf2_check(otf2, comm.remote_group == OTF2_UNDEFINED_GROUP
                             ? OTF2_GlobalDefWriter_WriteComm(writer, number++, comm.name,
                                                              comm.group, OTF2_UNDEFINED_COMM, 0)
                             : OTF2_GlobalDefWriter_WriteInterComm(writer, number++, comm.name,
                                                                   comm.group, comm.remote_group,
                                                                   OTF2_UNDEFINED_COMM, 0));
    number = 0;
    VEC_FOR_EACH (window, &all->windows)
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteRmaWin(writer, number++, window.name,
                                                          window.comm, window.flags));
    number = 0;
    VEC_FOR_EACH (handle, &all->handles) {
        otf2_check(otf2, OTF2_GlobalDefWriter_WriteIoHandle(
                             writer, number, handle.name, handle.file, handle.paradigm,
                             handle.is_inherited ? OTF2_IO_HANDLE_FLAG_PRE_CREATED : 0, handle.comm,
                             OTF2_UNDEFINED_IO_HANDLE));
        if (handle.is_inherited)
            otf2_check(otf2, OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
                                 writer, number, OTF2_IO_ACCESS_MODE_READ_WRITE, 0));
        number++;
    }
}

void otf2_groups_finish(struct otf2 *otf2)
{
    struct otf2_groups *all = &otf2_call_globals(otf2)->groups;

    if (!export_must_stop(otf2->export))
        write_all(otf2, all);
    for (size_t i = 0; i < COUNT_OF(all->locations); i++)
        free(all->locations[i].items);
    free(all->groups.items);
    free(all->members.items);
    free(all->comms.items);
    free(all->windows.items);
    free(all->handles.items);
    table_free(&all->by_members, NULL);
}

#endif
