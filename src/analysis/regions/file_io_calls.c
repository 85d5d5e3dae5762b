/* Reads one process at a time, in order, since a thread may use a file that another has opened. */
#include "config.h"

#include "analysis/regions/file_io_calls.h"

#include "analysis/regions/counted_time.h"
#include "analysis/spans/traced_calls.h"
#include "format/io_events.h"
#include "format/mpi_events.h"

/* In a call's `own`. */
enum { OWN_FILE, OWN_TARGET };

struct io_thread {
    call_stack_t stacks[2]; /* by whether they are MPI's */
};

/* Of one process. */
struct io_reading {
    struct io_profile *profile;
    struct call_decoder decoders[2];
    bool has_failed;
    const struct process *process;
    struct counted_clock clock;
    struct table threads, mpi_files, mpi_reads; /* by address, by id, and by request */
};

static const char *name_io_field(unsigned field)
{
    return io_field_name(field);
}

static const char *name_mpi_field(unsigned field)
{
    return mpi_field_name(field);
}

static struct file_io *find_file(struct io_reading *reading, const char *path, bool is_mpi)
{
    struct file_io *file = io_profile_file(reading->profile, path, is_mpi);

    reading->has_failed |= !file;
    return file;
}

static void count_access(struct io_reading *reading, struct file_io *file,
                         const struct io_totals *access, bool is_nested)
{
    if (!file)
        return;
    reading->has_failed |= !io_profile_add(reading->profile, file, access);
    file->process_count = 1;
    if (!is_nested)
        io_totals_add(&reading->profile->totals, access);
}

static struct io_transfers transfer_of(uint64_t time, uint64_t calls, int64_t bytes)
{
    struct io_transfers moved = {time, calls, .bytes = (uint64_t)MAX(bytes, 0)};
    unsigned bits = 63 - (unsigned)__builtin_clzll(moved.bytes / MAX(calls, 1) | 1);

    moved.sizes[MIN(bits / 4, IO_SIZE_CLASSES - 1)] = calls;
    return moved;
}

static bool is_file_operation(unsigned operation)
{
    return operation >= MPI_OP_FILE_OPEN && operation <= MPI_OP_FILE_OTHER;
}

static void end_posix(struct io_reading *reading, const struct traced_call *call, uint64_t time,
                      bool is_nested)
{
    unsigned operation = call->definition->operation & ~(unsigned)IO_OP_STREAM;
    struct file_io *file = (struct file_io *)call->own[OWN_FILE];
    uint64_t calls = (uint64_t)MAX(call_number(call, IO_FIELD_COUNT, 1), 0);
    struct io_totals access = {time, calls, .errors = call_has(call, IO_FIELD_ERROR)};
    int64_t bytes = call_number(call, IO_FIELD_BYTES, 0);

    if (operation >= IO_OP_READ && operation <= IO_OP_COPY && (bytes || !access.errors))
        access.moved[operation == IO_OP_WRITE] = transfer_of(time, calls, bytes);
    count_access(reading, file ? file : find_file(reading, "", false), &access, is_nested);
    /* The call and its time have counted for the source. */
    if (operation == IO_OP_COPY && !access.errors)
        count_access(reading, (struct file_io *)call->own[OWN_TARGET],
                     &(struct io_totals){.moved[IO_WRITING] = transfer_of(0, calls, bytes)},
                     is_nested);
}

static void end_mpi(struct io_reading *reading, const struct traced_call *call, uint64_t time)
{
    unsigned operation = call->definition->operation;
    struct file_io *file = (struct file_io *)call->own[OWN_FILE];
    struct io_totals access = {time, 1, .errors = call_has(call, MPI_FIELD_ERROR)};
    bool is_write = operation == MPI_OP_FILE_WRITE || operation == MPI_OP_FILE_WRITE_ALL;

    if (!access.errors && operation >= MPI_OP_FILE_READ && operation <= MPI_OP_FILE_WRITE_ALL)
        access.moved[is_write] = transfer_of(time, call_has(call, MPI_FIELD_BYTES),
                                             call_number(call, MPI_FIELD_BYTES, 0));
    count_access(reading, file ? file : find_file(reading, "", true), &access, false);
}

/* `start` has become a reading of the clock, and a `stack` of 1 says that it began in the range. */
static bool end_call(struct io_reading *reading, const struct io_thread *thread,
                     const struct traced_call *call, int64_t end)
{
    uint64_t time = counted_clock_read(&reading->clock, end) - (uint64_t)call->start;
    const struct traced_call *around = call_innermost(&thread->stacks[true]);

    if (!time && !call->stack)
        return false;
    if (call->definition->tracer == TRACER_IO)
        end_posix(reading, call, time, around && is_file_operation(around->definition->operation));
    else
        end_mpi(reading, call, time);
    return true;
}

static void follow_mpi_file(struct io_reading *reading, struct traced_call *call, bool is_end)
{
    uint64_t id = (uint64_t)call_number(call, MPI_FIELD_FILE, -1);
    unsigned operation = call->definition->operation;

    if (!call->own[OWN_FILE])
        call->own[OWN_FILE] = (uintptr_t)table_get(&reading->mpi_files, id);
    if (!is_end || !call->own[OWN_FILE] || call_has(call, MPI_FIELD_ERROR))
        return;
    if (operation == MPI_OP_FILE_OPEN && call_has(call, MPI_FIELD_FILE))
        reading->has_failed |= !table_put(&reading->mpi_files, id, (void *)call->own[OWN_FILE]);
    if ((operation == MPI_OP_FILE_READ || operation == MPI_OP_FILE_READ_ALL) &&
        call_has(call, MPI_FIELD_REQUEST))
        reading->has_failed |= !table_put(&reading->mpi_reads, call->values[MPI_FIELD_REQUEST].u,
                                          (void *)call->own[OWN_FILE]);
}

/* A receive that has taken over the number has a peer. */
static void complete_read(struct io_reading *reading, const struct traced_call *call)
{
    uint64_t request = (uint64_t)call_number(call, MPI_FIELD_REQUEST, -1);
    struct file_io *file = table_get(&reading->mpi_reads, request);
    struct io_totals access = {.moved[IO_READING] =
                                   transfer_of(0, 1, call_number(call, MPI_FIELD_BYTES, 0))};

    if (!file)
        return;
    if (reading->clock.mask && call_has(call, MPI_FIELD_BYTES) && !call_has(call, MPI_FIELD_PEER))
        count_access(reading, file, &access, false);
    table_remove(&reading->mpi_reads, request);
}

static void take_call(struct io_reading *reading, struct io_thread *thread,
                      const litl_event_t *event, bool is_mpi)
{
    struct traced_call *call =
        call_decode(&reading->decoders[is_mpi], &thread->stacks[is_mpi], event);

    reading->has_failed |= !call;
    if (!call)
        return;
    if (event->kind == LITL_KIND_EVENT) {
        if (is_mpi)
            complete_read(reading, call);
        return;
    }
    const char *path = call_text(call, is_mpi ? MPI_FIELD_PATH : IO_FIELD_PATH);
    if (*path)
        call->own[OWN_FILE] = (uintptr_t)find_file(reading, path, is_mpi);
    if (!is_mpi && call_has(call, IO_FIELD_TO_PATH))
        call->own[OWN_TARGET] =
            (uintptr_t)find_file(reading, call_text(call, IO_FIELD_TO_PATH), false);
    if (is_mpi)
        follow_mpi_file(reading, call, event->kind == LITL_KIND_END);
    if (event->kind == LITL_KIND_BEGIN) {
        call->start = (int64_t)counted_clock_read(&reading->clock, event->time);
        call->stack = !!reading->clock.mask;
    } else if (call->has_begin) {
        end_call(reading, thread, call, event->time);
    } else {
        reading->profile->unbegun += !!reading->clock.mask;
    }
}

static void end_open_calls(struct io_reading *reading, struct io_thread *thread, int64_t end,
                           bool has_time)
{
    for (call_stack_t *stack = thread->stacks; stack < thread->stacks + 2; stack++)
        while (stack->count) {
            struct traced_call *call = &stack->items[--stack->count];

            if (!has_time)
                call->start = (int64_t)counted_clock_read(&reading->clock, end);
            reading->profile->unended += end_call(reading, thread, call, end);
        }
}

static void pass_edges(struct io_reading *reading, int64_t time)
{
    for (const struct time_edge *edge; (edge = counted_clock_pass(&reading->clock, time));)
        reading->profile->was_paused |= edge->kind == EDGE_PAUSE && !reading->clock.is_over;
}

static void take_event(struct io_reading *reading, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    bool is_mpi = definition && definition->tracer == TRACER_MPI &&
                  (event->kind == LITL_KIND_EVENT ? definition->operation == MPI_OP_COMPLETE
                                                  : is_file_operation(definition->operation));

    if (!is_mpi && event->kind != LITL_KIND_LOST &&
        (!definition || definition->tracer != TRACER_IO))
        return;
    struct io_thread *thread = table_get(&reading->threads, (uintptr_t)event->thread);
    if (!thread &&
        !(thread = table_add(&reading->threads, (uintptr_t)event->thread, sizeof *thread))) {
        reading->has_failed = true;
        return;
    }
    pass_edges(reading, event->time);
    if (event->kind == LITL_KIND_LOST)
        end_open_calls(reading, thread, event->time, false);
    else
        take_call(reading, thread, event, is_mpi);
}

/* A call that is left open lasted to the end, unless its own end may have gone unrecorded. */
static void finish_process(struct io_reading *reading, int64_t end)
{
    const struct process *process = reading->process;

    pass_edges(reading, end);
    VEC_FOR_EACH (each, &process->threads) {
        struct io_thread *thread = table_get(&reading->threads, (uintptr_t)&each->info);

        if (!thread)
            continue;
        end_open_calls(reading, thread, end,
                       !process->info.lost && !(process->roles >> ROLE_PAUSED & 1));
        free(thread->stacks[0].items);
        free(thread->stacks[1].items);
    }
    table_free(&reading->threads, free);
    table_free(&reading->mpi_files, NULL);
    table_free(&reading->mpi_reads, NULL);
}

bool io_calls_read(void *context, void *part, const struct process_task *task,
                   struct selection *range)
{
    const struct process *process = task->process;
    struct cursor *cursor = &range->cursor;
    time_edges_t edges = {0};
    struct io_reading reading = {
        part, .process = process,
        .decoders = {
            {name_io_field, IO_FIELD_LIMIT,
             .text_fields = 1u << IO_FIELD_NAME | 1u << IO_FIELD_PATH | 1u << IO_FIELD_TO_PATH},
            {name_mpi_field, MPI_FIELD_LIMIT,
             .text_fields = 1u << MPI_FIELD_MEMBERS | 1u << MPI_FIELD_PATH}}};

    cursor->wants_recorder_events = cursor->takes_damage_as_loss = true;
    reading.has_failed = !time_edges_find(&edges, process, range);
    VEC_FOR_EACH (thread, &process->threads)
        reading.has_failed |= filter_wants_thread(range->filter, thread) &&
                              !cursor_add(cursor, thread, INT64_MIN, false);
    if (!reading.has_failed) {
        reading.clock = counted_clock_start(&edges);
        for (const litl_event_t *event; !reading.has_failed && (event = cursor_next_mixed(cursor));)
            take_event(&reading, event);
        finish_process(&reading, ((struct io_job *)context)->ends[process->index].time);
    }
    call_decoder_free(&reading.decoders[0]);
    call_decoder_free(&reading.decoders[1]);
    free(edges.items);
    return !reading.has_failed;
}
