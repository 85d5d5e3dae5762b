/* Describes the machine with hwloc.
 *
 * The library is loaded here and not linked: programs link liblitl.a without it, some bring another
 * release of their own, and those under litl_record need none. */
#include "config.h"

#include "record/machine.h"

#ifdef HAVE_HWLOC

#include <dlfcn.h>
#include <hwloc.h>
#include <unistd.h>
#ifdef HAVE_SYS_SINGLE_THREADED_H
#include <sys/single_threaded.h>
#else
#define __libc_single_threaded 0
#endif

#include "base/counter.h"
#include "format/layout.h"
#include "record/settings.h"
#include "record/sys.h"

#define SONAME "libhwloc.so.15"
#define CALLS(each)                                                                         \
    each(topology_init) each(topology_set_flags) each(topology_load) each(topology_destroy) \
        each(topology_allow) each(topology_is_thissystem) each(topology_get_allowed_cpuset) \
            each(topology_export_xmlbuffer) each(free_xmlbuffer) each(get_type_depth)       \
                each(get_obj_by_depth) each(bitmap_weight) each(bitmap_first)

#define AS_MEMBER(name) __typeof__(hwloc_##name) *(name);
struct hwloc {
    hwloc_topology_t topology;
    CALLS(AS_MEMBER)
};

/* A second hwloc would have its inner calls bound to the program's, and abort. So the program's
 * serves, or none does. */
static void *open_hwloc(void)
{
    void *library = dlopen(NULL, RTLD_NOW);
    __typeof__(hwloc_get_api_version) *get_version;

    if (library && (*(void **)&get_version = dlsym(library, "hwloc_get_api_version")))
        return get_version() >> 16 == HWLOC_API_VERSION >> 16 ? library : NULL;
    library = dlopen(HWLOC_LIBDIR "/" SONAME, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
}

static bool find_calls(struct hwloc *hwloc)
{
    void *library = open_hwloc();

#define AND_FOUND(name) &&(*(void **)&hwloc->name = dlsym(library, "hwloc_" #name))
    bool is_whole = library CALLS(AND_FOUND);
    dlerror();
    return is_whole;
}

/* Its plugins bring in X11, OpenCL and ICU, and only a variable keeps them out. With signals
 * blocked and no other thread, nobody else sees the environment that has it. */
static bool start_without_plugins(struct hwloc *hwloc)
{
    char **own = environ, **longer = NULL;
    size_t count = 0;

    while (own && own[count])
        count++;
    if (__libc_single_threaded && own && (longer = sys_alloc((count + 2) * sizeof *longer))) {
        memcpy(longer, own, count * sizeof *longer);
        longer[count] = (char *)"HWLOC_PLUGINS_PATH=";
        environ = longer;
    }
    bool is_started = !hwloc->topology_init(&hwloc->topology);
    if (longer)
        environ = own;
    sys_free(longer);
    return is_started;
}

static uint64_t index_above(hwloc_obj_t object, hwloc_obj_type_t type, uint64_t fallback)
{
    while (object && object->type != type)
        object = object->parent;
    return object ? object->logical_index : fallback;
}

static hwloc_obj_t processor_at(const struct hwloc *hwloc, unsigned index)
{
    return hwloc->get_obj_by_depth(hwloc->topology,
                                   hwloc->get_type_depth(hwloc->topology, HWLOC_OBJ_PU), index);
}

/* The nearest memory above it; of several kinds there, the first. */
static unsigned node_of(const struct hwloc *hwloc, hwloc_obj_t object)
{
    while (object->parent && !object->memory_arity)
        object = object->parent;
    if (object->memory_arity)
        object = object->memory_first_child;
    return (unsigned)MAX(hwloc->bitmap_first(object->nodeset), 0);
}

static uint8_t *put_processors(const struct hwloc *hwloc, struct machine *machine, uint8_t *to)
{
    hwloc_obj_t processor;

    memset(machine->nodes, 0xff, sizeof machine->nodes);
    for (unsigned i = 0; i < MAX_PROCESSORS && (processor = processor_at(hwloc, i)); i++) {
        uint8_t bytes[4 * VARINT_MAX], *end = varint_put(bytes, processor->os_index);
        unsigned node = node_of(hwloc, processor);

        end = varint_put(end, index_above(processor, HWLOC_OBJ_CORE, i));
        end = varint_put(varint_put(end, index_above(processor, HWLOC_OBJ_PACKAGE, 0)), node);
        to = meta_put_bytes(to, TOPOLOGY_PROCESSOR, bytes, (size_t)(end - bytes));
        if (processor->os_index < MAX_PROCESSORS)
            machine->nodes[processor->os_index] = (uint16_t)MIN(node, MACHINE_NO_NODE);
    }
    return to;
}

static bool names_the_instance(const char *line)
{
    static const char opening[] = "<info name=\"";
    static const char *const names[] = {
        "HostName\"",       "ProcessName\"",    "LinuxCgroup\"",     "DMIProductSerial\"",
        "DMIProductUUID\"", "DMIBoardSerial\"", "DMIChassisSerial\""};

    line += strspn(line, " ");
    for (size_t i = 0; i < COUNT_OF(names) && !strncmp(line, opening, sizeof opening - 1); i++)
        if (!strncmp(line + sizeof opening - 1, names[i], strlen(names[i])))
            return true;
    return false;
}

/* Equal machines then have equal text, and an archive keeps it once. Returns the new length. */
static size_t drop_instance_names(char *xml)
{
    char *to = xml;

    for (const char *line = xml, *end; *line; line = end) {
        end = line + strcspn(line, "\n");
        end += *end == '\n';
        if (!names_the_instance(line))
            to = (char *)memmove(to, line, (size_t)(end - line)) + (end - line);
    }
    return (size_t)(to - xml);
}

static struct machine *encode(const struct hwloc *hwloc, char *xml)
{
    const size_t key_item = 2 + sizeof(uint64_t);
    size_t xml_size = drop_instance_names(xml);
    size_t bound = CHUNK_HEAD_SIZE + (MAX_PROCESSORS + 2) * (META_OVERHEAD + 16) + xml_size;
    struct machine *machine =
        bound < MAX_CHUNK_BYTES / 2 ? sys_alloc(sizeof *machine + bound) : NULL;

    if (!machine)
        return NULL;
    uint8_t *payload = machine->chunk + CHUNK_HEAD_SIZE, *rest = payload + key_item;
    uint8_t *to = meta_put_bytes(payload, TOPOLOGY_KEY, &machine->key, sizeof machine->key);
    to = meta_put_bytes(put_processors(hwloc, machine, to), TOPOLOGY_XML, xml, xml_size);
    machine->key = hash_bytes(1, rest, (size_t)(to - rest)) | 1;
    store64(rest - sizeof machine->key, machine->key);
    chunk_wrap(machine->chunk, CHUNK_TOPOLOGY, (size_t)(to - payload));
    machine->size = sizeof *machine + chunk_total_size(machine->chunk);
    machine->boot = counter_boot();
    return machine;
}

static struct machine *describe(const struct hwloc *hwloc)
{
    hwloc_topology_t topology = hwloc->topology;
    char *xml;
    int xml_size;

    /* The whole machine, so that ranks in different cgroups agree on it. */
    if (hwloc->topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
                                                HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
        hwloc->topology_load(topology))
        return NULL;
    long allowed = hwloc->topology_is_thissystem(topology)
                       ? hwloc->bitmap_weight(hwloc->topology_get_allowed_cpuset(topology))
                       : sysconf(_SC_NPROCESSORS_ONLN);
    hwloc->topology_allow(topology, NULL, NULL, HWLOC_ALLOW_FLAG_ALL);
    if (hwloc->topology_export_xmlbuffer(topology, &xml, &xml_size, 0))
        return NULL;
    struct machine *machine = encode(hwloc, xml);
    hwloc->free_xmlbuffer(topology, xml);
    if (machine)
        machine->allowed = (uint32_t)MAX(allowed, 0);
    return machine;
}

struct machine *machine_discover(void)
{
    struct hwloc hwloc;

    if (!settings_want_topology() || !find_calls(&hwloc) || !start_without_plugins(&hwloc))
        return NULL;
    struct machine *machine = describe(&hwloc);
    hwloc.topology_destroy(hwloc.topology);
    return machine;
}

#else

struct machine *machine_discover(void)
{
    return NULL;
}

#endif
