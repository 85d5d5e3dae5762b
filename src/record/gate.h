/* Trace handles. A probe goes ahead only while its lane's key equals the gate's.
 *
 * Gates are never freed, so a probe that races with finalize finds one that says "off". They lie
 * in pages that a fork wipes, so a child's first probe takes the slow path however it was forked.
 */
#ifndef RECORD_GATE_H
#define RECORD_GATE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "litl_types.h"

#define KEY_WIPED 0

struct gate {
    union {
        struct litl_gate_ public;
        litl_write_trace_t fields; /* see fields.h */
    };
    _Atomic uintptr_t running_key;               /* the key when not paused */
    atomic_uint resumptions;                     /* tells of a pause that has come and gone */
    _Atomic uint64_t resumed_tick, resumed_time; /* the latest, by either kind of clock */
};

/* Needs the registry's lock. The new gate is off. Null when out of memory. */
struct gate *gate_new(void);

/* The values of those fields that must outlast a fork, and that the trace does not know. */
litl_write_trace_t *gate_saved(struct gate *gate);

/* Both need the registry's lock. The first sends every lane through the slow path once. */
void gate_change_key(struct gate *gate);
void gate_shut(struct gate *gate);

/* Needs no lock and makes no system call. */
void gate_set_paused(struct gate *gate, bool paused);

#endif
