/* Writes the traces of a job's ranks through the recorder's own packer, far faster than running it.
 *
 * Usage: ranks FOLDER RANKS CHUNKS [WORD]...
 *
 * Each rank has CHUNKS full chunks, and all ranks cover the same stretch of time. It prints how
 * many events there are. The words:
 *   heap     allocations and frees, instead of messages
 *   text     every message carries a long string
 *   zstd     compress the chunks
 *   killed   leave the last two chunks in a side file
 *   small    a full chunk is 4 KiB of records instead of 128 KiB */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/compress.h"
#include "format/meta.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/side.h"
#include "format/writer.h"

enum { SEND = 1, SENT, PHASE, HEAP };
enum { START = 1000000000, SEGMENT_SIZE = 128 << 10, LARGEST_RECORD = 256, RANKS_PER_HOST = 64 };

static struct {
    const char *folder;
    uint64_t ranks, chunks, events;
    bool heap, text, zstd, killed, small;
    struct packer *packer;
    void *compressor;
    uint8_t *chunk, *compressed, records[SEGMENT_SIZE];
} job;

struct rank {
    uint64_t number, seed, time, step;
    char path[PATH_MAX];
    int fd;
    struct writer writer;
};

static void check(bool is_fine, const char *what)
{
    if (!is_fine) {
        perror(what);
        exit(1);
    }
}

static uint64_t draw(struct rank *rank, uint32_t limit)
{
    rank->seed = rank->seed * 6364136223846793005u + 1442695040888963407u;
    return (rank->seed >> 32) * limit >> 32;
}

static int write_at(void *fd, uint64_t offset, const void *data, size_t size)
{
    check(pwrite(*(int *)fd, data, size, (off_t)offset) == (ssize_t)size, "write");
    return 0;
}

static void put_metadata(struct rank *rank, enum chunk_type type, const uint8_t *end)
{
    chunk_wrap(job.chunk, type, (size_t)(end - job.chunk) - CHUNK_HEAD_SIZE);
    writer_append(&rank->writer, job.chunk);
}

static uint8_t *define(uint8_t *to, unsigned id, unsigned kind, const char *name)
{
    to = meta_put_number(meta_put_number(to, DEFINITION_ID, id), DEFINITION_KIND, kind);
    return meta_put_text(to, DEFINITION_NAME, name);
}

static uint8_t *add_field(uint8_t *to, const char *name, unsigned type)
{
    return meta_put_number(meta_put_text(to, DEFINITION_FIELD_NAME, name), DEFINITION_FIELD_TYPE,
                           type);
}

static void describe(struct rank *rank)
{
    uint8_t *start = job.chunk + CHUNK_HEAD_SIZE, *to;
    char host[32];

    snprintf(host, sizeof host, "node%" PRIu64, rank->number / RANKS_PER_HOST);
    to = meta_put_number(start, PROCESS_PID, 10000 + rank->number % RANKS_PER_HOST);
    to = meta_put_number(to, PROCESS_RANK, rank->number);
    to = meta_put_text(to, PROCESS_HOST, host);
    to = meta_put_text(to, PROCESS_NAME, rank->path + strlen(job.folder) + 1);
    to = meta_put_text(to, PROCESS_COMMAND, "./solver");
    put_metadata(rank, CHUNK_PROCESS, meta_put_text(to, PROCESS_CLOCK, "custom"));

    to = meta_put_number(start, THREAD_NUMBER, 0);
    to = meta_put_number(to, THREAD_TID, 10000 + rank->number % RANKS_PER_HOST);
    put_metadata(rank, CHUNK_THREAD, meta_put_text(to, THREAD_NAME, "solver"));

    to = add_field(define(start, SEND, LITL_KIND_BEGIN, "send"), "to", LITL_FIELD_UINT);
    to = add_field(add_field(to, "bytes", LITL_FIELD_UINT), "step", LITL_FIELD_UINT);
    to = define(to, SENT, LITL_KIND_END, "send");
    to = add_field(define(to, PHASE, LITL_KIND_EVENT, "phase"), "name", LITL_FIELD_STRING);
    put_metadata(rank, CHUNK_DEFINITIONS, define(to, HEAP, DEFINES_HEAP, "malloc"));
}

static uint8_t *put_words(struct rank *rank, uint8_t *to, unsigned code, unsigned type,
                          const uint64_t *words, size_t count)
{
    to = record_put_head(to, rank->time, code, type, 8 * count);
    memcpy(to, words, 8 * count);
    return to + 8 * count;
}

static uint8_t *put_phase(struct rank *rank, uint8_t *to, size_t length)
{
    to = record_put_head(to, rank->time, PHASE, RECORD_NAMED_TEXT, 9 + length + 1);
    memset(to, 0, 9 + length + 1);
    *to = 1;
    for (size_t i = 0; i < length; i++)
        to[9 + i] = (uint8_t)('a' + draw(rank, 26));
    return to + 9 + length + 1;
}

static uint8_t *put_record(struct rank *rank, uint8_t *to)
{
    uint64_t step = rank->step++;

    rank->time += 1 + draw(rank, 200000);
    if (job.heap)
        return put_words(rank, to, HEAP, step % 2 ? RECORD_FREE : RECORD_ALLOC,
                         (uint64_t[]){0x10000000 + 64 * draw(rank, 500), 1 + draw(rank, 64)},
                         2 - step % 2);
    if (job.text || step % 33 == 32)
        return put_phase(rank, to, job.text ? 20 + draw(rank, 160) : 8);
    if (step % 33 % 2)
        return put_words(rank, to, SENT, RECORD_NAMED, &step, 0);
    return put_words(rank, to, SEND, RECORD_NAMED,
                     (uint64_t[]){draw(rank, 20000), 8 * draw(rank, 8192), step}, 3);
}

/* Returns how many bytes of records it made. */
static size_t fill_segment(struct rank *rank)
{
    uint8_t *to = job.records;

    for (; to + LARGEST_RECORD < job.records + (job.small ? 4096 : SEGMENT_SIZE); job.events++)
        to = put_record(rank, to);
    return (size_t)(to - job.records);
}

static void put_chunk(struct rank *rank, uint32_t sequence)
{
    struct pack_job pack = {.records = job.records,
                            .size = fill_segment(rank),
                            .is_for_compression = job.zstd,
                            .head.span = {.stream = 1, .sequence = sequence}};

    pack_records(job.packer, &pack, job.chunk);
    bool is_compressed =
        job.zstd && pack_compress(job.compressor, &pack, job.chunk, job.compressed);
    writer_append(&rank->writer, is_compressed ? job.compressed : job.chunk);
}

static void put_side_file(struct rank *rank, uint32_t first, uint32_t count)
{
    struct side_region region = {.size = SIDE_HEAD_SIZE + (uint64_t)count * SEGMENT_SIZE,
                                 .segment_size = SEGMENT_SIZE,
                                 .segment_count = count,
                                 .stream = 1,
                                 .sequence = first + count - 1};
    struct side_header header = {.abi = SIDE_ABI,
                                 .size = sizeof header,
                                 .end = sizeof header + region.size,
                                 .written = rank->writer.end};
    char path[PATH_MAX];

    memcpy(header.magic, SIDE_MAGIC, sizeof header.magic);
    memcpy(header.id, rank->writer.header.id, sizeof header.id);
    check(side_path(path, sizeof path, NULL, rank->path, header.id), rank->path);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    check(fd >= 0 && !ftruncate(fd, (off_t)header.end), path);
    write_at(&fd, 0, &header, sizeof header);
    write_at(&fd, sizeof header, &region, sizeof region);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = sizeof header + SIDE_HEAD_SIZE + (uint64_t)i * SEGMENT_SIZE;
        struct side_segment segment = {.state = SEGMENT_FULL,
                                       .stream = 1,
                                       .sequence = first + i,
                                       .used = (uint32_t)fill_segment(rank)};

        write_at(&fd, offset, &segment, sizeof segment);
        write_at(&fd, offset + SIDE_HEAD_SIZE, job.records, segment.used);
    }
    close(fd);
}

static void write_rank(uint64_t number)
{
    struct rank rank = {.number = number, .seed = number * 0x9e3779b97f4a7c15u, .time = START};
    uint32_t unflushed = job.killed ? (uint32_t)MIN(job.chunks, 2) : 0, sequence = 0;

    snprintf(rank.path, sizeof rank.path, "%s/run.r%" PRIu64 ".litl", job.folder, number);
    check((rank.fd = open(rank.path, O_WRONLY | O_CREAT | O_TRUNC, 0666)) >= 0, rank.path);
    writer_init(&rank.writer, write_at, &rank.fd);
    store64(rank.writer.header.id, hash_bytes(0, rank.path, strlen(rank.path)));
    store64(rank.writer.header.id + 8, number + 1);
    describe(&rank);
    while (sequence + unflushed < job.chunks)
        put_chunk(&rank, sequence++);
    if (job.killed) {
        writer_put_header(&rank.writer);
        put_side_file(&rank, sequence, unflushed);
    } else {
        writer_close(&rank.writer);
    }
    close(rank.fd);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    job.folder = argv[1];
    job.ranks = strtoull(argv[2], NULL, 10);
    job.chunks = strtoull(argv[3], NULL, 10);
    for (int i = 4; i < argc; i++) {
        job.heap |= !strcmp(argv[i], "heap");
        job.text |= !strcmp(argv[i], "text");
        job.zstd |= !strcmp(argv[i], "zstd");
        job.killed |= !strcmp(argv[i], "killed");
        job.small |= !strcmp(argv[i], "small");
    }
    job.packer = calloc(1, packer_size());
    job.compressor = calloc(1, compress_workspace_size() + 8);
    job.chunk = malloc(pack_bound(SEGMENT_SIZE));
    job.compressed = malloc(pack_bound(SEGMENT_SIZE));
    check(job.packer && job.compressor && job.chunk && job.compressed, "memory");
    for (uint64_t number = 0; number < job.ranks; number++)
        write_rank(number);
    printf("%" PRIu64 "\n", job.events);
    return 0;
}
