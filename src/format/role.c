/* The names and fields of the recorder's own definitions. */
#include "config.h"

#include "format/role.h"

const struct role_definition role_definitions[ROLE_COUNT] = {
    [ROLE_MALLOC_HEAP] = {.kind = DEFINES_HEAP, .name = "malloc"},
    [ROLE_MAPPING_HEAP] = {.kind = DEFINES_HEAP, .name = "mmap"},
    [ROLE_RESIDENT] = {LITL_KIND_COUNTER, "resident_bytes", 1, {{"value", LITL_FIELD_UINT}}},
    [ROLE_PAUSED] = {.kind = LITL_KIND_EVENT, .name = "recording_paused"},
    [ROLE_RESUMED] = {.kind = LITL_KIND_EVENT, .name = "recording_resumed"},
    [ROLE_SNAPSHOT] = {LITL_KIND_EVENT, "heap_snapshot", 1, {{"number", LITL_FIELD_UINT}}},
    [ROLE_NAMING] = {
        LITL_KIND_EVENT,
        "heap_name",
        3,
        {{"block", LITL_FIELD_POINTER}, {"type", LITL_FIELD_STRING}, {"flags", LITL_FIELD_UINT}}}};
