/* An event's fields as the attributes of OTF2's next record. */
#ifndef OUTPUT_EXPORT_OTF2_ATTRIBUTES_H
#define OUTPUT_EXPORT_OTF2_ATTRIBUTES_H

#include "output/export/otf2_definitions.h"

#ifdef HAVE_OTF2

ALWAYS_INLINE void otf2_add_attribute(struct otf2 *otf2, struct label *name, litl_field_type_t type,
                                      litl_value_t value)
{
    OTF2_AttributeValue own = {.uint64 = value.u};
    /* OTF2 has one type for these two, so they share an attribute. */
    litl_field_type_t stored = type == LITL_FIELD_POINTER ? LITL_FIELD_UINT : type;
    uint32_t *known = &name->refs[OTF2_AS_FIELD + stored - LITL_FIELD_INT];

    if (unlikely(!*known))
        *known = otf2_attribute(otf2, name, otf2_type(type)) + 1;
    if (type == LITL_FIELD_STRING)
        own.stringRef = otf2_value_string(otf2, value.s);
    otf2_check(otf2,
               OTF2_AttributeList_AddAttribute(otf2->attributes, *known - 1, otf2_type(type), own));
}

/* Gives the list, or null if the item has nothing for it. */
ALWAYS_INLINE OTF2_AttributeList *otf2_add_attributes(struct otf2 *otf2, const struct item *item)
{
    const struct item_class *class = item->class;

    for (uint32_t i = 0; i < class->field_count; i++)
        otf2_add_attribute(otf2, class->fields[i].name, class->fields[i].type, item->values[i]);
    if (class->has_data) {
        size_t size = MIN(item->data_size, OTF2_TEXT_MAX / 2 + 1);

        *put_hex_bytes(otf2->hex, item->data, size) = '\0';
        otf2_add_attribute(otf2, class->data_name, LITL_FIELD_STRING,
                           (litl_value_t){.s = otf2->hex});
    }
    return class->field_count || class->has_data ? otf2->attributes : NULL;
}

#endif
#endif
