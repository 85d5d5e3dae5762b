/* OpenMP's teams, tasks and locks, and the lives of POSIX threads, as OTF2's thread records. */
#include "config.h"

#include "output/export/otf2_teams.h"

#include "format/omp_events.h"
#include "format/pthread_events.h"

#ifdef HAVE_OTF2

struct lock {
    uint32_t id, order, depth;
};

static const char *field_name(unsigned field)
{
    static const char names[][10] = {OMP_PRIMARY_FIELD,  OMP_LEVEL_FIELD, OMP_THREAD_FIELD,
                                     OMP_TASK_FIELD,     OMP_LOCK_FIELD,  PTHREAD_ERROR_FIELD,
                                     OMP_SUSPENDED_FIELD};

    return names[field];
}

struct call_decoder otf2_thread_decoder(void)
{
    return (struct call_decoder){field_name, .field_count = THREAD_FIELDS};
}

struct otf2_role otf2_omp_role(const struct definition *definition)
{
    static const struct {
        char name[20];
        OTF2_RegionRole role;
    } named[] = {{"omp_loop", OTF2_REGION_ROLE_LOOP},
                 {"omp_sections", OTF2_REGION_ROLE_SECTIONS},
                 {"omp_single", OTF2_REGION_ROLE_SINGLE},
                 {"omp_masked", OTF2_REGION_ROLE_MASTER},
                 {"omp_critical_wait", OTF2_REGION_ROLE_CRITICAL},
                 {"omp_ordered_wait", OTF2_REGION_ROLE_ORDERED},
                 {"omp_critical", OTF2_REGION_ROLE_CRITICAL_SBLOCK},
                 {"omp_ordered", OTF2_REGION_ROLE_ORDERED_SBLOCK}};
    static const OTF2_RegionRole roles[] = {[OMP_OP_PARALLEL] = OTF2_REGION_ROLE_PARALLEL,
                                            [OMP_OP_WORK] = OTF2_REGION_ROLE_WORKSHARE,
                                            [OMP_OP_BARRIER] = OTF2_REGION_ROLE_BARRIER,
                                            [OMP_OP_TASKWAIT] = OTF2_REGION_ROLE_TASK_WAIT,
                                            [OMP_OP_TASK] = OTF2_REGION_ROLE_TASK};
    OTF2_RegionRole role = definition->operation < COUNT_OF(roles) ? roles[definition->operation]
                                                                   : OTF2_REGION_ROLE_WRAPPER;

    for (size_t i = 0; i < COUNT_OF(named); i++)
        role = strcmp(definition->name, named[i].name) ? role : named[i].role;
    return (struct otf2_role){OTF2_PARADIGM_OPENMP, role};
}

struct otf2_role otf2_pthread_role(const struct definition *definition)
{
    return (struct otf2_role){OTF2_PARADIGM_PTHREAD, definition->operation == PTHREAD_OP_CREATE
                                                         ? OTF2_REGION_ROLE_THREAD_CREATE
                                                     : definition->operation == PTHREAD_OP_JOIN
                                                         ? OTF2_REGION_ROLE_THREAD_WAIT
                                                         : OTF2_REGION_ROLE_WRAPPER};
}

static void put_parallel(const struct otf2_step *step)
{
    struct traced_call *call = step->call;
    struct otf2_thread *thread = step->thread;
    struct otf2_team *team;
    const struct team_change *members = otf2_team_of(step, &team);

    if (step->event->kind == LITL_KIND_BEGIN) {
        uint32_t number = (uint32_t)call_number(call, FIELD_THREAD, 0);

        if (!members || !thread->indexes[0] ||
            !otf2_has_memory(
                step->otf2,
                vec_push(&thread->tasks, ((struct otf2_task){members->comm, number, number, 0}))))
            return;
        *otf2_thread_location(step->otf2, thread, OTF2_PARADIGM_OPENMP) = step->track->own_number;
        call->own[0] = true;
        OTF2_RECORD(step, ThreadTeamBegin, members->comm);
    } else if (call->own[0]) {
        OTF2_RECORD(step, ThreadTeamEnd, thread->tasks.items[--thread->tasks.count].team);
        if (team && team->is_forked && !call_number(call, FIELD_THREAD, 0)) {
            team->is_forked = false;
            OTF2_RECORD(step, ThreadJoin, OTF2_PARADIGM_OPENMP);
        }
    }
}

static bool put_fork(const struct otf2_step *step)
{
    struct otf2_team *team;
    const struct team_change *members = otf2_team_of(step, &team);

    if (members) {
        team->is_forked = true;
        OTF2_RECORD(step, ThreadFork, OTF2_PARADIGM_OPENMP, members->size);
    }
    return members;
}

/* A task whose creation is not in the trace counts as made by the thread that runs it. */
static bool put_task(const struct otf2_step *step, bool is_creation)
{
    struct otf2_thread *thread = step->thread;
    struct table *created = &step->otf2->calls->tasks;
    uint64_t address = (uint64_t)call_number(step->call, FIELD_TASK, 0);

    if (!thread->tasks.count || (step->event->kind == LITL_KIND_END && !step->call->own[0]))
        return false;
    struct otf2_task task = thread->tasks.items[thread->tasks.count - 1], *known;
    if (step->event->kind == LITL_KIND_END) {
        if (!call_has(step->call, FIELD_SUSPENDED))
            OTF2_RECORD(step, ThreadTaskComplete, task.team, task.creator, task.generation);
        else if ((known = otf2_entry(step->otf2, created, address, sizeof *known)))
            *known = task;
        task = thread->tasks.items[--thread->tasks.count - 1];
    } else if (!is_creation && (known = table_remove(created, address))) {
        task.creator = known->creator;
        task.generation = known->generation;
        free(known);
    } else {
        task.creator = task.member;
        task.generation = ++thread->generation;
    }
    if (is_creation) {
        if ((known = otf2_entry(step->otf2, created, address, sizeof *known)))
            *known = task;
        OTF2_RECORD(step, ThreadTaskCreate, task.team, task.creator, task.generation);
        return true;
    }
    if (step->event->kind == LITL_KIND_BEGIN)
        step->call->own[0] = otf2_has_memory(step->otf2, vec_push(&thread->tasks, task));
    OTF2_RECORD(step, ThreadTaskSwitch, task.team, task.creator, task.generation);
    return false;
}

static bool put_lock(const struct otf2_step *step, bool is_acquired)
{
    struct otf2_calls *calls = step->otf2->calls;
    uint64_t address = (uint64_t)call_number(step->call, FIELD_LOCK, 0);
    /* GCC's unnamed critical section and its ordered ones all have address 0. */
    struct lock *lock = otf2_entry(
        step->otf2, &calls->locks,
        address ? address : !strncmp(step->call->definition->name, "omp_o", 5), sizeof *lock);

    if (!lock || (!is_acquired && !lock->depth))
        return false;
    lock->id = lock->order ? lock->id : (uint32_t)calls->locks.count;
    if (is_acquired) {
        lock->order += !lock->depth++;
        OTF2_RECORD(step, ThreadAcquireLock, OTF2_PARADIGM_OPENMP, lock->id, lock->order);
    } else {
        lock->depth--;
        OTF2_RECORD(step, ThreadReleaseLock, OTF2_PARADIGM_OPENMP, lock->id, lock->order);
    }
    return true;
}

bool otf2_omp_put(const struct otf2_step *step)
{
    unsigned operation = step->call->definition->operation;
    bool is_instant = step->event->kind == LITL_KIND_EVENT;

    if (is_instant != (operation == OMP_OP_FORK || operation == OMP_OP_TASK_CREATE ||
                       operation == OMP_OP_RELEASE))
        return false;
    if (operation == OMP_OP_FORK)
        return put_fork(step);
    if (operation == OMP_OP_TASK || operation == OMP_OP_TASK_CREATE)
        return put_task(step, is_instant);
    if (operation == OMP_OP_PARALLEL)
        put_parallel(step);
    return operation >= OMP_OP_ACQUIRE && operation <= OMP_OP_HELD &&
           step->event->kind != LITL_KIND_BEGIN && put_lock(step, operation == OMP_OP_ACQUIRE);
}

/* The communicator of the process's threads, which this one joins. */
static OTF2_CommRef contingent_of(const struct otf2_step *step)
{
    struct otf2_calls *calls = step->otf2->calls;
    const struct otf2_groups *all = &otf2_call_globals(step->otf2)->groups;

    if (!calls->contingent) {
        calls->contingent = 1 + otf2_add_comm(step->otf2, "Threads", 0, OTF2_UNDEFINED_GROUP);
        calls->first_pthread = all->locations[OTF2_PARADIGM_PTHREAD].count;
    }
    uint64_t *location = otf2_thread_location(step->otf2, step->thread, OTF2_PARADIGM_PTHREAD);
    if (location)
        *location = step->track->own_number;
    return calls->contingent - 1;
}

/* A thread's sequence count is its tid. */
bool otf2_pthread_put(const struct otf2_step *step)
{
    const struct traced_call *call = step->call;
    unsigned operation = call->definition->operation;
    uint64_t other = (uint64_t)call_number(call, FIELD_THREAD, 0);

    if (operation == PTHREAD_OP_START) {
        OTF2_RECORD(step, ThreadBegin, contingent_of(step), step->event->thread->tid);
        export_remember(step->otf2->export, &step->otf2->calls->started, step->event->thread->tid,
                        (uintptr_t)step->track);
    } else if (step->event->kind != LITL_KIND_END || !other || call_has(call, FIELD_ERROR)) {
        return false;
    } else if (operation == PTHREAD_OP_CREATE) {
        OTF2_RECORD(step, ThreadCreate, contingent_of(step), other);
    } else if (operation == PTHREAD_OP_JOIN) {
        /* Only the join tells that a thread has ended. It did so after its last event. */
        struct otf2_step end = *step;

        OTF2_RECORD(step, ThreadWait, contingent_of(step), other);
        if ((end.track = table_remove(&step->otf2->calls->started, other))) {
            end.time = export_time(step->otf2->export, end.track->last);
            OTF2_RECORD(&end, ThreadEnd, contingent_of(step), other);
        }
    }
    return false;
}

void otf2_threads_close_process(struct otf2 *otf2)
{
    struct otf2_calls *calls = otf2->calls;
    struct otf2_groups *all = &otf2_call_globals(otf2)->groups;
    member_list_t members = {0};

    if (calls->contingent && !export_must_stop(otf2->export)) {
        for (size_t i = calls->first_pthread; i < all->locations[OTF2_PARADIGM_PTHREAD].count; i++)
            otf2_has_memory(otf2, vec_push(&members, i));
        all->comms.items[calls->contingent - 1].group =
            otf2_group(otf2, OTF2_PARADIGM_PTHREAD, members.items, members.count);
    }
    free(members.items);
}

#endif
