/* Reads one process at a time, in order, since a thread may free what another has made. */
#include "config.h"

#include "analysis/objects/mpi_objects.h"

#include "analysis/parts/per_process.h"
#include "analysis/sites/runtimes.h"
#include "analysis/spans/traced_calls.h"
#include "format/mpi_events.h"
#include "read/stacks.h"

enum kind { COMMUNICATOR, WINDOW, OPEN_FILE, REQUEST, PERSISTENT_REQUEST, KINDS };

static const char *const kind_names[KINDS] = {"communicator", "window", "file", "request",
                                              "persistent request"};

/* The objects of one kind from one stack. */
struct maker {
    const char *call;
    uint32_t kind, stack;
    uint64_t count; /* of those that are live */
};

struct part {
    VEC(struct maker) makers;
    bool has_finalized, has_holes;
};

/* A rank's children have its number too, and make no MPI calls. */
struct search {
    struct mpi_objects *objects;
    struct table ranks, whole_ranks;
};

struct reading {
    struct part *part;
    struct call_decoder decoder;
    struct table threads; /* their open calls */
    struct table numbers; /* of the makers, from 1 */
    struct table live;    /* by kind and id: the number of its maker */
    bool has_failed;
};

static const char *name_field(unsigned field)
{
    return mpi_field_name(field);
}

/* Both kinds of request have one set of numbers. */
static uint64_t key_of(const struct traced_call *call, enum kind kind, enum mpi_field field)
{
    return (uint64_t)call_number(call, field, 0) * KINDS + MIN(kind, REQUEST);
}

static struct maker *find_live(const struct reading *reading, uint64_t key)
{
    uintptr_t number = (uintptr_t)table_get(&reading->live, key);

    return number ? &reading->part->makers.items[number - 1] : NULL;
}

static void drop(struct reading *reading, const struct traced_call *call, enum kind kind,
                 enum mpi_field field)
{
    struct maker *maker = find_live(reading, key_of(call, kind, field));

    if (!maker || !call_has(call, field) || maker->kind > kind)
        return;
    maker->count--;
    table_remove(&reading->live, key_of(call, kind, field));
}

static void make(struct reading *reading, const struct traced_call *call, enum kind kind,
                 enum mpi_field field)
{
    struct maker maker = {call->definition->name, kind, call->stack, 0};
    uint64_t key = hash_string((uint64_t)call->stack * KINDS + kind, maker.call);
    uintptr_t number = (uintptr_t)table_get(&reading->numbers, key);

    if (!call_has(call, field))
        return;
    drop(reading, call, kind == REQUEST ? PERSISTENT_REQUEST : kind, field);
    if ((number ||
         (vec_push(&reading->part->makers, maker) &&
          table_put(&reading->numbers, key, (void *)(number = reading->part->makers.count)))) &&
        table_put(&reading->live, key_of(call, kind, field), (void *)number))
        reading->part->makers.items[number - 1].count++;
    else
        reading->has_failed = true;
}

static bool starts_request(unsigned operation)
{
    return operation < MPI_OP_PERSISTENT_INIT || operation > MPI_OP_CANCELLED;
}

static void end_call(struct reading *reading, const struct traced_call *call)
{
    unsigned operation = call->definition->operation;

    if (operation == MPI_OP_COMM_CREATE || operation == MPI_OP_COMM_CREATE_GROUP)
        make(reading, call, COMMUNICATOR, MPI_FIELD_NEW_COMM);
    else if (operation == MPI_OP_WIN_CREATE)
        make(reading, call, WINDOW, MPI_FIELD_WINDOW);
    else if (operation == MPI_OP_FILE_OPEN)
        make(reading, call, OPEN_FILE, MPI_FIELD_FILE);
    else if (operation == MPI_OP_PERSISTENT_INIT)
        make(reading, call, PERSISTENT_REQUEST, MPI_FIELD_REQUEST);
    else if (operation == MPI_OP_COMM_FREE)
        drop(reading, call, COMMUNICATOR, MPI_FIELD_COMM);
    else if (operation == MPI_OP_WIN_FREE)
        drop(reading, call, WINDOW, MPI_FIELD_WINDOW);
    else if (operation == MPI_OP_FILE_CLOSE)
        drop(reading, call, OPEN_FILE, MPI_FIELD_FILE);
    else if (operation == MPI_OP_REQUEST_FREE)
        drop(reading, call, PERSISTENT_REQUEST, MPI_FIELD_REQUEST);
    if (starts_request(operation))
        make(reading, call, REQUEST, MPI_FIELD_REQUEST);
}

static void take_event(struct reading *reading, const litl_event_t *event, unsigned operation)
{
    call_stack_t *open = table_get(&reading->threads, (uintptr_t)event->thread);

    if (!open)
        open = table_add(&reading->threads, (uintptr_t)event->thread, sizeof *open);
    struct traced_call *call = open ? call_decode(&reading->decoder, open, event) : NULL;
    if (!call)
        reading->has_failed = true;
    else if (operation == MPI_OP_FINALIZE)
        reading->part->has_finalized = true;
    else if (operation == MPI_OP_SKIPPED || operation == MPI_OP_COUNT ||
             (operation == MPI_OP_PCONTROL && !call_number(call, MPI_FIELD_LEVEL, 1)))
        reading->part->has_holes = true;
    else if (operation == MPI_OP_COMPLETE || operation == MPI_OP_CANCELLED)
        drop(reading, call, REQUEST, MPI_FIELD_REQUEST);
    else if (event->kind == LITL_KIND_END && call->has_begin && !call_has(call, MPI_FIELD_ERROR))
        end_call(reading, call);
}

static void free_calls(void *open)
{
    free(((call_stack_t *)open)->items);
    free(open);
}

static bool has_all_calls(const struct process *process)
{
    return process->tracers >> TRACER_MPI & 1 && !process->kept.is_summary &&
           !process->kept.has_until && !process->kept.lacks_threads && !process->info.lost &&
           !(process->info.gaps & LITL_GAP_DAMAGED);
}

static bool read_process(void *context, void *part, const struct process_task *task,
                         struct selection *range)
{
    const struct process *process = task->process;
    struct reading reading = {
        part, .decoder = {name_field, MPI_FIELD_LIMIT,
                          .text_fields = 1u << MPI_FIELD_MEMBERS | 1u << MPI_FIELD_PATH}};

    (void)context;
    if (!has_all_calls(process))
        return true;
    reading.has_failed = !selection_start(range, process->threads.items, process->threads.count);
    for (const litl_event_t *event; !reading.has_failed && (event = selection_next(range));) {
        const struct definition *definition = event_definition(event);

        if (definition && definition->tracer == TRACER_MPI)
            take_event(&reading, event, definition->operation);
        else if (definition && definition->role == ROLE_PAUSED)
            reading.part->has_holes = true;
    }
    reading.part->has_holes |= range->cursor.report->trouble != 0;
    call_decoder_free(&reading.decoder);
    table_free(&reading.threads, free_calls);
    table_free(&reading.numbers, NULL);
    table_free(&reading.live, NULL);
    return !reading.has_failed;
}

static void pack(void *context, const void *data, struct wire *wire)
{
    const struct part *part = data;

    (void)context;
    wire_put(wire, part->has_finalized && !part->has_holes);
    VEC_FOR_EACH (maker, &part->makers)
        if (maker.count) {
            wire_put(wire, maker.count);
            wire_put(wire, maker.kind);
            wire_put(wire, maker.stack);
            wire_put_text(wire, maker.call);
        }
    wire_put(wire, 0);
}

static bool unpack(void *context, void *data, struct wire *wire)
{
    struct part *part = data;

    (void)context;
    part->has_finalized = wire_take(wire);
    for (struct maker maker; (maker.count = wire_take(wire));) {
        maker.kind = (uint32_t)(wire_take(wire) % KINDS);
        maker.stack = (uint32_t)wire_take(wire);
        maker.call = wire_take_text(wire);
        if (!vec_push(&part->makers, maker))
            return false;
    }
    return true;
}

/* As MPI-IO does, on some MPIs. */
static bool is_made_by_mpi(const struct origin *origin)
{
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);

    if (!stack_walk_step(&walk) || !walk.site || !walk.site->module)
        return false;
    struct runtime_library library = runtime_of_library(walk.site->module->path);
    return library.runtime == RUNTIME_MPI && library.part == PART_MAIN;
}

static bool combine(void *context, void *data, struct process *process)
{
    struct search *search = context;
    struct mpi_objects *objects = search->objects;
    const struct part *part = data;
    uint64_t rank = (uint64_t)process->info.rank;
    bool is_judged = part->has_finalized && !part->has_holes;
    bool has_start = !process->kept.has_from && !process->kept.is_attached;

    if (process->info.rank >= 0 &&
        (!table_put(&search->ranks, rank, process) ||
         (is_judged && has_start && !table_put(&search->whole_ranks, rank, process))))
        return false;
    if (!is_judged)
        return true;
    objects->judged++;
    VEC_FOR_EACH (maker, &part->makers) {
        struct mpi_objects_left left = {
            kind_names[maker.kind], maker.call, {process, .stack = maker.stack}, maker.count};

        if (maker.count && (trace_set_load(process) ||
                            (!is_made_by_mpi(&left.origin) && !vec_push(&objects->list, left))))
            return false;
    }
    return true;
}

static void free_part(void *context, void *part)
{
    (void)context;
    free(((struct part *)part)->makers.items);
}

bool mpi_objects_find(struct mpi_objects *objects, struct trace_set *input, struct filter *filter)
{
    struct search search = {.objects = objects};
    unsigned tracers = 0;

    VEC_FOR_EACH (process, &input->processes)
        tracers |= process->tracers;
    if (!(tracers >> TRACER_MPI & 1) || filter_cuts_processes(filter))
        return true;
    bool is_done =
        per_process_run(&(struct per_process){input, filter, &search, sizeof(struct part), true,
                                              .read = read_process, .pack = pack, .unpack = unpack,
                                              .combine = combine, .free_part = free_part},
                        true);
    objects->is_whole = search.ranks.count && search.whole_ranks.count == search.ranks.count;
    table_free(&search.ranks, NULL);
    table_free(&search.whole_ranks, NULL);
    return is_done;
}
