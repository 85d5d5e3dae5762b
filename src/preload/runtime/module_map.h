/* The program and its libraries as they come and go, for the unwinder and for the trace.
 *
 * dlopen is not hooked, since the loader's search depends on who calls it. The loader allocates
 * and frees while it works, and the hooks take that as their cue to look. */
#ifndef PRELOAD_RUNTIME_MODULE_MAP_H
#define PRELOAD_RUNTIME_MODULE_MAP_H

#include <limits.h>

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Never freed, so that it can be read without a lock. */
struct module {
    struct module *_Atomic next;
    struct range range;
    uintptr_t bias;
    const uint8_t *unwind_table; /* its .eh_frame_hdr, or null */
    const void *headers, *name;  /* the loader's, which tell it from a successor */
    uint32_t id;                 /* from 1, and never reused */
    bool is_seen;
    bool is_ours;                                       /* its frames are left out of stacks */
    enum { NO_PYTHON, SOME_PYTHON, ALL_PYTHON } python; /* how much of it is the interpreter's */
};

/* Grows with each load and unload. Whatever was learned about an address may then be wrong. */
extern atomic_uint modules_generation;

/* Call in a guard. The first also brings the map up to date; the second is for an attachment. */
void modules_start(void);
void modules_start_again(void);

/* For calls from the loader. */
void modules_notice_loader(void);

/* Null if no module has the address. Safe anywhere. */
const struct module *modules_find(uintptr_t address);

/* Takes a first look at a module that is being loaded. Call in a guard. */
struct dl_phdr_info;
void module_scan(const struct dl_phdr_info *module, const char *path);

/* Records the mounts that lead to these files, which let a reader outside a container find them.
 * Call the first for each new module, then the second, in a guard. */
void mounts_note_path(const char *path);
void mounts_done(void);

#pragma GCC visibility pop

/* As realpath, for one thread at a time. Until resolve_done, folders are taken not to change. */
bool resolve_path(const char *name, char path[PATH_MAX]);
bool resolve_program(char path[PATH_MAX]);
void resolve_done(void);

#endif
