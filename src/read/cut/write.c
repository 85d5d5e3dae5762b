/* Writes a planned cut as a member: its metadata, what marks it as a part, and its streams. */
#include "config.h"

#include <errno.h>

#include "format/mpi_counts.h"
#include "read/cut/state.h"
#include "read/walk.h"

#define ITEMS_TARGET ((size_t)256 << 10)

struct writing {
    struct cut *cut;
    struct writer writer;
    int result;
    enum chunk_type type;
    VEC(uint8_t) chunk; /* a head, and the items so far */
};

static void end_items(struct writing *writing, enum chunk_type next_type)
{
    if (!writing->result && writing->chunk.count > CHUNK_HEAD_SIZE) {
        chunk_wrap(writing->chunk.items, writing->type, writing->chunk.count - CHUNK_HEAD_SIZE);
        writing->result = writer_append(&writing->writer, writing->chunk.items);
    }
    writing->chunk.count = CHUNK_HEAD_SIZE;
    writing->type = next_type;
}

static void put_bytes(struct writing *writing, unsigned tag, const void *data, size_t size)
{
    if (!writing->result &&
        !vec_reserve(&writing->chunk, writing->chunk.count + size + META_OVERHEAD))
        writing->result = report_no_memory(writing->cut->report);
    if (!writing->result)
        writing->chunk.count =
            (size_t)(meta_put_bytes(writing->chunk.items + writing->chunk.count, tag, data, size) -
                     writing->chunk.items);
}

static void put_text(struct writing *writing, unsigned tag, const char *text)
{
    put_bytes(writing, tag, text, strlen(text));
}

static void put_number(struct writing *writing, unsigned tag, uint64_t number)
{
    uint8_t bytes[2 * VARINT_MAX];

    put_bytes(writing, tag, bytes, (size_t)(varint_put(bytes, number) - bytes));
}

/* One that has no event in the window may still have time there, until it is joined. */
bool cut_describes(const struct cut *cut, const struct cut_thread *thread)
{
    const struct process *process = cut->process;

    return thread->is_wanted &&
           (thread->has_output ||
            (thread->began_earlier &&
             (thread->goes_on || thread->thread->info.tid == (uint64_t)process->info.pid ||
              process->tracers >> TRACER_PTHREAD & 1)));
}

static int number_output(void *context, struct cut_output *output)
{
    struct writing *writing = context;
    struct cut *cut = writing->cut;

    if (!output->pieces.count)
        return 0;
    while (!output->has_number) {
        output->number = ++cut->next_stream;
        output->has_number = !table_get(&cut->process->stream_numbers, output->number);
    }
    if (output->is_earlier)
        put_number(writing, PROCESS_EARLIER_STREAM, output->number);
    return 0;
}

static void describe_legacy(struct writing *writing)
{
    const struct process *process = writing->cut->process;

    put_text(writing, PROCESS_NAME, process->info.name);
    put_text(writing, PROCESS_HOST, process->info.host);
    put_text(writing, PROCESS_SYSTEM, process->system);
    put_number(writing, PROCESS_BUFFER_SIZE, process->buffer_size);
    put_number(writing, PROCESS_WORD_SIZE, process->word_size);
    put_number(writing, PROCESS_BIG_ENDIAN, process->is_big_endian);
}

static void describe_process(struct writing *writing)
{
    struct cut *cut = writing->cut;
    const struct process *process = cut->process;

    end_items(writing, CHUNK_PROCESS);
    if (process->legacy)
        describe_legacy(writing);
    if (!cut->has_command && *process->info.command)
        put_bytes(writing, PROCESS_COMMAND, process->info.command,
                  strlen(process->info.command) + 1);
    if (cut->from > INT64_MIN)
        put_number(writing, PROCESS_KEPT_FROM, (uint64_t)cut->from);
    if (cut->goes_on)
        put_number(writing, PROCESS_KEPT_UNTIL, (uint64_t)cut->last + 1);
    if (!cut->request.positions)
        put_number(writing, PROCESS_ORIGIN,
                   (uint64_t)cut_own_time(process, cut->request.filter->origin));
    if (cut->lacks_threads)
        put_number(writing, PROCESS_LACKS_THREADS, 1);
    if (cut->request.fork_count && (!process->kept.has_from || process->kept.has_fork_blocks))
        put_number(writing, PROCESS_HAS_FORK_BLOCKS, 1);
    cut_visit_outputs(cut, number_output, writing);
}

static void describe_threads(struct writing *writing)
{
    const struct cut *cut = writing->cut;

    end_items(writing, CHUNK_THREAD);
    VEC_FOR_EACH (input, &cut->process->threads) {
        const struct cut_thread *thread = table_get(&cut->threads, input->number);

        if (!cut_describes(cut, thread))
            continue;
        if (writing->chunk.count > ITEMS_TARGET)
            end_items(writing, CHUNK_THREAD);
        put_number(writing, THREAD_NUMBER, input->number);
        put_number(writing, THREAD_TID, input->info.tid);
        put_number(writing, THREAD_HANDLE, input->info.handle);
        if (thread->began_earlier)
            put_number(writing, THREAD_BEGAN_EARLIER, thread->tracers);
        if (thread->goes_on && cut->goes_on)
            put_number(writing, THREAD_GOES_ON, 1);
    }
}

static void define_counts(struct writing *writing)
{
    const struct cut_kind *kind = table_get(&writing->cut->kinds, MPI_COUNT_ID);
    const struct definition *definition = &writing->cut->counts.definition;

    if (!kind || kind->definition != definition || !kind->is_used)
        return;
    end_items(writing, CHUNK_DEFINITIONS);
    put_number(writing, DEFINITION_ID, MPI_COUNT_ID);
    put_number(writing, DEFINITION_KIND, definition->kind);
    put_text(writing, DEFINITION_NAME, definition->name);
    put_number(writing, DEFINITION_TRACER, definition->tracer);
    put_number(writing, DEFINITION_OPERATION, definition->operation);
    for (uint32_t i = 0; i < definition->field_count; i++) {
        put_text(writing, DEFINITION_FIELD_NAME, definition->fields[i].name);
        put_number(writing, DEFINITION_FIELD_TYPE, definition->fields[i].type);
    }
}

/* Messages pair by their order, which is not known from some of a rank's calls. */
static void describe_missing_calls(struct writing *writing)
{
    const struct cut *cut = writing->cut;
    bool keeps_mpi = false;

    for (size_t i = 0; i < cut->kinds.capacity; i++) {
        const struct cut_kind *kind = cut->kinds.slots[i].value;

        keeps_mpi |= kind && kind->is_used && kind->is_mpi;
    }
    if (!keeps_mpi || !cut->drops_mpi)
        return;
    end_items(writing, CHUNK_OUTCOME);
    put_number(writing, OUTCOME_UNSEEN_CAUSE, UNSEEN_CALLS);
    put_text(writing, OUTCOME_UNSEEN_SUBJECT, "MPI calls that a cut has left out");
    writing->writer.header.flags |= HEADER_UNSEEN;
}

static bool read_piece(struct writing *writing, const struct cut_piece *piece)
{
    struct cut *cut = writing->cut;
    uint8_t *chunk = writing->chunk.items;

    return piece->is_new
               ? spill_read(&cut->spill, piece->place, chunk, CHUNK_HEAD_SIZE + (size_t)piece->size)
               : !walk_read(cut->process, piece->place, piece->size, chunk);
}

static int write_piece(struct writing *writing, const struct cut_output *output,
                       const struct cut_piece *piece)
{
    struct cut *cut = writing->cut;
    const struct thread *thread = output->thread ? output->thread->thread : NULL;
    struct events_head head;

    if (!vec_reserve(&writing->chunk, CHUNK_HEAD_SIZE + (size_t)piece->size + COLUMN_SLACK))
        return report_no_memory(cut->report);
    if (!read_piece(writing, piece))
        return report_failure(cut->report, EIO, "%s: changed while it was read",
                              cut->process->source->path);
    uint8_t *chunk = writing->chunk.items;
    events_head_decode(chunk + CHUNK_HEAD_SIZE, &head);
    head.span.stream = output->number;
    head.span.thread = thread ? thread->number : 0;
    head.span.sequence = piece->sequence;
    head.handle = thread ? thread->info.handle : 0;
    head.tid = thread ? (uint32_t)thread->info.tid : 0;
    head.lost = piece->lost;
    head.pause = piece->pause;
    events_head_encode(chunk + CHUNK_HEAD_SIZE, &head);
    chunk_wrap(chunk, thread ? CHUNK_EVENTS : CHUNK_STACKS, piece->size);
    return writer_append(&writing->writer, chunk);
}

static int write_output(void *context, struct cut_output *output)
{
    int result = 0;

    for (size_t i = 0; !result && i < output->pieces.count; i++)
        result = write_piece(context, output, &output->pieces.items[i]);
    return result;
}

/* A LiTL process gets an id from what else tells it apart. */
static struct header make_header(const struct cut *cut)
{
    const struct process *process = cut->process;
    struct header header = process->legacy ? (struct header){0} : process->header;

    if (process->legacy) {
        store64(header.id, trace_set_identity(process));
        store64(header.id + 8, ~trace_set_identity(process));
        header.flags = process->info.ending == LITL_ENDING_UNFINISHED ? HEADER_NOT_FINALIZED : 0;
    }
    header.version = FORMAT_VERSION;
    header.kind = HEADER_PROCESS;
    header.lost = cut->lost;
    if (cut->goes_on)
        header.flags &= (uint16_t)~HEADER_NOT_FINALIZED;
    return header;
}

int cut_write(struct cut *cut, writer_fn *write, void *context, uint64_t *size)
{
    struct writing writing = {cut, .result = 0};
    struct writer *writer = &writing.writer;

    writer_init(writer, write, context);
    writer->header = make_header(cut);
    if (!cut->process->legacy)
        writing.result = cut_copy_metadata(cut, writer);
    describe_process(&writing);
    describe_threads(&writing);
    define_counts(&writing);
    describe_missing_calls(&writing);
    end_items(&writing, CHUNK_EVENTS);
    int result = writing.result ? writing.result : cut_visit_outputs(cut, write_output, &writing);
    if (cut->is_damaged)
        writer->header.flags |= HEADER_INCOMPLETE;
    if (!result && !(result = writer_close(writer)) && !writer->header.index)
        result = -EIO; /* `write` has said why */
    *size = writer->end;
    free(writing.chunk.items);
    return result;
}
