/* Knows an interpreter by the symbols that it exports for extensions, which no strip removes. */
#include "config.h"

#include "preload/unwind/python.h"

#include "base/elf_reader.h"
#include "base/path.h"
#include "preload/runtime/lookup.h"
#include "preload/unwind/cfi.h"

#define FIRST_CANDIDATE 0xc0

const struct python *_Atomic python_loaded;
const struct module *_Atomic python_greenlet;
atomic_uint python_deaths, python_deaths_at[4096];

static void *address_of(const struct dynamic *dynamic, const char *name)
{
    const ElfW(Sym) *symbol = dynamic_find(dynamic, name, false);

    return symbol ? (void *)(dynamic->bias + symbol->st_value) : NULL;
}

void *python_function(const struct python *python, const char *name)
{
    return address_of(&python->dynamic, name);
}

/* As PY_VERSION_HEX. Before 3.11, only the functions that a release brought tell it. */
static unsigned long version_of(const struct dynamic *dynamic)
{
    const unsigned long *version = address_of(dynamic, "Py_Version");

    if (version)
        return *version;
    return address_of(dynamic, "Py_NewRef")       ? 0x030a00f0
           : address_of(dynamic, "PyCMethod_New") ? 0x030900f0
                                                  : 0;
}

static bool describe(struct python *python, const struct dl_phdr_info *info)
{
    const struct dynamic *dynamic = &python->dynamic;
    const ElfW(Sym) *loop = dynamic_find(dynamic, "_PyEval_EvalFrameDefault", false);
    unsigned long version = version_of(dynamic);
    unsigned minor = version >> 16 & 0xff;
    /* A program that embeds it may have the one copy of the type that is used. */
    char *first_type = lookup_first("PyCode_Type"), *type = address_of(dynamic, "PyCode_Type");

    if (!loop || !type || version >> 24 != 3 || (version & 0xff) < FIRST_CANDIDATE)
        return false;
    python->layout = python_find_layout(minor, type);
    python->code_type = first_type ? first_type : type;
    python->loop = (struct range){dynamic->bias + loop->st_value, loop->st_size};
    python->has_stale_frames = version >> 8 == 0x030b00;
    *(void **)&python->is_finalizing =
        address_of(dynamic, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
    if (minor < 15)
        *(void **)&python->get_thread = address_of(dynamic, "PyGILState_GetThisThreadState");
    python->tls_module = info->dlpi_tls_modid;
    EACH_SEGMENT(header, info)
    if (header->p_type == PT_TLS)
        python->tls_size = header->p_memsz;
    return python->layout && python->is_finalizing && (python->get_thread || python->tls_module);
}

/* Such as python3.12 or libpython3.12.so, and no program that has the interpreter linked in. */
static bool is_only_python(const char *path)
{
    const char *name = path_base(path);

    name += strncmp(name, "lib", 3) ? 0 : 3;
    return !strncmp(name, "python", 6) && (!name[6] || name[6] == '3');
}

void python_notice_module(struct module *module, const struct dl_phdr_info *info, const char *path)
{
    static atomic_bool given;
    const struct python *known = python_loaded;

    if (!strncmp(path_base(path), "_greenlet.", 10))
        python_greenlet = module;
    if (known && modules_find(known->loop.start) == known->module) {
        /* Other builds have the same modules inside the interpreter. */
        if (strstr(path, "/lib-dynload/"))
            module->python = ALL_PYTHON;
        return;
    }
    struct python found = {.module = module, .dynamic = dynamic_read(info)}, *python;
    if (!dynamic_find(&found.dynamic, "PyEval_EvalFrameEx", false))
        return;
    if (!describe(&found, info)) {
        if ((runtime.options.depth && runtime.options.python_frames) ||
            runtime.options.python_objects)
            recorder.warn_once(
                &given,
                "%.400s is no Python that this release knows (CPython " PYTHON_RELEASES
                ", 64-bit), so it is traced as native code only",
                path);
    } else if ((python = runtime_pages(sizeof *python))) {
        *python = found;
        module->python = is_only_python(path) ? ALL_PYTHON : SOME_PYTHON;
        python_loaded = python;
    }
}

/* A program's own extensions have such names too, so those say nothing. */
static bool tells_owner(const ElfW(Sym) * symbol, const char *name)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           strncmp(name, "PyInit_", 7) != 0;
}

static bool is_pythons_name(const char *name)
{
    name += *name == '_';
    return name[0] == 'P' && name[1] == 'y';
}

/* A linker keeps the objects of one library together, so the exports on both sides tell. */
static bool lies_among_pythons_exports(const struct dynamic *dynamic, uintptr_t address)
{
    const ElfW(Sym) *symbols = dynamic_address(dynamic, DT_SYMTAB), *below = NULL, *above = NULL;
    const char *names = dynamic_address(dynamic, DT_STRTAB);
    uintptr_t offset = address - 1 - dynamic->bias;

    for (const ElfW(Sym) *at = symbols, *end = at + dynamic_symbol_count(dynamic); at < end; at++)
        if (!tells_owner(at, names + at->st_name))
            continue;
        else if (at->st_value <= offset && (!below || at->st_value > below->st_value))
            below = at;
        else if (at->st_value > offset && (!above || at->st_value < above->st_value))
            above = at;
    return below && is_pythons_name(names + below->st_name) &&
           (offset - below->st_value < below->st_size ||
            (above && is_pythons_name(names + above->st_name)));
}

bool python_owns(const struct module *module, uintptr_t address)
{
    if (!module || module->python != SOME_PYTHON)
        return module && module->python == ALL_PYTHON;
    const struct python *python = python_loaded;
    return python->module == module && lies_among_pythons_exports(&python->dynamic, address);
}

/* Whether x86 code has a jump with a 32-bit distance into the range. */
static bool jumps_into(struct range code, struct range target)
{
    const uint8_t *at = (const uint8_t *)code.start;

    for (const uint8_t *end = at + code.size; at + 6 <= end; at++)
        if ((at[1] == 0xe9 || (at[0] == 0x0f && at[1] >> 4 == 8)) &&
            range_has(target, (uintptr_t)at + 6 + (uintptr_t)(int32_t)load_host32(at + 2)))
            return true;
    return false;
}

bool python_is_in_loop(struct checked_reader *reader, uintptr_t address)
{
    const struct python *python = python_loaded;
    struct cfi_row row;

    if (python->layout->minor > 9)
        return false;
    if (range_has(python->loop, address - 1))
        return true;
    /* The compiler's cold part of a function has no export, and starts with the frame set up. */
    return CPU_X86_64 && cfi_find_row(reader, python->module, address - 1, false, &row) &&
           cfi_find_row(reader, python->module, row.function, false, &row) && row.cfa_offset > 8 &&
           jumps_into(python->loop, (struct range){row.function, address - row.function});
}

typedef void dealloc_fn(void *code);
static dealloc_fn *_Atomic next_dealloc;

static void count_death(void *code)
{
    python_deaths_at[((uintptr_t)code >> 4) % COUNT_OF(python_deaths_at)]++;
    python_deaths++;
    next_dealloc(code);
}

/* A watcher of code objects needs the GIL and 3.12. The type's own slot needs neither. */
void python_count_deaths(const struct python *python)
{
    static const struct python *_Atomic watched;
    dealloc_fn *_Atomic *slot =
        (void *)(python->code_type + python->layout->head_extra + PYTHON_TYPE_DEALLOC);
    dealloc_fn *found = *slot;

    if (watched == python || found == count_death)
        return;
    next_dealloc = found;
    atomic_compare_exchange_strong(slot, &found, count_death);
    watched = python;
}
