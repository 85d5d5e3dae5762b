/* Keeps the list of modules, and writes each change to the trace. */
#include "config.h"

#include "preload/runtime/module_map.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/elf_reader.h"
#include "format/meta.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/preload_list.h"
#include "preload/unwind/python.h"

#define MAX_SEGMENTS 32
#define MAX_BUILD_ID 64

atomic_uint modules_generation;
static struct module *_Atomic modules;
static const volatile struct r_debug *loader_state;

/* What follows is used only inside dl_iterate_phdr, whose lock lets one thread in at a time. */
static char path[PATH_MAX];
static uint8_t payload[2 * PATH_MAX + MAX_BUILD_ID +
                       (MAX_SEGMENTS + 8) * (META_OVERHEAD + 4 * (size_t)VARINT_MAX)];

const struct module *modules_find(uintptr_t address)
{
    const struct module *module = modules;

    while (module && !range_has(module->range, address))
        module = module->next;
    return module;
}

static uint8_t *put_segment(uint8_t *to, const ElfW(Phdr) * header)
{
    uint8_t numbers[5 * VARINT_MAX], *end = varint_put(numbers, header->p_vaddr);

    end =
        varint_put(varint_put(varint_put(end, header->p_memsz), header->p_offset), header->p_flags);
    return meta_put_bytes(to, MODULE_SEGMENT, numbers, (size_t)(end - numbers));
}

static uint8_t *start_payload(const struct module *module, enum module_tag event)
{
    return meta_put_number(meta_put_number(payload, MODULE_ID, module->id), event,
                           (uint64_t)clock_now());
}

static void find_path(const struct dl_phdr_info *info, struct range range)
{
    const char *name = info->dlpi_name;

    if (range_has(range, getauxval(AT_SYSINFO_EHDR))) {
        name = "[vdso]";
    } else if (!name || !*name) {
        /* When the loader is run as a command, the link names the loader, and it renames us. */
        if (getauxval(AT_BASE) && resolve_program(path))
            return;
        name = getauxval(AT_BASE) ? (const char *)getauxval(AT_EXECFN) : program_invocation_name;
    }
    if (name && name[0] != '[' && resolve_path(name, path))
        return;
    size_t size = name ? strnlen(name, sizeof path - 1) : 0;
    memcpy(path, name ? name : "", size);
    path[size] = '\0';
}

static void describe(struct module *module, const struct dl_phdr_info *info)
{
    uint8_t *to = start_payload(module, MODULE_LOADED);
    const uint8_t *id = NULL;
    unsigned segments = 0;

    find_path(info, module->range);
    to = meta_put_number(meta_put_text(to, MODULE_PATH, path), MODULE_BIAS, module->bias);
    if (info->dlpi_name && *info->dlpi_name && strcmp(info->dlpi_name, path) != 0)
        to = meta_put_bytes(to, MODULE_LOADED_AS, info->dlpi_name,
                            strnlen(info->dlpi_name, PATH_MAX));
    EACH_SEGMENT(header, info)
    {
        const uint8_t *start = (const uint8_t *)(info->dlpi_addr + header->p_vaddr);

        if (header->p_type == PT_LOAD && segments++ < MAX_SEGMENTS)
            to = put_segment(to, header);
        if (header->p_type == PT_GNU_EH_FRAME)
            module->unwind_table = start;
        if (header->p_type == PT_NOTE && !id && range_has(module->range, (uintptr_t)start)) {
            size_t size = header->p_memsz;

            if ((id = elf_find_build_id(start, &size, header->p_align == 8 ? 8 : 4)))
                to = meta_put_bytes(to, MODULE_BUILD_ID, id, MIN(size, MAX_BUILD_ID));
        }
    }
    recorder.queue_metadata(CHUNK_MODULES, payload, (size_t)(to - payload));
    mounts_note_path(path);
}

static struct module *new_module(void)
{
    enum { BATCH = 256 };
    static struct module *spare;
    static uint32_t count;

    if (count % BATCH == 0 && !(spare = runtime_pages(BATCH * sizeof *spare)))
        return NULL;
    spare->id = ++count;
    return spare++;
}

/* Looks only at the loader's own records: a module that is being unloaded is unmapped already. */
static struct module *find_known(const struct dl_phdr_info *info)
{
    struct module *module = modules;

    while (module && (module->headers != info->dlpi_phdr || module->bias != info->dlpi_addr ||
                      module->name != info->dlpi_name))
        module = module->next;
    return module;
}

static int mark_known(struct dl_phdr_info *info, size_t size, void *context)
{
    struct module *module = find_known(info);

    (void)size, (void)context;
    if (module)
        module->is_seen = true;
    return 0;
}

static int add_unknown(struct dl_phdr_info *info, size_t size, void *context)
{
    struct module *module = find_known(info) ? NULL : new_module();

    (void)size, (void)context;
    if (!module)
        return 0;
    module->range = lookup_describe(info, 0).range;
    module->bias = info->dlpi_addr;
    module->headers = info->dlpi_phdr;
    module->name = info->dlpi_name;
    describe(module, info);
    module->is_ours = is_own_library(path) || range_has(module->range, (uintptr_t)add_unknown);
    if (!module->is_ours && !range_has(module->range, runtime.recorder_code.start)) {
        python_notice_module(module, info, path);
        module_scan(info, path);
    }
    module->next = modules;
    modules = module;
    return 0;
}

/* Runs as the callback for the first module, to hold the loader's lock over all the steps. */
static int update(struct dl_phdr_info *info, size_t size, void *context)
{
    static unsigned long long changes = ULLONG_MAX; /* musl counts from 0 */

    (void)size, (void)context;
    if (changes == info->dlpi_adds + info->dlpi_subs)
        return 1;
    changes = info->dlpi_adds + info->dlpi_subs;
    dl_iterate_phdr(mark_known, NULL);
    for (struct module *_Atomic *link = &modules, *module; (module = *link);) {
        if (module->is_seen) {
            link = &module->next;
        } else {
            *link = module->next;
            recorder.queue_metadata(CHUNK_MODULES, payload,
                                    (size_t)(start_payload(module, MODULE_UNLOADED) - payload));
        }
        module->is_seen = false;
    }
    dl_iterate_phdr(add_unknown, NULL);
    mounts_done();
    resolve_done();
    recorder.write_metadata();
    modules_generation++;
    return 1;
}

/* The name _r_debug may be a copy that the loader does not update; the program's DT_DEBUG is not.
 */
static int find_loader_state(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    loader_state = (const struct r_debug *)dynamic_read(info).values[DT_DEBUG];
    return 1;
}

void modules_start(void)
{
    dl_iterate_phdr(find_loader_state, NULL);
    dl_iterate_phdr(update, NULL);
}

/* Another library may have taken the place of one that went unnoticed, down to its records. */
static int doubt_if_unloaded(struct dl_phdr_info *info, size_t size, void *context)
{
    static unsigned long long unloads;

    (void)size, (void)context;
    for (struct module *module = modules; module && unloads != info->dlpi_subs;
         module = module->next)
        module->headers = NULL;
    unloads = info->dlpi_subs;
    return 1;
}

void modules_start_again(void)
{
    dl_iterate_phdr(doubt_if_unloaded, NULL);
    modules_start();
    /* Nobody has told the unwinders of unmappings meanwhile. */
    modules_generation++;
}

void modules_notice_loader(void)
{
    struct guard guard;

    /* The loader also allocates for threads' storage. Taking its lock then could hang a forked
     * child. */
    if ((loader_state && loader_state->r_state == RT_CONSISTENT) || !recorder.guard_enter(&guard))
        return;
    dl_iterate_phdr(update, NULL);
    recorder.guard_leave(&guard);
}
