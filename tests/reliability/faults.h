/* Makes the library's calls to the system fail. The linker's --wrap sends them here, which also
 * works under sanitizers. */
#ifndef RELIABILITY_FAULTS_H
#define RELIABILITY_FAULTS_H

#include "reliability/harness.h"

enum call {
    CALL_MMAP,
    CALL_FALLOCATE,
    CALL_ALLOC,
    CALL_PWRITE,
    CALL_OPEN,
    CALL_RENAME,
    CALL_UNLINK
};
#define CALL_KINDS (CALL_UNLINK + 1)
extern const char *const call_names[CALL_KINDS];

enum effect {
    EFFECT_FAIL,
    EFFECT_STUTTER, /* in turn interrupted and, if a write, short */
    EFFECT_KILL     /* a write gets half done first */
};

/* Shared with children. Faults strike in children, and in the test itself while `is_armed`. */
extern struct faults {
    struct plan {
        enum effect effect;
        uint64_t first, last; /* counted from 1 */
        int errnum;
    } plans[CALL_KINDS];
    uint64_t calls[CALL_KINDS];
    uint64_t strikes;
    size_t largest_allocation;
    bool has_disk_limit;
    uint64_t disk_left; /* bytes by which files may still grow */
    bool hides_counter; /* the kernel seems not to trust the processor's counter */
    bool is_armed;
} * faults;

/* Call before anything else here. */
void faults_clear(void);
void faults_plan(enum call call, enum effect effect, uint64_t first, uint64_t last, int errnum);

#endif
