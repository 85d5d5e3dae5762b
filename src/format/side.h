/* The side file: the threads' buffers, as the recorder maps them and as readers recover them.
 *
 * It holds live memory, so it has the writer's byte order and pointer size. A header comes first,
 * then regions that start on page boundaries; a region is a head and some segments. */
#ifndef FORMAT_SIDE_H
#define FORMAT_SIDE_H

#include "format/layout.h"
#include "format/scale.h"
#include "litl_probe.h"

#define SIDE_MAGIC "\x89LiTLbuf"
#define SIDE_ENDING ".buffers"
/* Until litl_record has gathered them, the traces of a command's other processes lie in
 * TRACE.children/RUN, where RUN is in the process chunk. This takes the folder and the name. */
#define CHILDREN_FORMAT "%.*s%.200s.children"
/* In RUN. The ending keeps readers from taking it for a trace. */
#define MOUNT_CACHE_NAME ".mounts" SIDE_ENDING
/* Differs between byte orders and pointer sizes. The second byte is the layout's version. */
#define SIDE_ABI (0x4c420100u | (unsigned)sizeof(void *))

struct side_header {
    char magic[FORMAT_MAGIC_SIZE];
    uint32_t abi;
    uint32_t size; /* where the first region starts */
    uint8_t id[FORMAT_ID_SIZE];
    uint64_t end;     /* of the regions that are ready */
    uint64_t written; /* how much of the trace file is complete */
    uint64_t lost;    /* events lost, apart from the regions' own counts */

    /* The writer changes the one that is not current, and then switches. */
    uint64_t current_scale;
    struct scale scales[2];
    uint64_t checked; /* the tick up to which the scale has been checked */
    uint64_t boot;    /* see counter_boot */
    uint64_t flags;   /* HEADER_UNSEEN, in case the trace's own header can no longer be written */
    uint64_t min_duration; /* a function's begin may be taken back for this many nanoseconds */
};

#define SIDE_HEAD_SIZE ((size_t)128)

/* A lane's first region also holds its state. The others, for large events, have stream 0. */
struct side_region {
    struct litl_lane_ lane;
    unsigned char *pending; /* a record that its caller may still be filling */
    uint64_t size;
    uint64_t segment_size; /* with its head */
    uint64_t lost;         /* by every thread that has used the lane */
    uint32_t segment_count;
    uint32_t stream;
    uint32_t sequence;  /* of the segment opened last */
    uint64_t withdrawn; /* the time of a begin that is being taken back, or has been */
};

enum segment_state {
    SEGMENT_FREE,
    SEGMENT_OPEN, /* the lane's cursor says how much is committed */
    SEGMENT_FULL,
    SEGMENT_STAGE /* `used` bytes are wrapped chunks, which may not be in the trace yet */
};

/* A segment becomes one chunk, so its stream and sequence say whether the trace has it already. */
struct side_segment {
    uint32_t state;
    uint32_t in_ticks;
    uint32_t stream, thread, sequence, tid;
    uint32_t pause;
    uint32_t capacity, used;
    uint64_t handle, lost;
    uint64_t opened;           /* a counter reading that no record precedes, if in ticks */
    uintptr_t address;         /* of the bytes after this head, in the writer */
    struct side_segment *next; /* in the writer's lists */
};

_Static_assert(sizeof(struct side_region) <= SIDE_HEAD_SIZE &&
                   sizeof(struct side_segment) <= SIDE_HEAD_SIZE,
               "heads fit");

/* Names the side file of a trace: its base name, part of its id, and SIDE_ENDING. It lies in
 * `folder`, or beside the trace if that is null. False if the name does not fit. */
bool side_path(char *path, size_t size, const char *folder, const char *trace_path,
               const uint8_t id[FORMAT_ID_SIZE]);

static inline struct events_head side_events_head(const struct side_segment *segment)
{
    return (struct events_head){.span = {.stream = segment->stream,
                                         .thread = segment->thread,
                                         .sequence = segment->sequence},
                                .handle = segment->handle,
                                .lost = segment->lost,
                                .tid = segment->tid,
                                .pause = segment->pause};
}

#endif
