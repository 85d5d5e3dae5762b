/* The fixed-size parts of a trace file. doc/format.md gives their bytes. */
#ifndef FORMAT_LAYOUT_H
#define FORMAT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FORMAT_VERSION 4
#define FORMAT_MAGIC "\x89LiTL\r\n\x1a"
#define FORMAT_MAGIC_SIZE 8
#define FORMAT_ID_SIZE 16

#define MAX_EVENT_BYTES ((size_t)64 << 20)
#define MAX_CHUNK_BYTES (MAX_EVENT_BYTES + (1 << 20))
#define MAX_CHUNK_EVENTS 32768
#define MAX_NAME_BYTES 65535

/* A file is one member, or an archive header and then members. Each starts with this header. */
#define HEADER_SIZE 80

enum header_kind { HEADER_PROCESS = 1, HEADER_ARCHIVE = 2, HEADER_LEGACY = 3, HEADER_RING = 4 };

enum header_flag {
    HEADER_CLOSED = 1,        /* `length` and `index` are final */
    HEADER_NOT_FINALIZED = 2, /* closed, but not by the program's own finalize */
    HEADER_VOLATILE = 4,      /* some buffers were not in a side file */
    HEADER_INCOMPLETE = 8,    /* made from a damaged input, or without its side file */
    HEADER_TAIL_LOST = 16,    /* made from a run whose volatile buffers died with it */
    HEADER_EXITED = 32,       /* the process reached its exit while other threads still recorded */
    HEADER_UNSEEN = 64,       /* something went unrecorded; outcome chunks say what, if they fit */
    HEADER_WAITING = 128,     /* it got a derived name, and is to have its own once that is free */
    HEADER_UNGATHERED = 256   /* the traces of its children are still in the run's folder */
};

struct header {
    uint32_t version;
    uint16_t kind, flags;
    uint8_t id[FORMAT_ID_SIZE];
    uint64_t length; /* with this header */
    uint64_t index;  /* process: where its last index chunk is; archive: the member count;
                        legacy: the size of the wrapped file */
    uint64_t lost;
    uint64_t owner;                /* the same before and after exec, and for no other process */
    uint32_t boot, pid_space, pid; /* where to look for that process; see owner.h */
};

enum header_check { HEADER_VALID, HEADER_FOREIGN, HEADER_CORRUPT };

void header_encode(uint8_t bytes[HEADER_SIZE], const struct header *header);
enum header_check header_decode(const uint8_t bytes[HEADER_SIZE], struct header *header);

/* A wrapped LiTL file is followed by a checksum for each block of this size. */
#define LEGACY_BLOCK_SIZE 4096

#define CHUNK_HEAD_SIZE 24
#define CHUNK_MAGIC "\xc7LNK"

enum chunk_type {
    CHUNK_EVENTS = 1,
    CHUNK_INDEX = 2,
    CHUNK_PROCESS = 3,
    CHUNK_THREAD = 4,
    CHUNK_DEFINITIONS = 5,
    CHUNK_STACKS = 6,
    CHUNK_MODULES = 7,
    CHUNK_SYMBOLS = 8,
    CHUNK_CLOCK = 9,
    CHUNK_TOPOLOGY = 10,
    CHUNK_SNAPSHOT = 11,
    CHUNK_POINTERS = 12,
    CHUNK_OUTCOME = 13,
    CHUNK_CHECKPOINT = 14,
    CHUNK_TOTALS = 15,
    CHUNK_PAGES = 16
};

/* Stacks are stored as events are. */
static inline bool chunk_has_span(unsigned type)
{
    return type == CHUNK_EVENTS || type == CHUNK_STACKS;
}

struct chunk_head {
    uint16_t type;
    uint32_t size;    /* of the payload */
    uint32_t tag;     /* the first four bytes of the member's id */
    uint32_t payload; /* its checksum */
};

/* Fills in the type, size and checksum of the payload that follows CHUNK_HEAD_SIZE bytes. */
void chunk_wrap(uint8_t *chunk, enum chunk_type type, size_t payload_size);
size_t chunk_total_size(const uint8_t *chunk);

/* Ties a wrapped chunk to its member and its offset there, so that stale bytes, or a trace stored
 * inside an event, never pass for a chunk. */
void chunk_place(uint8_t *chunk, uint32_t tag, uint64_t offset);

/* False unless the head is intact and was placed at `offset`. */
bool chunk_head_decode(const uint8_t bytes[CHUNK_HEAD_SIZE], uint64_t offset,
                       struct chunk_head *head);

/* An events chunk's payload opens with this. Its first SPAN_SIZE bytes also go in the index. */
#define SPAN_SIZE 32
#define EVENTS_HEAD_SIZE 64

struct span {
    uint32_t stream, thread;
    uint32_t sequence; /* of the chunk in its stream, modulo 2^32 */
    uint32_t count;
    int64_t earliest, latest;
};

enum codec { CODEC_NONE = 0, CODEC_ZSTD = 1 };

struct events_head {
    struct span span;
    uint64_t handle;
    uint64_t lost; /* by this stream, just before the chunk */
    uint32_t tid;
    uint32_t pause;     /* nanoseconds of the flush just before the chunk */
    uint32_t body_size; /* before compression */
    uint32_t codec;
};

void span_decode(const uint8_t bytes[SPAN_SIZE], struct span *span);
void events_head_encode(uint8_t bytes[EVENTS_HEAD_SIZE], const struct events_head *head);
void events_head_decode(const uint8_t bytes[EVENTS_HEAD_SIZE], struct events_head *head);

/* An index chunk: the offset of the one before it, then an entry for each chunk between them. */
#define INDEX_LINK_SIZE 8
#define INDEX_ENTRY_SIZE (8 + SPAN_SIZE)
#define INDEX_MAX_ENTRIES 256
#define INDEX_MAX_SIZE (CHUNK_HEAD_SIZE + INDEX_LINK_SIZE + INDEX_MAX_ENTRIES * INDEX_ENTRY_SIZE)

void index_entry_encode(uint8_t entry[INDEX_ENTRY_SIZE], const uint8_t *chunk);

#endif
