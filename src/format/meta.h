/* The payload of metadata chunks: tagged items that a reader can skip. */
#ifndef FORMAT_META_H
#define FORMAT_META_H

#include "base/bytes.h"
#include <stdbool.h>

enum process_tag {
    PROCESS_PID = 1,
    PROCESS_RANK = 2,
    PROCESS_HOST = 3,
    PROCESS_NAME = 4,
    PROCESS_COMMAND = 5,
    PROCESS_SYSTEM = 6,
    PROCESS_BUFFER_SIZE = 7,
    PROCESS_BACKING = 8,
    PROCESS_CLOCK = 9,
    PROCESS_START = 10,
    PROCESS_START_WALL = 11,
    PROCESS_PARENT = 12,
    PROCESS_SIDE_FILE = 13,
    PROCESS_WORD_SIZE = 14,
    PROCESS_BIG_ENDIAN = 15,
    PROCESS_FORK_TIME = 16,
    PROCESS_SAMPLE_INTERVAL = 17,
    PROCESS_RUN = 18,
    PROCESS_WORLD_SIZE = 19,
    PROCESS_BOOT = 20,
    PROCESS_TOPOLOGY = 21,
    PROCESS_ALLOWED = 22,
    PROCESS_HAS_ROLES = 23,
    PROCESS_JOB = 24,
    PROCESS_CLOCK_PAIR = 25,
    PROCESS_TRACERS = 26,
    PROCESS_KEPT_FROM = 27,
    PROCESS_KEPT_UNTIL = 28,
    PROCESS_EARLIER_STREAM = 29,
    PROCESS_ATTACHED = 30,
    PROCESS_SUMMARY = 31,
    PROCESS_ORIGIN = 32,
    PROCESS_LACKS_THREADS = 33,
    PROCESS_HAS_FORK_BLOCKS = 34,
    PROCESS_PAGE_SIZE = 35,
    PROCESS_MEMORY_LIMITS = 36,
    PROCESS_CGROUP = 37
};

enum thread_tag {
    THREAD_NUMBER = 1,
    THREAD_TID = 2,
    THREAD_HANDLE = 3,
    THREAD_NAME = 4,
    THREAD_BINDING = 5,
    THREAD_SEEN = 6,
    THREAD_NODE = 7,
    THREAD_BEGAN_EARLIER = 8,
    THREAD_GOES_ON = 9
};

/* The key comes first. */
enum topology_tag { TOPOLOGY_KEY = 1, TOPOLOGY_PROCESSOR = 2, TOPOLOGY_XML = 3 };
#define MAX_PROCESSORS 4096

/* An id opens each definition, and a type follows each field name. */
enum definition_tag {
    DEFINITION_ID = 1,
    DEFINITION_KIND = 2,
    DEFINITION_NAME = 3,
    DEFINITION_FIELD_NAME = 4,
    DEFINITION_FIELD_TYPE = 5,
    DEFINITION_ROLE = 6,
    DEFINITION_TRACER = 7,
    DEFINITION_OPERATION = 8,
    DEFINITION_MODULE = 9, /* these two are for a function that is yet to be named */
    DEFINITION_OFFSET = 10
};

/* An id opens each module. A mount stands alone. */
enum module_tag {
    MODULE_ID = 1,
    MODULE_PATH = 2,
    MODULE_BUILD_ID = 3,
    MODULE_BIAS = 4,
    MODULE_SEGMENT = 5,
    MODULE_LOADED = 6,
    MODULE_UNLOADED = 7,
    MODULE_MOUNT = 8,
    MODULE_LOADED_AS = 9
};

/* A site opens each place, and a function each of its frames. */
enum symbol_tag {
    SYMBOL_SITE = 1,
    SYMBOL_FUNCTION = 2,
    SYMBOL_FILE = 3,
    SYMBOL_LINE = 4,
    SYMBOL_LINKAGE_NAME = 5,
    SYMBOL_CALLEE = 6
};

/* Events are defined with their litl_kind_t; these name other things. */
enum { DEFINES_HEAP = 64, DEFINES_TYPE = 65, DEFINES_TEXT = 66 };

/* A field type for tracers: the word is the id of a DEFINES_TEXT. Readers give it as a string. */
#define FIELD_TEXT_ID 6

/* Room that an item needs beyond its own bytes. */
#define META_OVERHEAD ((size_t)3 * VARINT_MAX)

static inline uint8_t *meta_put_bytes(uint8_t *to, unsigned tag, const void *data, size_t size)
{
    to = varint_put(varint_put(to, tag), size);
    memcpy(to, data, size);
    return to + size;
}

static inline uint8_t *meta_put_text(uint8_t *to, unsigned tag, const char *text)
{
    return meta_put_bytes(to, tag, text, strlen(text));
}

static inline uint8_t *meta_put_number(uint8_t *to, unsigned tag, uint64_t number)
{
    return varint_put(varint_put(varint_put(to, tag), varint_size(number)), number);
}

struct meta_item {
    uint64_t tag;
    const uint8_t *data;
    size_t size;
    uint64_t number; /* the data read as a varint */
};

/* False at the end, or at an item that runs past it. VARINT_MAX bytes past `end` are readable. */
static inline bool meta_next(const uint8_t **at, const uint8_t *end, struct meta_item *item)
{
    const uint8_t *from = *at;
    uint64_t size;

    if (from >= end || (from = varint_get(from, &item->tag)) >= end ||
        (from = varint_get(from, &size)) > end || size > (uint64_t)(end - from))
        return false;
    item->data = from;
    item->size = (size_t)size;
    if (varint_get(from, &item->number) > from + size)
        item->number = 0;
    *at = from + size;
    return true;
}

#endif
