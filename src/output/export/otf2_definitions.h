/* An open OTF2 archive and its definitions. A failure is kept in the export, which then stops. */
#ifndef OUTPUT_EXPORT_OTF2_DEFINITIONS_H
#define OUTPUT_EXPORT_OTF2_DEFINITIONS_H

#include "output/export/timeline_format.h"

#ifdef HAVE_OTF2

#include <otf2/otf2.h>

#include "read/topology.h"

#define OTF2_TEXT_MAX ((size_t)MAX_NAME_BYTES)

/* What a label has been defined as: its reference plus 1. */
enum {
    OTF2_AS_STRING,
    OTF2_AS_SPAN,
    OTF2_AS_INSTANT,
    OTF2_AS_FIELD /* and one for each further type */
};

struct otf2 {
    struct export *export;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    OTF2_AttributeList *attributes;
    uint32_t strings, regions, nodes, groups, metric_count, attribute_count;
    uint64_t location_count, last;
    struct table texts; /* recent values of fields, by their hash */
    struct table metrics, system_nodes;
    struct track heap_sizes; /* this and the next are of the process that is open */
    bool has_threads;
    struct topology topology;
    uint64_t topology_key;
    struct otf2_calls *calls;
    struct flows *flows;
    OTF2_ErrorCode failure;
    char hex[OTF2_TEXT_MAX + 3], utf8[3 * OTF2_TEXT_MAX + 1]; /* scratch space */
};

static inline void otf2_check(struct otf2 *otf2, OTF2_ErrorCode code)
{
    if (unlikely(code > OTF2_SUCCESS) && !otf2->failure) {
        otf2->failure = code;
        otf2->export->out.error = otf2->export->out.error ? otf2->export->out.error : EIO;
    }
}

static inline OTF2_Type otf2_type(litl_field_type_t type)
{
    return type == LITL_FIELD_INT      ? OTF2_TYPE_INT64
           : type == LITL_FIELD_DOUBLE ? OTF2_TYPE_DOUBLE
           : type == LITL_FIELD_STRING ? OTF2_TYPE_STRING
                                       : OTF2_TYPE_UINT64;
}

/* Comes before any other definition. */
void otf2_define_basics(struct otf2 *otf2);

/* Each gives a reference, and writes the definition when it is first asked for. */
OTF2_StringRef otf2_string(struct otf2 *otf2, const char *text);
OTF2_RegionRef otf2_region(struct otf2 *otf2, struct label *name, unsigned role);
OTF2_MetricRef otf2_metric(struct otf2 *otf2, const struct sample *sample);

/* These write a definition each time, so the caller keeps the reference. */
OTF2_RegionRef otf2_define_region(struct otf2 *otf2, struct label *name, OTF2_RegionRole role,
                                  OTF2_Paradigm paradigm, OTF2_StringRef file);
OTF2_AttributeRef otf2_define_attribute(struct otf2 *otf2, struct label *name, OTF2_Type type);

/* For a field's value: it is remembered only for a while. */
OTF2_StringRef otf2_value_string(struct otf2 *otf2, const char *text);

/* Defines the process's machine, and gives the smallest part of it that has all its processors. */
OTF2_SystemTreeNodeRef otf2_place_process(struct otf2 *otf2, const struct process *process);

#endif
#endif
