/* Writes each global definition as it comes, and keeps only its number. */
#include "config.h"

#include "output/export/otf2_definitions.h"

#ifdef HAVE_OTF2

#include <inttypes.h>
#include <stdio.h>

#define TEXTS_KEPT 65536

static OTF2_StringRef define_text(struct otf2 *otf2, const char *text)
{
    struct otf2_globals *globals = otf2_globals(otf2);
    size_t size = export_cut_text(otf2->export->omitted, text, OTF2_TEXT_MAX);

    *export_put_utf8(otf2->export->omitted, (uint8_t *)globals->utf8, text, size) = 0;
    otf2_check(otf2,
               OTF2_GlobalDefWriter_WriteString(globals->writer, globals->strings, globals->utf8));
    return globals->strings++;
}

static OTF2_StringRef string_of(struct otf2 *otf2, struct label *label)
{
    uint32_t *known = &label->refs[OTF2_AS_STRING];

    if (!*known) {
        uint64_t key = otf2_key(OTF2_KEY_NAME, label->text, 0);

        if (!(*known = (uint32_t)otf2_recall(otf2, key)))
            *known = (uint32_t)otf2_publish(otf2, key, define_text(otf2, label->text) + 1);
    }
    return *known - 1;
}

OTF2_StringRef otf2_string(struct otf2 *otf2, const char *text)
{
    return string_of(otf2, items_label(&otf2->export->items, text));
}

/* Only the first values are shared, and for good: whether a later part finds one must not depend on
 * when it looks. Gives the reference plus 1. */
static uintptr_t find_value(struct otf2 *otf2, const char *text)
{
    uint64_t key = otf2_key(OTF2_KEY_VALUE, text, 0);
    uintptr_t known = otf2_recall(otf2, key);

    if (known)
        return known;
    known = (uintptr_t)define_text(otf2, text) + 1;
    struct otf2_globals *globals = otf2_globals(otf2);
    if (globals->shared_values < TEXTS_KEPT) {
        globals->shared_values++;
        otf2_publish(otf2, key, known);
    }
    return known;
}

OTF2_StringRef otf2_value_string(struct otf2 *otf2, const char *text)
{
    size_t size = strlen(text);
    uint64_t key = hash_bytes(size, text, size);
    uintptr_t known = (uintptr_t)table_get(&otf2->texts, key);

    if (!known && otf2->texts.count == TEXTS_KEPT)
        table_free(&otf2->texts, NULL);
    if (!known)
        known = export_remember(otf2->export, &otf2->texts, key, find_value(otf2, text));
    return (OTF2_StringRef)(known - 1);
}

/* The child of this name, defined if need be. */
static OTF2_SystemTreeNodeRef system_node(struct otf2 *otf2, OTF2_SystemTreeNodeRef parent,
                                          OTF2_SystemTreeDomain domain, const char *name)
{
    static const char *const classes[] = {[OTF2_SYSTEM_TREE_DOMAIN_MACHINE] = "machine",
                                          [OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY] = "node",
                                          [OTF2_SYSTEM_TREE_DOMAIN_SOCKET] = "package",
                                          [OTF2_SYSTEM_TREE_DOMAIN_NUMA] = "NUMA node",
                                          [OTF2_SYSTEM_TREE_DOMAIN_CORE] = "core"};
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_StringRef text = otf2_string(otf2, name);
    uint64_t key = (uint64_t)parent << 32 | text;
    uintptr_t known = (uintptr_t)table_get(&globals->system_nodes, key);

    if (known)
        return (OTF2_SystemTreeNodeRef)(known - 1);
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteSystemTreeNode(globals->writer, globals->nodes, text,
                                                              otf2_string(otf2, classes[domain]),
                                                              parent));
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(globals->writer, globals->nodes,
                                                                    domain));
    export_remember(otf2->export, &globals->system_nodes, key, ++globals->nodes);
    return globals->nodes - 1;
}

static bool may_run_on(const struct process *process, size_t processor)
{
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct processor_set *set = &process->threads.items[i]->binding;

        if (processor / 8 < set->size && set->bits[processor / 8] >> processor % 8 & 1)
            return true;
    }
    return false;
}

static OTF2_SystemTreeNodeRef place_process(struct otf2 *otf2, const struct process *process)
{
    static const OTF2_SystemTreeDomain domains[] = {
        OTF2_SYSTEM_TREE_DOMAIN_SOCKET, OTF2_SYSTEM_TREE_DOMAIN_NUMA, OTF2_SYSTEM_TREE_DOMAIN_CORE};
    static const char *const words[] = {"package", "NUMA node", "core"};
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_SystemTreeNodeRef path[4], common[4];
    size_t depth = 0;

    path[0] = common[0] = system_node(otf2, 0, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY,
                                      *process->info.host ? process->info.host : "unknown host");
    if (process->topology != globals->topology_key)
        topology_read(process, &globals->topology);
    globals->topology_key = process->topology;
    for (size_t i = 0, seen = 0; seen < globals->topology.count; i++) {
        const struct processor *at = &globals->topology.processors[i];
        const uint32_t numbers[] = {at->package, at->node, at->core};
        char name[32];

        if (!at->exists)
            continue;
        seen++;
        for (size_t level = 0; level < COUNT_OF(numbers); level++) {
            snprintf(name, sizeof name, "%s %" PRIu32, words[level], numbers[level]);
            path[level + 1] = system_node(otf2, path[level], domains[level], name);
        }
        if (!may_run_on(process, i))
            continue;
        if (!depth)
            memcpy(common, path, (depth = COUNT_OF(path)) * sizeof *path);
        while (common[depth - 1] != path[depth - 1])
            depth--;
    }
    return common[depth ? depth - 1 : 0];
}

void otf2_define_group(struct otf2 *otf2, const struct group *group)
{
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_StringRef name = otf2_string(otf2, group->name);

    otf2_check(otf2, OTF2_GlobalDefWriter_WriteLocationGroup(
                         globals->writer, globals->groups++, name, OTF2_LOCATION_GROUP_TYPE_PROCESS,
                         place_process(otf2, group->process), OTF2_UNDEFINED_LOCATION_GROUP));
}

void otf2_define_basics(struct otf2 *otf2)
{
    otf2_string(otf2, "");
    system_node(otf2, OTF2_UNDEFINED_SYSTEM_TREE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE, "machine");
}

OTF2_AttributeRef otf2_attribute(struct otf2 *otf2, struct label *name, OTF2_Type type)
{
    uint64_t key = otf2_key(OTF2_KEY_ATTRIBUTE, name->text, type);
    uintptr_t known = otf2_recall(otf2, key);

    if (!known) {
        struct otf2_globals *globals = otf2_globals(otf2);

        otf2_check(otf2, OTF2_GlobalDefWriter_WriteAttribute(globals->writer, globals->attributes,
                                                             string_of(otf2, name), 0, type));
        known = otf2_publish(otf2, key, ++globals->attributes);
    }
    return (OTF2_AttributeRef)(known - 1);
}

OTF2_RegionRef otf2_define_region(struct otf2 *otf2, struct label *name, OTF2_RegionRole role,
                                  OTF2_Paradigm paradigm, OTF2_StringRef file)
{
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_StringRef text = string_of(otf2, name);

    otf2_check(otf2,
               OTF2_GlobalDefWriter_WriteRegion(globals->writer, globals->regions, text, text, 0,
                                                role, paradigm, OTF2_REGION_FLAG_NONE, file, 0, 0));
    return globals->regions++;
}

/* This and the next give the reference plus 1. */
static __attribute__((noinline)) uintptr_t find_region(struct otf2 *otf2, struct label *name,
                                                       unsigned role)
{
    uint64_t key = otf2_key(OTF2_KEY_REGION, name->text, role);
    uintptr_t known = otf2_recall(otf2, key);

    return known ? known
                 : otf2_publish(otf2, key,
                                1 + otf2_define_region(otf2, name,
                                                       role == OTF2_AS_SPAN
                                                           ? OTF2_REGION_ROLE_CODE
                                                           : OTF2_REGION_ROLE_ARTIFICIAL,
                                                       OTF2_PARADIGM_USER, 0));
}

static uintptr_t find_metric(struct otf2 *otf2, const struct sample *sample)
{
    uint64_t key = otf2_key(OTF2_KEY_METRIC, sample->name->text, sample->type);
    uintptr_t known = otf2_recall(otf2, key);

    if (known)
        return known;
    struct otf2_globals *globals = otf2_globals(otf2);
    OTF2_MetricMemberRef member = globals->metrics++;
    OTF2_StringRef name = string_of(otf2, sample->name),
                   unit = otf2_string(otf2, sample->is_bytes ? "B" : "#");
    otf2_check(otf2,
               OTF2_GlobalDefWriter_WriteMetricMember(
                   globals->writer, member, name, 0, OTF2_METRIC_TYPE_USER,
                   OTF2_METRIC_ABSOLUTE_NEXT, otf2_type(sample->type), OTF2_BASE_DECIMAL, 0, unit));
    otf2_check(otf2, OTF2_GlobalDefWriter_WriteMetricClass(globals->writer, member, 1, &member,
                                                           OTF2_METRIC_ASYNCHRONOUS,
                                                           OTF2_RECORDER_KIND_CPU));
    return otf2_publish(otf2, key, globals->metrics);
}

OTF2_RegionRef otf2_region(struct otf2 *otf2, struct label *name, unsigned role)
{
    if (unlikely(!name->refs[role]))
        name->refs[role] = (uint32_t)find_region(otf2, name, role);
    return name->refs[role] - 1;
}

OTF2_MetricRef otf2_metric(struct otf2 *otf2, const struct sample *sample)
{
    uint64_t key = (uint64_t)sample->name->id << 8 | sample->type;
    uintptr_t known = (uintptr_t)table_get(&otf2->metrics, key);

    if (unlikely(!known))
        known = export_remember(otf2->export, &otf2->metrics, key, find_metric(otf2, sample));
    return (OTF2_MetricRef)(known - 1);
}

#endif
