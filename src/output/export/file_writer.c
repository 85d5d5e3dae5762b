/* Writes behind the thread that formats. */
#include "config.h"

#include "output/export/file_writer.h"

#include "base/out.h"
#include "output/export/gzip_writer.h"

#define SLOT_SIZE ((size_t)128 << 10)

/* A smaller file is not worth a thread. */
#define DIRECT_SIZE (PIPELINE_SLOTS * SLOT_SIZE)

static int write_slot(void *context, unsigned slot, struct report *report)
{
    struct file_writer *writer = context;
    int result = write_fully(writer->fd, writer->buffers + slot * SLOT_SIZE, writer->used[slot]);

    (void)report;
    writer->used[slot] = 0;
    return result ? result : 1;
}

static void start_thread(struct file_writer *writer)
{
    writer->has_spare_thread = false;
    if (!(writer->buffers = malloc(PIPELINE_SLOTS * SLOT_SIZE)))
        return;
    writer->pipeline = (struct pipeline){write_slot, writer, .report = &writer->unheard};
    pipeline_start(&writer->pipeline, 2);
    writer->slot = pipeline_next(&writer->pipeline);
}

int file_writer_put(void *context, const void *data, size_t size)
{
    struct file_writer *writer = context;

    writer->size += size;
    if (writer->gzip)
        return gzip_writer_put(writer->gzip, data, size);
    if (writer->has_spare_thread && !writer->buffers && writer->size > DIRECT_SIZE)
        start_thread(writer);
    if (!writer->buffers)
        return write_fully(writer->fd, data, size);
    for (const char *from = data; size && writer->slot >= 0;) {
        size_t *used = &writer->used[writer->slot], piece = MIN(size, SLOT_SIZE - *used);

        memcpy(writer->buffers + (size_t)writer->slot * SLOT_SIZE + *used, from, piece);
        from += piece;
        size -= piece;
        if ((*used += piece) == SLOT_SIZE)
            writer->slot = pipeline_next(&writer->pipeline);
    }
    return writer->pipeline.result;
}

int file_writer_close(struct file_writer *writer, bool is_whole)
{
    if (writer->gzip)
        return gzip_writer_close(writer->gzip, is_whole);
    if (!writer->buffers)
        return 0;
    /* The last slot has been written when it comes round again. */
    for (unsigned i = 0; is_whole && i < PIPELINE_SLOTS; i++)
        pipeline_next(&writer->pipeline);
    int result = pipeline_stop(&writer->pipeline);
    free(writer->buffers);
    return result;
}
