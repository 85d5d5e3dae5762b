/* What liblitl offers for page samples, as a part of the table in preload.h. */
#ifndef RECORD_PAGE_SERVICES_H
#define RECORD_PAGE_SERVICES_H

#include "record/preload.h"

/* What the process's trace has room for. */
struct page_room {
    bool is_started; /* a forked child's is not, until its first event */
    bool is_summary;
    size_t most_bytes; /* of one sample's payload */
};

/* A ring's samples are overwritten, and must not push its events out. */
enum page_demand {
    PAGE_DEMAND_USUAL,
    PAGE_DEMAND_FRESH, /* events have filled much of the ring since the last sample */
    PAGE_DEMAND_NONE   /* samples have */
};

extern _Atomic enum page_demand page_demand __attribute__((visibility("hidden")));

struct page_services {
    const _Atomic enum page_demand *demand;

    /* As in own_memory.h. */
    void (*add_own)(const void *start, size_t size);
    void (*remove_own)(const void *start, size_t size);
    bool (*find_own)(uintptr_t address, uintptr_t *start, uintptr_t *end);

    /* Outside a guard. If the thread's last event freed this block, read_clock gives it the time
     * just before that, until the next call. A free is recorded first, since it may crash. */
    void (*turn_back_to_free)(const void *block);

    /* Call before a thread of raw_thread.h uses the rest, which is for a guard. */
    void (*bypass_libc_memory)(void);

    /* False if the process has no trace. */
    bool (*ask_room)(struct page_room *room);

    /* Reads the events' clock. False if that is the program's own function, and may not be called.
     */
    bool (*read_clock)(int64_t *time, bool may_call_program);

    /* As add_chunk. A ring's checkpoints repeat the latest, and a summary keeps only that and the
     * largest. */
    void (*add_sample)(uint8_t *chunk, size_t payload_size);
};

extern const struct page_services page_services __attribute__((visibility("hidden")));

#endif
