/* Gives a module's events regions of its paradigm, and has its file write the further records. */
#include "config.h"

#include "output/export/otf2_mpi.h"

#include "format/omp_events.h"
#include "output/export/otf2_teams.h"

#ifdef HAVE_OTF2

void *otf2_entry(struct otf2 *otf2, struct table *table, uint64_t key, size_t size)
{
    void *entry = table_get(table, key);

    otf2_has_memory(otf2, entry || (entry = table_add(table, key, size)));
    return entry;
}

/* The tracers whose calls have records of their own. */
static const struct {
    struct call_decoder (*decoder)(void);
    struct otf2_role (*role)(const struct definition *definition);
    bool (*put)(const struct otf2_step *step);
} tracers[TRACER_ID_COUNT] = {
    [TRACER_MPI] = {mpi_decoder, otf2_mpi_role, otf2_mpi_put},
    [TRACER_OMP] = {otf2_thread_decoder, otf2_omp_role, otf2_omp_put},
    [TRACER_PTHREAD] = {otf2_thread_decoder, otf2_pthread_role, otf2_pthread_put},
    [TRACER_IO] = {otf2_io_decoder, otf2_io_role, otf2_io_put}};

static bool has_records(unsigned tracer)
{
    return tracer < TRACER_ID_COUNT && tracers[tracer].put;
}

static struct otf2_role role_of_call(const struct definition *definition)
{
    if (has_records(definition->tracer))
        return tracers[definition->tracer].role(definition);
    return (struct otf2_role){definition->tracer == TRACER_FUNCTIONS ? OTF2_PARADIGM_COMPILER
                              : definition->tracer == TRACER_CPU     ? OTF2_PARADIGM_SAMPLING
                                                                     : OTF2_PARADIGM_USER,
                              OTF2_REGION_ROLE_FUNCTION};
}

static void define_paradigm(struct otf2 *otf2, OTF2_Paradigm paradigm)
{
    static const struct {
        const char *name;
        OTF2_ParadigmClass class;
    } parallel[] = {[OTF2_PARADIGM_OPENMP] = {"OpenMP", OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN},
                    [OTF2_PARADIGM_MPI] = {"MPI", OTF2_PARADIGM_CLASS_PROCESS},
                    [OTF2_PARADIGM_PTHREAD] = {"Pthread", OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT}};
    struct otf2_globals *globals = otf2_globals(otf2);

    if (paradigm >= COUNT_OF(parallel) || !parallel[paradigm].name ||
        globals->calls->paradigms >> paradigm & 1)
        return;
    globals->calls->paradigms |= 1u << paradigm;
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteParadigm(globals->writer, paradigm,
                                                        otf2_string(otf2, parallel[paradigm].name),
                                                        parallel[paradigm].class));
}

static OTF2_RegionRef region_of(struct otf2 *otf2, struct label *name,
                                const struct definition *definition, litl_kind_t kind)
{
    uint64_t traits = (uint64_t)definition->tracer << 8 | (kind == LITL_KIND_EVENT);
    uint64_t own_key = (uint64_t)name->id << 16 | traits;
    uintptr_t known = (uintptr_t)table_get(&otf2->calls->regions, own_key);

    if (likely(known))
        return (OTF2_RegionRef)(known - 1);
    uint64_t key = otf2_key(OTF2_KEY_CALL, name->text, traits);
    if (!(known = otf2_recall(otf2, key))) {
        struct otf2_role role = role_of_call(definition);

        define_paradigm(otf2, role.paradigm);
        known = otf2_publish(
            otf2, key,
            1 + otf2_define_region(
                    otf2, name, kind == LITL_KIND_EVENT ? OTF2_REGION_ROLE_ARTIFICIAL : role.role,
                    role.paradigm, 0));
    }
    return (OTF2_RegionRef)export_remember(otf2->export, &otf2->calls->regions, own_key, known) - 1;
}

static bool put_records(struct otf2_step *step)
{
    struct otf2 *otf2 = step->otf2;
    unsigned tracer = module_definition(step->event)->tracer;

    if ((tracer != TRACER_CPU && !has_records(tracer)) || export_must_stop(otf2->export) ||
        !(step->thread = otf2_entry(otf2, &otf2->calls->threads, (uintptr_t)step->event->thread,
                                    sizeof *step->thread)))
        return false;
    if (tracer == TRACER_CPU)
        return otf2_put_sample(step);
    step->call =
        call_decode(&otf2->calls->decoders[tracer], &step->thread->calls[tracer], step->event);
    if (!otf2_has_memory(otf2, step->call) ||
        (step->event->kind == LITL_KIND_END && !step->call->has_begin))
        return false;
    return tracers[tracer].put(step);
}

/* A team or a task is left together with its region, even if the trace has no end for it. */
static void leave_unended(struct otf2_step step, const struct call_details *details)
{
    step.event = &(litl_event_t){.kind = LITL_KIND_END};
    step.thread = table_get(&step.otf2->calls->threads, (uintptr_t)&details->thread->info);
    step.call = step.thread ? call_innermost(&step.thread->calls[TRACER_OMP]) : NULL;
    if (step.call && step.call->definition == details->definition &&
        !export_must_stop(step.otf2->export)) {
        step.thread->calls[TRACER_OMP].count--;
        if (step.call->own[0])
            otf2_omp_put(&step);
    }
}

void otf2_calls_put(void *writer, struct track *track, const struct item *item, litl_kind_t kind,
                    const struct call_details *details)
{
    struct otf2 *otf2 = writer;
    struct otf2_step step = {otf2, otf2->flows,    details->event,
                             item, .track = track, .time = export_time(otf2->export, item->time)};
    const struct definition *definition = details->definition;
    bool is_outside =
        definition->tracer == TRACER_OMP &&
        (definition->operation == OMP_OP_PARALLEL || definition->operation == OMP_OP_TASK);
    bool records_lead = kind == LITL_KIND_EVENT || (kind == LITL_KIND_BEGIN) == is_outside;

    if (records_lead && step.event && put_records(&step) && kind == LITL_KIND_EVENT)
        return;
    OTF2_RegionRef region = region_of(otf2, item->class->name, definition, kind);
    otf2_add_attributes(otf2, item);
    if (details->event && details->event->stack)
        otf2_add_source_line(otf2, details->event);
    if (kind != LITL_KIND_END)
        otf2_check(otf2, OTF2_EvtWriter_Enter(track->own, otf2->attributes, step.time, region));
    if (kind != LITL_KIND_BEGIN)
        otf2_check(otf2, OTF2_EvtWriter_Leave(track->own, otf2->attributes, step.time, region));
    if (!records_lead && step.event)
        put_records(&step);
    else if (!step.event && definition->tracer == TRACER_OMP)
        leave_unended(step, details);
}

struct otf2_calls *otf2_calls_new(void)
{
    struct otf2_calls *calls = calloc(1, sizeof *calls);

    for (unsigned i = 0; calls && i < TRACER_ID_COUNT; i++)
        if (has_records(i))
            calls->decoders[i] = tracers[i].decoder();
    return calls;
}

/* A rank is known by its first thread. */
void otf2_calls_open_location(struct otf2 *otf2, const struct process *process, uint64_t location)
{
    struct otf2_calls *calls = otf2->calls;

    if (!calls->rank && otf2->flows) {
        calls->rank = ranks_of_process(&otf2->flows->messages.ranks, process);
        calls->rank_location = location;
    }
}

static void free_thread(void *value)
{
    struct otf2_thread *thread = value;

    for (size_t i = 0; i < TRACER_ID_COUNT; i++)
        free(thread->calls[i].items);
    free(thread->tasks.items);
    free(thread);
}

void otf2_calls_free(struct otf2_calls *calls)
{
    if (!calls)
        return;
    struct table *plain[] = {&calls->regions, &calls->comms,      &calls->sites,
                             &calls->frames,  &calls->team_comms, &calls->started};
    struct table *owning[] = {&calls->descriptors, &calls->requests, &calls->tasks, &calls->locks};

    for (size_t i = 0; i < COUNT_OF(plain); i++)
        table_free(plain[i], NULL);
    for (size_t i = 0; i < COUNT_OF(owning); i++)
        table_free(owning[i], free);
    table_free(&calls->threads, free_thread);
    table_free(&calls->teams, otf2_free_team);
    for (size_t i = 0; i < TRACER_ID_COUNT; i++)
        call_decoder_free(&calls->decoders[i]);
    free(calls);
}

void otf2_calls_close_process(struct otf2 *otf2)
{
    member_list_t *locations = &otf2_call_globals(otf2)->groups.locations[OTF2_PARADIGM_MPI];
    const struct mpi_rank *rank = otf2->calls->rank;
    size_t count = rank ? otf2->flows->messages.ranks.list.count : 0;

    if (rank && otf2_has_memory(otf2, vec_reserve(locations, count))) {
        locations->count = count;
        locations->items[rank->index] = otf2->calls->rank_location;
    }
    otf2_threads_close_process(otf2);
}

void otf2_calls_finish(struct otf2 *otf2)
{
    struct otf2_call_globals *calls = otf2_call_globals(otf2);
    const uint64_t *omitted = otf2->export->omitted;

    /* Scalasca reads these before it replays a trace. */
    if (calls->paradigms >> OTF2_PARADIGM_MPI & 1)
        otf2_check(otf2, OTF2_Archive_SetBoolProperty(
                             otf2->archive->handle, "OTF2::MPI_COMMUNICATION_COMPLETE",
                             !(omitted[OMITTED_PARTNERS] | omitted[OMITTED_OTHER_ENDS] |
                               omitted[OMITTED_RECEIPTS] | omitted[OMITTED_COLLECTIVES]),
                             true));
    if (calls->paradigms >> OTF2_PARADIGM_OPENMP & 1)
        otf2_check(otf2, OTF2_Archive_SetBoolProperty(
                             otf2->archive->handle, "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE",
                             !filter_cuts_processes(otf2->export->filter) &&
                                 !omitted[OMITTED_ENDS] && !omitted[OMITTED_BEGINS],
                             true));
    otf2_groups_finish(otf2);
    table_free(&calls->files, NULL);
    table_free(&calls->mpi_files, NULL);
    table_free(&calls->contexts, free);
    table_free(&calls->comms, otf2_free_comm);
    table_free(&calls->windows, otf2_free_window);
    free(calls);
}

#endif
