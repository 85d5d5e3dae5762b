/* An open OTF2 archive, whose processes are parts of the export that threads write at once.
 *
 * Events go to files of their own, but name global definitions, which must be numbered with no
 * gaps. So only the part whose turn it is may define anything, and the numbers are the same for any
 * number of threads. A later part goes on for as long as it needs nothing new. */
#ifndef OUTPUT_EXPORT_OTF2_PARTS_H
#define OUTPUT_EXPORT_OTF2_PARTS_H

#include "output/export/timeline_format.h"

#ifdef HAVE_OTF2

#include <otf2/otf2.h>

#include "read/topology.h"

#define OTF2_TEXT_MAX ((size_t)MAX_NAME_BYTES)

/* What needs the turn. Parts reach it through otf2_globals. */
struct otf2_globals {
    OTF2_GlobalDefWriter *writer;
    uint32_t strings, regions, nodes, groups, metrics, attributes;
    uint32_t shared_values; /* of fields */
    uint64_t last;
    struct table system_nodes;
    struct topology topology;
    uint64_t topology_key;
    struct otf2_call_globals *calls;
    char utf8[3 * OTF2_TEXT_MAX + 1]; /* scratch space */
};

/* Set `whole` and `turn` in a zeroed one. */
struct otf2_archive {
    struct export *whole;
    OTF2_Archive *handle;
    struct flows *flows;
    struct otf2 **unfinished; /* by part */
    _Atomic OTF2_ErrorCode failure;
    struct table known;   /* see otf2_recall; guarded by parts_lock */
    pthread_mutex_t turn; /* once the export is cancelled, all parts go on as if they had it */
    struct otf2_globals globals;
};

/* Its definition waits for the turn. */
struct otf2_location {
    OTF2_LocationRef reference;
    const char *name;
    OTF2_LocationType type;
    uint64_t event_count;
};

/* The writer of one process. */
struct otf2 {
    struct export *export;
    struct otf2_archive *archive;
    struct flows *flows;
    OTF2_AttributeList *attributes;
    struct group group; /* its `process` is null until it is opened, and once it is defined */
    bool has_turn, has_threads;
    uint64_t location_count;
    VEC(struct otf2_location) closed;
    struct table texts; /* recent values of fields, by their hash */
    struct table metrics;
    struct track heap_sizes;
    struct otf2_calls *calls;
    char *hex; /* scratch space, of OTF2_TEXT_MAX + 3 bytes */
};

/* Keeps the first failure, and cancels the export. Any thread may call. */
void otf2_fail(struct otf2_archive *archive, OTF2_ErrorCode code);

static inline void otf2_check(struct otf2 *otf2, OTF2_ErrorCode code)
{
    if (unlikely(code > OTF2_SUCCESS))
        otf2_fail(otf2->archive, code);
}

/* Waits for the turn, which the part then keeps until otf2_end_turn. */
struct otf2_globals *otf2_globals(struct otf2 *otf2);
void otf2_end_turn(struct otf2 *otf2);

enum otf2_key_kind {
    OTF2_KEY_NAME = 1,
    OTF2_KEY_VALUE,
    OTF2_KEY_ATTRIBUTE,
    OTF2_KEY_REGION,
    OTF2_KEY_CALL,
    OTF2_KEY_METRIC,
    OTF2_KEY_LINE,
    OTF2_KEY_COMM
};

/* Equal in all parts. */
uint64_t otf2_key(enum otf2_key_kind kind, const char *text, uint64_t detail);

/* What a part has published under the key. It waits until one has, or else gives 0 with the turn.
 */
uintptr_t otf2_recall(struct otf2 *otf2, uint64_t key);

/* With the turn. `value` is not 0, and is given back. */
uintptr_t otf2_publish(struct otf2 *otf2, uint64_t key, uintptr_t value);

#endif
#endif
