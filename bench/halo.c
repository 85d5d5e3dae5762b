/* Writes the traces of a job that is too large to run here. At each step, every rank works for a
 * random time, exchanges messages with its two neighbours, and joins an MPI_Allreduce. It prints
 * how long they wait in all. Usage: halo FOLDER RANKS EVENTS [stray]. With the last word, each
 * rank first sends a message that is never received. */
#include "config.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/meta.h"
#include "format/mpi_events.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/tracers.h"
#include "format/writer.h"
#include "litl.h"

#define STEP_EVENTS 16
#define STEP_NS 100000
#define START 1000000
#define CALL_NS 300

enum { COMM = 1, IRECV, ISEND = 4, WAITALL = 6, RECEIVED = 8, SENT, ALLREDUCE };

/* An end follows its begin. */
static const struct {
    const char *name;
    unsigned kind, operation;
    const char *fields[6];
} definitions[] = {
    [COMM] = {"mpi_comm", LITL_KIND_EVENT, MPI_OP_COMM_MEMBERS, {"comm", "size", "members"}},
    {"MPI_Irecv", LITL_KIND_BEGIN, MPI_OP_RECEIVE, {"comm", "peer", "tag", "request"}},
    {"MPI_Irecv", LITL_KIND_END, MPI_OP_RECEIVE, {0}},
    {"MPI_Isend", LITL_KIND_BEGIN, MPI_OP_SEND, {"comm", "peer", "tag", "bytes", "request"}},
    {"MPI_Isend", LITL_KIND_END, MPI_OP_SEND, {0}},
    {"MPI_Waitall", LITL_KIND_BEGIN, MPI_OP_WAIT, {"requests"}},
    {"MPI_Waitall", LITL_KIND_END, MPI_OP_WAIT, {0}},
    {"mpi_complete", LITL_KIND_EVENT, MPI_OP_COMPLETE, {"peer", "tag", "bytes", "request"}},
    {"mpi_complete", LITL_KIND_EVENT, MPI_OP_COMPLETE, {"request"}},
    {"MPI_Allreduce", LITL_KIND_BEGIN, MPI_OP_ALLREDUCE, {"comm", "bytes", "received"}},
    {"MPI_Allreduce", LITL_KIND_END, MPI_OP_ALLREDUCE, {0}}};

static uint8_t records[PACK_MAX_BYTES + 8], *chunk;
static size_t used;
static uint32_t sequence;
static struct writer writer;
static struct packer *packer;
static uint64_t ranks;

static int write_at(void *fd, uint64_t offset, const void *data, size_t size)
{
    if (pwrite(*(int *)fd, data, size, (off_t)offset) != (ssize_t)size)
        exit(1);
    return 0;
}

static void put_metadata(enum chunk_type type, const uint8_t *end)
{
    chunk_wrap(chunk, type, (size_t)(end - chunk) - CHUNK_HEAD_SIZE);
    writer_append(&writer, chunk);
}

static void describe(uint64_t rank)
{
    uint8_t *start = chunk + CHUNK_HEAD_SIZE, *to = meta_put_number(start, PROCESS_PID, rank + 1);

    to = meta_put_number(meta_put_number(to, PROCESS_RANK, rank), PROCESS_WORLD_SIZE, ranks);
    to = meta_put_text(meta_put_text(to, PROCESS_HOST, "node"), PROCESS_CLOCK, "counter");
    put_metadata(CHUNK_PROCESS, meta_put_number(to, PROCESS_START, START));
    put_metadata(CHUNK_THREAD,
                 meta_put_number(meta_put_number(start, THREAD_NUMBER, 0), THREAD_TID, rank + 1));
    for (size_t id = COMM; id < COUNT_OF(definitions); id++) {
        to = meta_put_number(meta_put_number(start, DEFINITION_ID, id), DEFINITION_KIND,
                             definitions[id].kind);
        to = meta_put_text(to, DEFINITION_NAME, definitions[id].name);
        for (const char *const *field = definitions[id].fields; *field; field++)
            to = meta_put_number(meta_put_text(to, DEFINITION_FIELD_NAME, *field),
                                 DEFINITION_FIELD_TYPE,
                                 strcmp(*field, "members") ? LITL_FIELD_INT : LITL_FIELD_STRING);
        to = meta_put_number(to, DEFINITION_TRACER, TRACER_MPI);
        put_metadata(CHUNK_DEFINITIONS,
                     meta_put_number(to, DEFINITION_OPERATION, definitions[id].operation));
    }
}

static void flush(void)
{
    struct pack_job job = {records, used, .may_have_calls = true,
                           .head.span = {.stream = 1, .sequence = sequence++}};

    pack_records(packer, &job, chunk);
    writer_append(&writer, chunk);
    used = 0;
}

static void put(uint64_t time, uint32_t id, unsigned type, const void *payload, size_t size)
{
    if (used + RECORD_HEAD + size > PACK_MAX_BYTES)
        flush();
    memcpy(record_put_head(records + used, time, id, type, size), payload, size);
    used += RECORD_HEAD + size;
}

/* A begin's last word is its stack, here none. */
#define PUT(time, id, ...) \
    put(time, id, RECORD_NAMED, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define END(time, id) put(time, (id) + 1, RECORD_NAMED, "", 0)

static uint64_t work_ns(uint64_t rank, uint64_t step)
{
    return hash_bytes(rank % ranks, &step, sizeof step) % (STEP_NS / 2);
}

/* Gives how long it waits in MPI_Waitall, and when it enters MPI_Allreduce. */
static uint64_t put_step(uint64_t rank, uint64_t step, uint64_t *entry)
{
    uint64_t peers[] = {(rank + ranks - 1) % ranks, (rank + 1) % ranks};
    uint64_t start = START + step * STEP_NS, now = start + work_ns(rank, step), sent = 0;

    for (uint64_t i = 0; i < 2; i++, now += CALL_NS) {
        PUT(now, IRECV, 0, peers[i], i, i, 0);
        END(now + CALL_NS / 2, IRECV);
    }
    for (uint64_t i = 0; i < 2; i++, now += CALL_NS) {
        PUT(now, ISEND, 0, peers[!i], i, 4096, 2 + i, 0);
        END(now + CALL_NS / 2, ISEND);
        sent = MAX(sent, start + work_ns(peers[i], step) + (2 + i) * CALL_NS);
    }
    uint64_t end = MAX(now, sent) + CALL_NS;
    PUT(now, WAITALL, 4, 0);
    for (uint64_t i = 0; i < 2; i++)
        PUT(end, RECEIVED, peers[i], i, 4096, i);
    for (uint64_t i = 0; i < 2; i++)
        PUT(end, SENT, 2 + i);
    END(end, WAITALL);
    PUT(*entry = end + CALL_NS, ALLREDUCE, 0, 8, 8, 0);
    END(start + STEP_NS - 1, ALLREDUCE);
    return MAX(now, sent) - now;
}

static void put_stray_message(uint64_t rank)
{
    PUT(START, ISEND, 0, (rank + 1) % ranks, 99, 8, 0, 0);
    END(START, ISEND);
    PUT(START, WAITALL, 1, 0);
    PUT(START, SENT, 0);
    END(START, WAITALL);
}

int main(int argc, char **argv)
{
    if (argc < 4 || (ranks = strtoull(argv[2], NULL, 10)) < 2)
        return 1;
    uint64_t steps = strtoull(argv[3], NULL, 10) / ranks / STEP_EVENTS, waited = 0;
    static uint64_t *last_entries;

    if (!(last_entries = calloc(steps + 1, sizeof *last_entries)) ||
        !(packer = calloc(1, packer_size())) || !(chunk = malloc(pack_bound(PACK_MAX_BYTES))))
        return 1;
    for (uint64_t rank = 0; rank < ranks; rank++) {
        char path[4096], members[64] = {3};
        static int fd;

        snprintf(path, sizeof path, "%s/r%" PRIu64 ".litl", argv[1], rank);
        if ((fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666)) < 0)
            return 1;
        writer_init(&writer, write_at, &fd);
        store64(writer.header.id, writer.header.owner = rank + 1);
        sequence = 0;
        describe(rank);
        memcpy(members + 9, &ranks, sizeof ranks);
        put(START, COMM, RECORD_NAMED_TEXT, members,
            26 + (size_t)sprintf(members + 25, "0-%" PRIu64, ranks - 1));
        if (argc > 4)
            put_stray_message(rank);
        for (uint64_t step = 0, entry; step < steps; step++) {
            waited += put_step(rank, step, &entry) - entry;
            last_entries[step] = MAX(last_entries[step], entry);
        }
        flush();
        if (writer_close(&writer) || close(fd))
            return 1;
    }
    for (uint64_t step = 0; step < steps; step++)
        waited += ranks * last_entries[step];
    printf("%" PRIu64 "\n", waited);
    return 0;
}
