/* Streams through zlib, so memory does not grow with the output. */
#include "config.h"

#include "output/export/gzip.h"

#include <errno.h>

#ifdef HAVE_ZLIB

#define ZLIB_CONST
#include <zlib.h>

#include "analysis/common/must.h"

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8 /* zlib's default */

struct gzip {
    z_stream stream;
    int fd;
    uint64_t size; /* the stream's own count may have only 32 bits */
    uint8_t packed[64 << 10];
};

static int drain(struct gzip *gzip, int flush)
{
    z_stream *stream = &gzip->stream;
    int result;

    do {
        stream->next_out = gzip->packed;
        stream->avail_out = sizeof gzip->packed;
        if (deflate(stream, flush) == Z_STREAM_ERROR)
            return -EIO;
        result = write_fully(gzip->fd, gzip->packed, sizeof gzip->packed - stream->avail_out);
    } while (!result && !stream->avail_out);
    return result;
}

static int encode(void *encoder, const void *data, size_t size)
{
    struct gzip *gzip = encoder;

    gzip->size += size;
    gzip->stream.next_in = data;
    gzip->stream.avail_in = (uInt)size;
    return drain(gzip, Z_NO_FLUSH);
}

int gzip_start(struct out *out, struct report *report)
{
    struct gzip *gzip = must_alloc(1, sizeof *gzip);

    (void)report;
    must(deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                      MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    gzip->fd = out->fd;
    out->encode = encode;
    out->encoder = gzip;
    return 0;
}

uint64_t gzip_finish(struct out *out, bool is_whole)
{
    struct gzip *gzip = out->encoder;
    uint64_t size = gzip->size;

    if (is_whole && !out->error)
        out->error = -drain(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
    out->encode = NULL;
    out->encoder = NULL;
    return size;
}

#else

int gzip_start(struct out *out, struct report *report)
{
    (void)out;
    return report_failure(
        report, ENOTSUP,
        "this build cannot compress; leave out .gz, or install zlib1g-dev and build again");
}

uint64_t gzip_finish(struct out *out, bool is_whole)
{
    (void)out, (void)is_whole;
    return 0;
}

#endif
