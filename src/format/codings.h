/* The codings of a body other than columns, for heap events and for stacks. See doc/format.md. */
#ifndef FORMAT_CODINGS_H
#define FORMAT_CODINGS_H

#include "format/pack.h"

/* Such a body starts with a count of no shapes, and then a byte that names its coding. */
#define CODING_MARK 0x01
#define CODING_HEAD_SIZE 2

enum coding { CODING_COLUMNS = 0, CODING_HEAP = 1, CODING_STACKS = 2 };

/* Judges by the first records. */
enum coding coding_suited_to(const struct pack_job *job);

/* Working memory, with any contents, aligned for words. */
#define CODING_SCRATCH_SIZE ((size_t)576 << 10)

/* Each packs all of a job of up to PACK_MAX_BYTES, sets its span's count and times, and gives the
 * body's end. It gives null if the records need columns after all. */
uint8_t *heap_pack(void *scratch, struct pack_job *job, uint8_t *body);
uint8_t *stacks_pack(void *scratch, struct pack_job *job, uint8_t *body);

/* These are unpack_open and unpack_up_to for the two codings, which have set the unpacker's body,
 * event count and window, and make sure that `count` events are left. */
struct unpacker;
int heap_unpack_open(struct unpacker *unpacker, size_t size);
bool heap_unpack_window(struct unpacker *unpacker, size_t count);
size_t heap_unpack_size(const struct unpacker *unpacker);
void heap_unpack_free(struct unpacker *unpacker);
int stacks_unpack_open(struct unpacker *unpacker, size_t size);
bool stacks_unpack_window(struct unpacker *unpacker, size_t count);

#endif
