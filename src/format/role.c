/* The names and fields of the recorder's own definitions. */
#include "config.h"

#include "format/role.h"

#define NAMED(text) .name = text, .other_name = text ROLE_SUFFIX

const struct role_definition role_definitions[ROLE_COUNT] = {
    [ROLE_MALLOC_HEAP] = {DEFINES_HEAP, NAMED("malloc")},
    [ROLE_MAPPING_HEAP] = {DEFINES_HEAP, NAMED("mmap")},
    [ROLE_RESIDENT] = {LITL_KIND_COUNTER, NAMED("resident_bytes"), 1, {{"value", LITL_FIELD_UINT}}},
    [ROLE_PAUSED] = {LITL_KIND_EVENT, NAMED("recording_paused")},
    [ROLE_RESUMED] = {LITL_KIND_EVENT, NAMED("recording_resumed")},
    [ROLE_SNAPSHOT] = {LITL_KIND_EVENT, NAMED("heap_snapshot"), 1, {{"number", LITL_FIELD_UINT}}},
    [ROLE_NAMING] = {
        LITL_KIND_EVENT,
        NAMED("heap_name"),
        3,
        {{"block", LITL_FIELD_POINTER}, {"type", LITL_FIELD_STRING}, {"flags", LITL_FIELD_UINT}}}};
