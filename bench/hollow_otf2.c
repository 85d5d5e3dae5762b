/* Preloaded, it makes libotf2's calls for events do nothing, which leaves their caller's time. */
#include <otf2/otf2.h>

/* NOLINTBEGIN(misc-unused-parameters) */

OTF2_ErrorCode OTF2_EvtWriter_Enter(OTF2_EvtWriter *writer, OTF2_AttributeList *attributeList,
                                    OTF2_TimeStamp time, OTF2_RegionRef region)
{
    return OTF2_SUCCESS;
}

OTF2_ErrorCode OTF2_EvtWriter_Leave(OTF2_EvtWriter *writer, OTF2_AttributeList *attributeList,
                                    OTF2_TimeStamp time, OTF2_RegionRef region)
{
    return OTF2_SUCCESS;
}

OTF2_ErrorCode OTF2_EvtWriter_Metric(OTF2_EvtWriter *writer, OTF2_AttributeList *attributeList,
                                     OTF2_TimeStamp time, OTF2_MetricRef metric,
                                     uint8_t numberOfMetrics, const OTF2_Type *typeIDs,
                                     const OTF2_MetricValue *metricValues)
{
    return OTF2_SUCCESS;
}

OTF2_ErrorCode OTF2_AttributeList_AddAttribute(OTF2_AttributeList *attributeList,
                                               OTF2_AttributeRef attribute, OTF2_Type type,
                                               OTF2_AttributeValue attributeValue)
{
    return OTF2_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */
