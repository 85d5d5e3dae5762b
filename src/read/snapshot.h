/* A process's heap snapshots. Their pointers stay on disk until they are asked for. */
#ifndef READ_SNAPSHOT_H
#define READ_SNAPSHOT_H

#include "format/snapshot.h"
#include "read/walk.h"

#define SNAPSHOT_BATCH 256

struct snapshot_thread {
    uint64_t tid, handle, stack_pointer, stack_base;
    bool was_running;
    size_t first_register, register_count;
    size_t first_tls_block, tls_block_count;
};

struct snapshot_area {
    uint64_t start, end;
};

struct snapshot {
    struct process *process;
    uint64_t facts[SNAPSHOT_AREA]; /* by tag */
    VEC(struct snapshot_area) areas;
    VEC(struct snapshot_thread) threads;
    VEC(uint64_t) registers, tls_blocks, unjoined;
    size_t first_chunk, end_chunk; /* of the process's snapshot chunks, those with its pointers */
    bool is_whole;                 /* set by snapshot_read_words */
};

/* The numbers of its first and its last one; 0 if it has none. */
uint64_t snapshot_first(struct process *process);
uint64_t snapshot_last(struct process *process);

/* False if there is no such snapshot, or no memory. Free it in either case. */
bool snapshot_open(struct snapshot *snapshot, struct process *process, uint64_t number);
void snapshot_free(struct snapshot *snapshot);

/* Gives them in batches of up to SNAPSHOT_BATCH, by address unless the file lies. Damage is
 * reported. */
void snapshot_read_words(struct snapshot *snapshot,
                         void (*take)(void *context, const struct word *words, size_t count),
                         void *context);

#endif
