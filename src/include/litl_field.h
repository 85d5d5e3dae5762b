/* The kinds, fields and values of events, shared by litl.h and litl_reader.h. */
#ifndef LITL_FIELD_H
#define LITL_FIELD_H

#include <stdint.h>

#include "litl_layout.h"

/* Later releases may add kinds, so give a switch over them a default. */
typedef enum litl_kind {
    LITL_KIND_UNKNOWN = 0, /* its definition is lost, or it comes from a later release */
    LITL_KIND_EVENT = 1,
    LITL_KIND_BEGIN = 2,
    LITL_KIND_END = 3,
    LITL_KIND_COUNTER = 4,
    LITL_KIND_REGULAR = 5, /* this and the next two are written by the 0.1 calls */
    LITL_KIND_RAW = 6,
    LITL_KIND_PACKED = 7,
    LITL_KIND_ALLOC = 8,
    LITL_KIND_REALLOC = 9,
    LITL_KIND_FREE = 10,
    LITL_KIND_REGION_ADD = 11,
    LITL_KIND_REGION_REMOVE = 12,
    LITL_KIND_FREE_ALL = 13,
    LITL_KIND_FLUSH = 14, /* this and the next are the recorder's own */
    LITL_KIND_LOST = 15
} LITL_WHOLE_INT_ litl_kind_t;

typedef enum litl_field_type {
    LITL_FIELD_INT = 1,
    LITL_FIELD_UINT = 2,
    LITL_FIELD_DOUBLE = 3,
    LITL_FIELD_POINTER = 4,
    LITL_FIELD_STRING = 5
} LITL_WHOLE_INT_ litl_field_type_t;

#define LITL_MAX_FIELDS 16

LITL_LAYOUT_BEGIN_

typedef struct litl_field {
    const char *name LITL_ON_WORD_;
    litl_field_type_t type;
} litl_field_t;

typedef union litl_value {
    int64_t i;
    uint64_t u; /* also a pointer's address */
    double d;
    const char *s LITL_ON_WORD_;
} litl_value_t;

LITL_LAYOUT_END_

/* An allocation flag: the block holds no pointers. */
#define LITL_POINTER_FREE 1u

#endif
