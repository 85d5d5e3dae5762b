/* Lists the calling thread's Python frames. Safe in signal handlers, and leaves errno alone.
 *
 * Only a thread itself changes its frames, so it needs no GIL to read them. They are whole whenever
 * the interpreter calls out. Anywhere else, and once another thread may be freeing them because the
 * interpreter ends, they are read through checks. */
#ifndef PRELOAD_UNWIND_PYTHON_FRAMES_H
#define PRELOAD_UNWIND_PYTHON_FRAMES_H

#include "preload/unwind/python.h"

#pragma GCC visibility push(hidden)

struct python_frame {
    uintptr_t code;
    uintptr_t instruction; /* its address, or before 3.11 its index */
    uintptr_t anchor;      /* an address in the native frame that runs it; 0 if that is not known */
    uint32_t copy;
};

/* One thread's. Set the first two of a zeroed one; it must then last for ever. */
struct python_reader {
    const struct python *python;
    struct checked_reader *checked;
    bool is_careful;

    const uintptr_t *thread_slot; /* in the interpreter's thread-local storage, or null */
    uintptr_t thread;             /* what that had */

    _Atomic uintptr_t reading; /* directly, for the trace with this key; or 0 */
    struct python_reader *next;
};

void python_reader_add(struct python_reader *reader);

/* Frames and their code may be read between these. `may_be_torn` is for what a signal has stopped.
 */
void python_reader_enter(struct python_reader *reader, uintptr_t trace_key, bool may_be_torn);

ALWAYS_INLINE void python_reader_leave(struct python_reader *reader)
{
    atomic_store_explicit(&reader->reading, 0, memory_order_release);
}

/* Lets other threads finish reading what an interpreter that ends is about to unmap. */
void python_before_unmap(uintptr_t trace_key, const struct python_reader *own);

ALWAYS_INLINE bool python_read(const struct python_reader *reader, uintptr_t address, void *to,
                               size_t size)
{
    if (unlikely(reader->is_careful))
        return checked_read(reader->checked, address, to, size);
    memcpy(to, (const void *)address, size);
    return true;
}

/* 0 if it cannot be read. */
ALWAYS_INLINE uintptr_t python_word(const struct python_reader *reader, uintptr_t address)
{
    uintptr_t word;

    return python_read(reader, address, &word, sizeof word) ? word : 0;
}

/* Gives up to `room` frames, from the innermost. */
size_t python_list_frames(struct python_reader *reader, struct python_frame *frames, size_t room);

/* No two words give the same from one hash, nor two hashes with one word. */
ALWAYS_INLINE uint64_t python_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash << 31 | hash >> 33;
}

/* Adds to `hash` each frame's code and instruction, and whether native code has called it. Gives 0
 * if there are over `most`. The reader must not be careful. */
uint64_t python_hash_frames(struct python_reader *reader, uint64_t hash, size_t most);

#pragma GCC visibility pop

#endif
