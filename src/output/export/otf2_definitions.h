/* OTF2's global definitions. A failure cancels the export. */
#ifndef OUTPUT_EXPORT_OTF2_DEFINITIONS_H
#define OUTPUT_EXPORT_OTF2_DEFINITIONS_H

#include "output/export/otf2_parts.h"

#ifdef HAVE_OTF2

/* What a label has been defined as: its reference plus 1. */
enum {
    OTF2_AS_STRING,
    OTF2_AS_SPAN,
    OTF2_AS_INSTANT,
    OTF2_AS_FIELD /* and one for each further type */
};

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

/* This too, but it takes a lock each time, so the caller keeps the reference. */
OTF2_AttributeRef otf2_attribute(struct otf2 *otf2, struct label *name, OTF2_Type type);

/* Writes a definition each time. */
OTF2_RegionRef otf2_define_region(struct otf2 *otf2, struct label *name, OTF2_RegionRole role,
                                  OTF2_Paradigm paradigm, OTF2_StringRef file);

/* For a field's value: it is remembered only for a while. */
OTF2_StringRef otf2_value_string(struct otf2 *otf2, const char *text);

/* Defines a process, under the smallest part of its machine that has all its processors. */
void otf2_define_group(struct otf2 *otf2, const struct group *group);

#endif
#endif
