/* Keeps a ring of blocks. The thread that fills them formats some too, whenever the ring is full.
 */
#include "config.h"

#include "output/export/block_writer.h"

#include "base/changes.h"
#include "base/thread_pool.h"

/* More would only wait for the one that notes the records. */
#define THREADS_MAX 8
#define BLOCKS_PER_THREAD 4

/* Fewer are not worth starting threads for. */
#define EVENTS_MIN 20000

struct block {
    struct out records, text;
    bool is_formatted;
};

struct block_writer {
    struct export *export;
    const struct block_format *format;
    size_t size; /* of the ring */

    pthread_mutex_t lock; /* guards the rest, but for the contents of blocks */
    struct changes changes;
    size_t filled, begun, written;
    bool is_writing, has_ended;
    int error;
    uint64_t omitted[OMISSIONS];
    struct block blocks[THREADS_MAX * BLOCKS_PER_THREAD];
};

/* This and the next are called with the lock, and release it while they work. */
static void write_ready_blocks(struct block_writer *writer)
{
    const struct out *out = &writer->export->out;
    struct block *block;

    while (!writer->is_writing &&
           (block = &writer->blocks[writer->written % writer->size])->is_formatted) {
        struct out *text = &block->text;
        int error = writer->error ? writer->error : text->error;

        writer->is_writing = true;
        pthread_mutex_unlock(&writer->lock);
        if (!error)
            error = -out->encode(out->encoder, text->start, (size_t)(text->at - text->start));
        text->at = text->start;
        pthread_mutex_lock(&writer->lock);
        writer->error = error;
        writer->is_writing = block->is_formatted = false;
        writer->written++;
        changes_announce(&writer->changes);
    }
}

static void format_or_wait(struct block_writer *writer)
{
    if (writer->begun == writer->filled) {
        changes_await(&writer->changes, &writer->lock);
        return;
    }
    struct block *block = &writer->blocks[writer->begun++ % writer->size];
    struct out text = block->text; /* a copy, since blocks share cache lines */
    uint64_t omitted[OMISSIONS] = {0};

    pthread_mutex_unlock(&writer->lock);
    if (out_check(&text, text.start || out_init(&text, -1)))
        writer->format->put_text(&text, block->records.start, block->records.at, omitted);
    pthread_mutex_lock(&writer->lock);
    for (size_t i = 0; i < OMISSIONS; i++)
        writer->omitted[i] += omitted[i];
    block->text = text;
    block->is_formatted = true;
    write_ready_blocks(writer);
}

void block_writer_put(struct block_writer *writer, struct out *records)
{
    struct block *block = &writer->blocks[writer->filled % writer->size];
    struct out *out = &writer->export->out, empty = block->records;

    if (out->error || !out_check(out, !records->error && (empty.start || out_init(&empty, -1)))) {
        records->at = records->start;
        return;
    }
    block->records = *records;
    *records = empty;
    records->at = records->start;
    pthread_mutex_lock(&writer->lock);
    writer->filled++;
    changes_announce(&writer->changes);
    while (writer->filled - writer->written == writer->size)
        format_or_wait(writer);
    out->error = writer->error;
    pthread_mutex_unlock(&writer->lock);
}

static void work(void *context, size_t task, unsigned thread)
{
    struct block_writer *writer = context;

    (void)thread;
    if (!task)
        writer->format->note_records(writer->format->context, writer);
    pthread_mutex_lock(&writer->lock);
    if (!task) {
        writer->has_ended = true;
        changes_announce(&writer->changes);
    }
    while (!writer->has_ended || writer->begun < writer->filled)
        format_or_wait(writer);
    pthread_mutex_unlock(&writer->lock);
}

void block_writer_run(struct export *export, const struct block_format *format)
{
    /* Compression takes far longer, and has all the threads. Progress counts each event twice. */
    unsigned threads = export->file.gzip || export->total / 2 < EVENTS_MIN
                           ? 1
                           : MIN(MAX(export->input->jobs, 1), THREADS_MAX);
    struct block_writer writer = {export, format, threads > 1 ? threads * BLOCKS_PER_THREAD : 1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changes = CHANGES_INITIALIZER};

    export->file.has_spare_thread = false;
    if (out_flush(&export->out))
        return;
    struct thread_pool *pool = threads > 1 ? thread_pool_start(threads) : NULL;
    thread_pool_run(pool, threads, work, &writer);
    thread_pool_end(pool);
    if (!export->out.error)
        export->out.error = writer.error;
    for (size_t i = 0; i < OMISSIONS; i++)
        export->omitted[i] += writer.omitted[i];
    for (size_t i = 0; i < writer.size; i++) {
        out_free(&writer.blocks[i].records);
        out_free(&writer.blocks[i].text);
    }
}
