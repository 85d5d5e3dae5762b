/* Reads another process's modules through libdw. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/path.h"
#include "utils/litl_record/libraries.h"

#define DELETED " (deleted)"

struct survey {
    struct libraries *libraries;
    const char *own_folder, *other_litl;
    char program[PATH_MAX];
    size_t code_size;
    uint64_t errno_place, dlerror_place; /* in the C library's thread-local storage */
    uint64_t old_dlopen, old_dlsym, version, loader_state;
};

/* For the callback, which has no argument of ours. */
static pid_t viewed_thread;

static bool starts(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* A process with mounts of its own names its files by those. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    char theirs[PATH_MAX + 64];

    snprintf(theirs, sizeof theirs, "/proc/%d/root%s", viewed_thread, name);
    return dwfl_linux_proc_find_elf(
        module, data, *name == '/' && !access(theirs, F_OK) ? theirs : name, base, path, elf);
}

/* Unwinding needs none, and looking for it may take long. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word check, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)check;
    (void)found;
    return -1;
}

static bool is_named(const char *symbol, const char *name)
{
    return starts(symbol, name) && strchr("@", symbol[strlen(name)]);
}

static void note_symbol(struct survey *survey, const char *name, const GElf_Sym *symbol,
                        uint64_t address)
{
    struct libraries *libraries = survey->libraries;
    const struct {
        const char *name;
        uint64_t *place;
    } wanted[] = {{"dlopen", &libraries->calls.dlopen},
                  {"dlsym", &libraries->calls.dlsym},
                  {"dlerror", &libraries->calls.dlerror},
                  {"symlink", &libraries->calls.symlink},
                  {"__errno_location", &libraries->calls.errno_location},
                  {"errno", &survey->errno_place},
                  {"__libc_dlerror_result", &survey->dlerror_place},
                  {"__libc_dlopen_mode", &survey->old_dlopen},
                  {"__libc_dlsym", &survey->old_dlsym},
                  {"gnu_get_libc_version", &survey->version},
                  {"_r_debug", &survey->loader_state},
                  {"_rtld_global", &libraries->loader_data}};

    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (is_named(name, wanted[i].name))
            *wanted[i].place = address;
    if (is_named(name, "_rtld_global"))
        libraries->loader_data_size = symbol->st_size;
}

/* Gives whether it defines a function that the recorder calls. */
static bool read_symbols(struct survey *survey, Dwfl_Module *module, bool is_system)
{
    int count = dwfl_module_getsymtab(module);

    for (int i = MAX(dwfl_module_getsymtab_first_global(module), 1); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

        if (!name || symbol.st_shndx == SHN_UNDEF)
            continue;
        if (is_system)
            note_symbol(survey, name, &symbol, address);
        else if (is_named(name, "malloc") || is_named(name, "mmap") || is_named(name, "open") ||
                 is_named(name, "close"))
            return true;
    }
    return false;
}

/* The rest of the page on which a module's code ends. */
static uint64_t find_spare_code(Dwfl_Module *module, size_t size)
{
    const uint64_t page = (uint64_t)getpagesize();
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    GElf_Phdr header;
    uint64_t start = 0;

    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (start)
            return header.p_vaddr / page > start / page ? bias + start : 0;
        uint64_t end = header.p_vaddr + header.p_memsz;
        if (header.p_flags & PF_X && round_up(end, 16) + size <= round_up(end, page))
            start = round_up(end, 16);
    }
    return 0;
}

static enum library_kind kind_by_name(const char *path)
{
    const char *name = path_base(path);

    if (starts(path, "[vdso"))
        return LIBRARY_VDSO;
    if (starts(name, "ld-linux") || starts(name, "ld-2."))
        return LIBRARY_LOADER;
    if (starts(name, "libc.so.") || starts(name, "libc-2.") || starts(name, "libpthread") ||
        starts(name, "libdl.so.") || starts(name, "libdl-2."))
        return LIBRARY_C;
    return starts(name, "liblitl.so") || starts(name, "liblitl-") ? LIBRARY_OURS : LIBRARY_PLAIN;
}

static bool fetch(const struct libraries *libraries, uint64_t address, void *to, size_t size)
{
    return pread(libraries->memory, to, size, (off_t)address) == (ssize_t)size;
}

/* The same file may be loaded again, for a namespace of dlmopen. */
static bool is_programs_copy(const struct survey *survey, Dwfl_Module *module)
{
    enum { MOST_MODULES = 1 << 16 };
    struct r_debug state;
    GElf_Addr bias;

    if (!dwfl_module_getelf(module, &bias) ||
        !fetch(survey->libraries, survey->loader_state, &state, sizeof state))
        return false;
    struct link_map map = {.l_next = state.r_map};
    for (int i = 0;
         i < MOST_MODULES && fetch(survey->libraries, (uintptr_t)map.l_next, &map, sizeof map); i++)
        if (map.l_addr == bias)
            return true;
    return false;
}

/* When the loader is run as a command, it is the program. */
static void survey_loader(struct survey *survey, pid_t tid)
{
    uint64_t base = target_auxiliary_value(tid, AT_BASE);
    Dwfl_Module *module = dwfl_addrmodule(survey->libraries->dwfl,
                                          base ? base : target_auxiliary_value(tid, AT_ENTRY));

    if (module)
        read_symbols(survey, module, true);
}

static int survey_module(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
                         void *context)
{
    struct survey *survey = context;
    struct libraries *libraries = survey->libraries;
    enum library_kind kind = kind_by_name(path);
    bool is_program = !strcmp(path, survey->program);
    bool is_libc = kind == LIBRARY_C && strchr(".-", path_base(path)[strlen("libc")]);
    bool stays =
        (is_libc || kind == LIBRARY_LOADER || is_program) && is_programs_copy(survey, module);

    (void)start;
    if (is_libc && stays)
        read_symbols(survey, module, true);
    else if (kind == LIBRARY_PLAIN && read_symbols(survey, module, false))
        kind = is_program ? LIBRARY_WRAPPER_PROGRAM : LIBRARY_WRAPPER;
    if (stays && !libraries->spare_code)
        libraries->spare_code = find_spare_code(module, survey->code_size);
    if (kind == LIBRARY_OURS &&
        (!starts(path, survey->own_folder) ||
         path_base(path) != path + strlen(survey->own_folder) || strstr(path, DELETED)))
        survey->other_litl = path;
    libraries->has_runtime |= starts(path_base(path), "liblitl-alloc.so");
    libraries->has_entry |= starts(path_base(path), "liblitl-attach.so");
    *data = (void *)(uintptr_t)kind; /* NOLINT(performance-no-int-to-ptr) */
    return DWARF_CB_OK;
}

/* Before glibc 2.34, dlopen is in libdl. The C library's own leaves dlerror alone, and gives no
 * reason for a failure. */
static void choose_calls(const struct survey *survey)
{
    struct injection *calls = &survey->libraries->calls;

    if (survey->dlerror_place) {
        calls->dlerror_state = survey->dlerror_place - survey->errno_place;
    } else {
        calls->dlopen = survey->old_dlopen;
        calls->dlsym = survey->old_dlsym;
        calls->dlerror = survey->version;
    }
}

int libraries_open(struct libraries *libraries, pid_t pid, const char *own_folder, size_t code_size,
                   struct report *report)
{
    static const Dwfl_Callbacks callbacks = {find_elf, find_no_debug_file, NULL, NULL};
    struct survey survey = {libraries, own_folder, .code_size = code_size};
    pid_t tid = viewed_thread = target_live_thread(pid);
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    *libraries = (struct libraries){pid, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (libraries->memory < 0)
        return errno == ENOENT || errno == ESRCH ? -EAGAIN
                                                 : target_explain_denial(pid, tid, errno, report);
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    if (!(libraries->dwfl = dwfl_begin(&callbacks)))
        return report_no_memory(report);
    if (readlink(path, survey.program, sizeof survey.program - 1) < 0 ||
        !maps_report(libraries->dwfl, tid) || dwfl_linux_proc_attach(libraries->dwfl, tid, true))
        return -EAGAIN;
    survey_loader(&survey, tid);
    dwfl_getmodules(libraries->dwfl, survey_module, &survey, 0);
    choose_calls(&survey);
    const struct injection *calls = &libraries->calls;
    if (!calls->dlopen || !calls->dlsym || !calls->dlerror || !calls->symlink ||
        !calls->errno_location || !libraries->loader_data)
        return -EAGAIN;
    if (survey.other_litl)
        return target_refuse(report, pid,
                             "it has loaded %s, which is of another installation than this command",
                             survey.other_litl);
    if (!libraries->spare_code)
        return target_refuse(report, pid, "its code has no room for %zu more bytes", code_size);
    return 0;
}

void libraries_close(struct libraries *libraries)
{
    dwfl_end(libraries->dwfl);
    if (libraries->memory >= 0)
        close(libraries->memory);
}

enum library_kind library_kind_of(Dwfl_Module *module)
{
    void **data = NULL;

    if (module)
        dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
    return data ? (enum library_kind)(uintptr_t)*data : LIBRARY_PLAIN;
}

static bool is_recursive(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE && (unsigned)mutex->__data.__lock <= 2 &&
           !mutex->__data.__list.__next && !mutex->__data.__list.__prev;
}

/* The loader's data has no fixed layout, but its two or three locks lie side by side. */
bool libraries_are_changing(const struct libraries *libraries)
{
    static uint64_t words[2048];
    size_t size = MIN(libraries->loader_data_size, sizeof words);
    pthread_mutex_t locks[3];

    if (!fetch(libraries, libraries->loader_data, words, size))
        return true;
    for (size_t at = 0; at + sizeof locks <= size; at += sizeof *words) {
        memcpy(locks, (const char *)words + at, sizeof locks);
        if (!is_recursive(&locks[0]) || !is_recursive(&locks[1]))
            continue;
        for (size_t i = 0; i < COUNT_OF(locks); i++)
            if (is_recursive(&locks[i]) && (locks[i].__data.__lock || locks[i].__data.__count))
                return true;
        break;
    }
    return false;
}

#endif
