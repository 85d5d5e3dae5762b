/* Makes the streams of a cut: lists the chunks that can be copied, and packs the other events. */
#include "config.h"

#include "format/compress.h"
#include "format/pack.h"
#include "read/cut/state.h"

#define SPILL_LIMIT ((size_t)1 << 20)

static void add_piece(struct cut *cut, struct cut_output *output, struct cut_piece piece)
{
    piece.sequence = output->sequence++;
    piece.lost = output->lost;
    piece.pause = output->pause;
    output->lost = output->pause = 0;
    cut->has_failed |= !vec_push(&output->pieces, piece);
    if (output->thread)
        output->thread->has_output = true;
}

static const uint8_t *pack(struct cut *cut, struct pack_job *job)
{
    size_t bound = pack_bound(job->size);

    job->is_for_compression = cut->is_compressed;
    if ((!cut->packer && !(cut->packer = calloc(1, packer_size()))) ||
        (cut->is_compressed && !cut->compressor &&
         !(cut->compressor = calloc(1, compress_workspace_size()))) ||
        !vec_reserve(&cut->packed, bound << cut->is_compressed))
        return NULL;
    uint8_t *chunk = cut->packed.items;
    pack_records(cut->packer, job, chunk);
    return cut->is_compressed && pack_compress(cut->compressor, job, chunk, chunk + bound)
               ? chunk + bound
               : chunk;
}

void cut_end_chunk(struct cut *cut, struct cut_output *output)
{
    struct pack_job job = {output->records.items, output->records.count,
                           .may_have_calls = cut->has_calls};

    if (!job.size)
        return;
    memset(output->records.items + job.size, 0, COLUMN_SLACK);
    output->records.count = 0;
    const uint8_t *chunk = pack(cut, &job);
    uint64_t place =
        chunk ? spill_add(&cut->spill, chunk, chunk_total_size(chunk), SPILL_LIMIT) : 0;
    cut->has_failed |= !place;
    if (place)
        add_piece(cut, output,
                  (struct cut_piece){place, .size = load32(chunk + 8), .is_new = true});
}

void cut_put_chunk(struct cut *cut, struct cut_output *output, const struct cut_chunk *chunk)
{
    cut_end_chunk(cut, output);
    add_piece(cut, output, (struct cut_piece){chunk->entry.offset, .size = chunk->entry.size});
}

/* A file may hold layouts that no recorder makes, and parameters too wide for this machine's. */
static bool has_record_form(const struct cut_event *event)
{
    const struct carry_event *stored = &event->stored;

    if (stored->type == RECORD_RAW || stored->type == RECORD_PACKED)
        return !event->has_tail || !event->bytes;
    for (size_t i = 0; stored->type == RECORD_REGULAR && i < stored->word_count; i++)
        if (stored->words[i] != (litl_param_t)stored->words[i] || i == LITL_MAX_FIELDS)
            return false;
    return !(event->bytes % 8) && event->has_tail == (stored->type == RECORD_NAMED_TEXT) &&
           stored->type < RECORD_RECALLED;
}

static size_t payload_size(const struct cut_event *event)
{
    if (event->stored.type == RECORD_REGULAR)
        return event->stored.word_count * sizeof(litl_param_t);
    return (event->stored.type == RECORD_NAMED_TEXT) + event->bytes + event->stored.tail_size;
}

/* LiTL's three types have layouts of their own. */
static void put_coded_record(uint8_t *record, const struct cut_event *event, size_t size)
{
    const struct carry_event *stored = &event->stored;
    uint8_t *to = record_put_head(record, (uint64_t)stored->time, stored->code, stored->type, size);

    for (size_t i = 0; 8 * i < event->bytes; i++)
        if (stored->type == RECORD_REGULAR)
            memcpy(to + i * sizeof(litl_param_t), &(litl_param_t){(litl_param_t)stored->words[i]},
                   sizeof(litl_param_t));
        else
            store64(to + 8 * i, stored->words[i]);
    if (stored->tail_size)
        memcpy(to + event->bytes, stored->tail, stored->tail_size);
}

void cut_put(struct cut *cut, struct cut_output *output, const struct cut_event *event)
{
    size_t payload = payload_size(event), size = record_head_size(event->stored.type) + payload;
    bool is_stack = event->stored.type == RECORD_SITE || event->stored.type == RECORD_FRAME;

    if (!has_record_form(event) || is_stack != !output->thread || payload > MAX_EVENT_BYTES) {
        cut->unpackable++;
        return;
    }
    if (output->records.count + size > PACK_MAX_BYTES)
        cut_end_chunk(cut, output);
    if (!vec_reserve(&output->records, output->records.count + size + COLUMN_SLACK)) {
        cut->has_failed = true;
        return;
    }
    uint8_t *record = output->records.items + output->records.count;
    if (event->stored.type <= RECORD_PACKED)
        put_coded_record(record, event, payload);
    else
        carry_put_record(record, &event->stored);
    record[RECORD_TYPE] |= event->flags;
    output->records.count += size;
}

void cut_keep(struct cut *cut, struct cut_output *output, const struct cut_event *event)
{
    cut_use(cut, output->thread, event);
    cut_put(cut, output, event);
}

/* Readers take a gap in the sequence for the place of damage. */
void cut_pass_chunks(struct cut *cut, struct cut_stream *stream, size_t end)
{
    struct cut_output *output = &stream->output;

    for (; stream->passed < end; stream->passed++) {
        const struct cut_chunk *chunk = &stream->chunks.items[stream->passed];
        bool has_gap =
            chunk->is_damaged || (stream->passed && chunk->is_opened && chunk[-1].is_opened &&
                                  chunk->sequence - chunk[-1].sequence > 1);
        uint32_t pause = chunk->entry.earliest >= cut->from ? chunk->pause : 0;

        cut->is_compressed |= chunk->is_compressed;
        if (has_gap || chunk->lost || pause)
            cut_end_chunk(cut, output);
        output->sequence += has_gap;
        output->lost += chunk->lost;
        output->pause += MIN(pause, UINT32_MAX - output->pause);
    }
}

/* A free comes before a later allocation of its address that has the same time. */
int cut_visit_outputs(struct cut *cut, int (*visit)(void *context, struct cut_output *output),
                      void *context)
{
    int result = visit(context, &cut->frames);

    VEC_FOR_EACH (stream, &cut->streams) {
        struct cut_output *outputs[] = {&stream->thread->released, &stream->thread->forked,
                                        &stream->earlier, &stream->output};

        for (size_t i = stream == stream->thread->first ? 0 : 2; !result && i < 4; i++)
            result = visit(context, outputs[i]);
    }
    return result;
}

void cut_finish_output(struct cut *cut, struct cut_output *output)
{
    cut_end_chunk(cut, output);
    free(output->records.items);
    memset(&output->records, 0, sizeof output->records);
}
