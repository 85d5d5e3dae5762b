/* Deflates blocks apart, each knowing the text before it, and joins them into one member: not every
 * viewer reads a second. */
#include "config.h"

#include "output/export/gzip_writer.h"

#include <stdlib.h>

#include "base/out.h"
#include "base/parallel.h"

#ifdef HAVE_ZLIB

#define ZLIB_CONST
#include <zlib.h>

#define HISTORY ((size_t)32 << 10)
#define BLOCK ((size_t)256 << 10)
#define PACKED_BOUND (BLOCK + BLOCK / 8)
#define BLOCKS_PER_THREAD 8
#define THREADS_MAX 64

struct packed_block {
    size_t size;
    uLong crc;
    uint8_t bytes[PACKED_BOUND];
};

struct gzip_writer {
    int fd;
    unsigned threads;
    uint64_t done; /* bytes that have been compressed */
    uLong crc;
    bool is_last;
    size_t used, room;
    uint8_t *text; /* after HISTORY bytes of what came before */
    struct packed_block *blocks;
};

static size_t block_size(const struct gzip_writer *writer, size_t block)
{
    return MIN(BLOCK, writer->used - block * BLOCK);
}

static bool ends_stream(const struct gzip_writer *writer, size_t block)
{
    return writer->is_last && block_size(writer, block) < BLOCK;
}

static int compress_block(void *context, size_t block, unsigned thread, struct report *report)
{
    const struct gzip_writer *writer = context;
    struct packed_block *packed = &writer->blocks[block];
    const uint8_t *text = writer->text + HISTORY + block * BLOCK;
    z_stream stream = {.next_in = text,
                       .avail_in = (uInt)block_size(writer, block),
                       .next_out = packed->bytes,
                       .avail_out = PACKED_BOUND};

    (void)thread, (void)report;
    packed->crc = crc32(0, text, stream.avail_in);
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY))
        return -ENOMEM;
    if (block || writer->done)
        deflateSetDictionary(&stream, text - HISTORY, HISTORY);
    int status = deflate(&stream, ends_stream(writer, block) ? Z_FINISH : Z_SYNC_FLUSH);
    packed->size = stream.total_out;
    deflateEnd(&stream);
    return status < 0 || !stream.avail_out ? -EIO : 0;
}

static int write_block(void *context, size_t block, struct report *report)
{
    struct gzip_writer *writer = context;
    const struct packed_block *packed = &writer->blocks[block];

    (void)report;
    writer->crc = crc32_combine(writer->crc, packed->crc, (z_off_t)block_size(writer, block));
    return write_fully(writer->fd, packed->bytes, packed->size);
}

/* The last block is one that is not full, and may be empty. */
static int compress_text(struct gzip_writer *writer)
{
    static const uint8_t header[10] = {0x1f, 0x8b, Z_DEFLATED, [9] = 3 /* Unix */};
    struct parallel parallel = {writer->threads, writer->used / BLOCK + writer->is_last, writer,
                                compress_block, .finish = write_block};
    struct report unheard = {0};
    int result = writer->done ? 0 : write_fully(writer->fd, header, sizeof header);

    if (!result)
        result = parallel_run(&parallel, &unheard);
    memmove(writer->text, writer->text + writer->used, HISTORY);
    writer->done += writer->used;
    writer->used = 0;
    return result;
}

int gzip_writer_open(struct gzip_writer **opened, int fd, unsigned threads, struct report *report)
{
    struct gzip_writer *writer = calloc(1, sizeof *writer);

    threads = MAX(1, MIN(threads, THREADS_MAX));
    size_t count = threads > 1 ? (size_t)threads * BLOCKS_PER_THREAD : 1;
    if (!writer)
        return report_no_memory(report);
    *writer = (struct gzip_writer){fd, threads, .room = count * BLOCK,
                                   .text = malloc(HISTORY + count * BLOCK),
                                   .blocks = malloc(count * sizeof *writer->blocks)};
    if (!writer->text || !writer->blocks) {
        gzip_writer_close(writer, false);
        return report_no_memory(report);
    }
    *opened = writer;
    return 0;
}

int gzip_writer_put(struct gzip_writer *writer, const void *data, size_t size)
{
    int result = 0;

    for (const char *from = data; !result && size;) {
        size_t piece = MIN(size, writer->room - writer->used);

        memcpy(writer->text + HISTORY + writer->used, from, piece);
        from += piece;
        size -= piece;
        if ((writer->used += piece) == writer->room)
            result = compress_text(writer);
    }
    return result;
}

int gzip_writer_close(struct gzip_writer *writer, bool is_whole)
{
    uint8_t trailer[8];

    writer->is_last = true;
    int result = is_whole ? compress_text(writer) : 0;
    store32(trailer, (uint32_t)writer->crc);
    store32(trailer + 4, (uint32_t)writer->done);
    if (is_whole && !result)
        result = write_fully(writer->fd, trailer, sizeof trailer);
    free(writer->text);
    free(writer->blocks);
    free(writer);
    return result;
}

#else

int gzip_writer_open(struct gzip_writer **writer, int fd, unsigned threads, struct report *report)
{
    (void)writer, (void)fd, (void)threads;
    return report_failure(
        report, ENOTSUP,
        "this build cannot compress; leave out .gz, or install zlib1g-dev and build again");
}

int gzip_writer_put(struct gzip_writer *writer, const void *data, size_t size)
{
    (void)writer, (void)data, (void)size;
    return -ENOTSUP;
}

int gzip_writer_close(struct gzip_writer *writer, bool is_whole)
{
    (void)writer, (void)is_whole;
    return -ENOTSUP;
}

#endif
