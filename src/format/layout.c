/* Encodes and decodes the fixed-size parts of a trace file. */
#include "format/layout.h"

#include "base/bytes.h"
#include "format/crc32c.h"

static const uint8_t file_magic[FORMAT_MAGIC_SIZE] = FORMAT_MAGIC;
static const uint8_t chunk_magic[4] = CHUNK_MAGIC;

void header_encode(uint8_t bytes[HEADER_SIZE], const struct header *header)
{
    memset(bytes, 0, HEADER_SIZE);
    memcpy(bytes, file_magic, sizeof file_magic);
    store32(bytes + 8, header->version);
    store16(bytes + 12, header->kind);
    store16(bytes + 14, header->flags);
    memcpy(bytes + 16, header->id, FORMAT_ID_SIZE);
    store64(bytes + 32, header->length);
    store64(bytes + 40, header->index);
    store64(bytes + 48, header->lost);
    store64(bytes + 56, header->owner);
    store32(bytes + 64, header->boot);
    store32(bytes + 68, header->pid_space);
    store32(bytes + 72, header->pid);
    store32(bytes + HEADER_SIZE - 4, crc32c(0, bytes, HEADER_SIZE - 4));
}

enum header_check header_decode(const uint8_t bytes[HEADER_SIZE], struct header *header)
{
    *header = (struct header){.version = load32(bytes + 8),
                              .kind = load16(bytes + 12),
                              .flags = load16(bytes + 14),
                              .length = load64(bytes + 32),
                              .index = load64(bytes + 40),
                              .lost = load64(bytes + 48),
                              .owner = load64(bytes + 56),
                              .boot = load32(bytes + 64),
                              .pid_space = load32(bytes + 68),
                              .pid = load32(bytes + 72)};
    memcpy(header->id, bytes + 16, FORMAT_ID_SIZE);
    if (memcmp(bytes, file_magic, sizeof file_magic) != 0)
        return HEADER_FOREIGN;
    return load32(bytes + HEADER_SIZE - 4) == crc32c(0, bytes, HEADER_SIZE - 4) ? HEADER_VALID
                                                                                : HEADER_CORRUPT;
}

void chunk_wrap(uint8_t *chunk, enum chunk_type type, size_t payload_size)
{
    memcpy(chunk, chunk_magic, sizeof chunk_magic);
    store32(chunk + 4, type);
    store32(chunk + 8, (uint32_t)payload_size);
    store32(chunk + 12, crc32c(0, chunk + CHUNK_HEAD_SIZE, payload_size));
}

size_t chunk_total_size(const uint8_t *chunk)
{
    return CHUNK_HEAD_SIZE + (size_t)load32(chunk + 8);
}

static uint32_t head_checksum(const uint8_t *chunk, uint64_t offset)
{
    uint8_t place[8];

    store64(place, offset);
    return crc32c(crc32c(0, chunk, CHUNK_HEAD_SIZE - 4), place, sizeof place);
}

void chunk_place(uint8_t *chunk, uint32_t tag, uint64_t offset)
{
    store32(chunk + 16, tag);
    store32(chunk + 20, head_checksum(chunk, offset));
}

bool chunk_head_decode(const uint8_t bytes[CHUNK_HEAD_SIZE], uint64_t offset,
                       struct chunk_head *head)
{
    *head = (struct chunk_head){.type = load16(bytes + 4),
                                .size = load32(bytes + 8),
                                .payload = load32(bytes + 12),
                                .tag = load32(bytes + 16)};
    return !memcmp(bytes, chunk_magic, sizeof chunk_magic) && head->size <= MAX_CHUNK_BYTES &&
           load32(bytes + 20) == head_checksum(bytes, offset);
}

void span_decode(const uint8_t bytes[SPAN_SIZE], struct span *span)
{
    *span = (struct span){.stream = load32(bytes),
                          .thread = load32(bytes + 4),
                          .sequence = load32(bytes + 8),
                          .count = load32(bytes + 12),
                          .earliest = (int64_t)load64(bytes + 16),
                          .latest = (int64_t)load64(bytes + 24)};
}

void events_head_encode(uint8_t bytes[EVENTS_HEAD_SIZE], const struct events_head *head)
{
    store32(bytes, head->span.stream);
    store32(bytes + 4, head->span.thread);
    store32(bytes + 8, head->span.sequence);
    store32(bytes + 12, head->span.count);
    store64(bytes + 16, (uint64_t)head->span.earliest);
    store64(bytes + 24, (uint64_t)head->span.latest);
    store64(bytes + 32, head->handle);
    store64(bytes + 40, head->lost);
    store32(bytes + 48, head->tid);
    store32(bytes + 52, head->pause);
    store32(bytes + 56, head->body_size);
    store32(bytes + 60, head->codec);
}

void events_head_decode(const uint8_t bytes[EVENTS_HEAD_SIZE], struct events_head *head)
{
    span_decode(bytes, &head->span);
    head->handle = load64(bytes + 32);
    head->lost = load64(bytes + 40);
    head->tid = load32(bytes + 48);
    head->pause = load32(bytes + 52);
    head->body_size = load32(bytes + 56);
    head->codec = load32(bytes + 60);
}

void index_entry_encode(uint8_t entry[INDEX_ENTRY_SIZE], const uint8_t *chunk)
{
    memcpy(entry, chunk + 4, 8); /* type and size */
    if (chunk_has_span(load16(chunk + 4)) && load32(chunk + 8) >= SPAN_SIZE)
        memcpy(entry + 8, chunk + CHUNK_HEAD_SIZE, SPAN_SIZE);
    else
        memset(entry + 8, 0, SPAN_SIZE);
}
