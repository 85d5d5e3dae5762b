/* Writes one process's trace from a script, so that a test chooses every time and address.
 *
 * Usage: forge FILE OWNER FLAGS LOST. The last three go in the header. The lines of stdin:
 *   m CHUNK_TYPE BYTE...        a chunk of metadata
 *   r TIME CODE TYPE WORD...    a record
 *   b TIME CODE TYPE BYTE...    a record of any size
 *   p CHUNK_TYPE STREAM THREAD  pack the records so far, as the only chunk of that stream;
 *                               SEQUENCE LOST PAUSE may follow, for one of several */
#include "config.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/pack.h"
#include "format/record.h"
#include "format/writer.h"

static uint8_t records[PACK_MAX_BYTES + 8], *chunk;
static uint64_t numbers[1 << 17];
static size_t used;
static struct writer writer;
static struct packer *packer;

static void check(bool is_fine, const char *what)
{
    if (!is_fine) {
        fprintf(stderr, "forge: trouble with %s\n", what);
        exit(1);
    }
}

static int write_at(void *fd, uint64_t offset, const void *data, size_t size)
{
    check(pwrite(*(int *)fd, data, size, (off_t)offset) == (ssize_t)size, "writing");
    return 0;
}

static void put_metadata(size_t count)
{
    for (size_t i = 1; i < count; i++)
        chunk[CHUNK_HEAD_SIZE + i - 1] = (uint8_t)numbers[i];
    chunk_wrap(chunk, (enum chunk_type)numbers[0], count - 1);
    writer_append(&writer, chunk);
}

static void put_record(size_t count, size_t width)
{
    size_t size = width * (count - 3);

    check(count >= 3 && used + RECORD_HEAD + size <= PACK_MAX_BYTES, "a record");
    uint8_t *payload = record_put_head(records + used, numbers[0], (uint32_t)numbers[1],
                                       (unsigned)numbers[2], size);
    memcpy(payload, numbers + 3, size);
    for (size_t i = 0; width == 1 && i < size; i++)
        payload[i] = (uint8_t)numbers[3 + i];
    used += RECORD_HEAD + size;
}

static void put_packed(size_t count)
{
    struct pack_job job = {
        .records = records,
        .size = used,
        .head.span = {.stream = (uint32_t)numbers[1], .thread = (uint32_t)numbers[2]}};

    if (count == 6) {
        job.head.span.sequence = (uint32_t)numbers[3];
        job.head.lost = numbers[4];
        job.head.pause = (uint32_t)numbers[5];
    }
    pack_records(packer, &job, chunk);
    chunk_wrap(chunk, (enum chunk_type)numbers[0], chunk_total_size(chunk) - CHUNK_HEAD_SIZE);
    writer_append(&writer, chunk);
    used = 0;
}

int main(int argc, char **argv)
{
    static char *line;
    static int fd;

    check(argc == 5 && (fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0666)) >= 0, "the file");
    check((packer = calloc(1, packer_size())) && (chunk = malloc(pack_bound(PACK_MAX_BYTES))),
          "memory");
    writer_init(&writer, write_at, &fd);
    store64(writer.header.id, hash_bytes(0, argv[1], strlen(argv[1])));
    writer.header.owner = strtoull(argv[2], NULL, 10);
    writer.header.flags = (uint16_t)strtoul(argv[3], NULL, 10);
    writer.header.lost = strtoull(argv[4], NULL, 10);
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        size_t count = 0;

        for (char *at = line + 1; *at == ' ' && count < COUNT_OF(numbers);)
            numbers[count++] = strtoull(at, &at, 10);
        if (*line == 'm')
            put_metadata(count);
        else if (*line == 'r' || *line == 'b')
            put_record(count, *line == 'r' ? 8 : 1);
        else
            put_packed(count);
    }
    return writer_close(&writer) || close(fd);
}
