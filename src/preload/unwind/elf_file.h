/* Reads sections from a loaded module's file, or from its separate debug file.
 *
 * libdw cannot serve here: it calls the allocator, and maps files, which faults if one is cut
 * short. No byte is trusted. Call all of this in a guard. */
#ifndef PRELOAD_UNWIND_ELF_FILE_H
#define PRELOAD_UNWIND_ELF_FILE_H

#include <link.h>

#include "preload/runtime/module_map.h"
#include "preload/unwind/checked_read.h"

#pragma GCC visibility push(hidden)

struct elf_file;

/* These give null unless they find the file of the very build that is loaded. */
struct elf_file *elf_file_open(struct checked_reader *reader, const struct module *module);
struct elf_file *elf_file_open_debug(const struct elf_file *file);

void elf_file_close(struct elf_file *file);

/* Null if there is no such section. */
const ElfW(Shdr) * elf_file_section(const struct elf_file *file, const char *name);

/* Gives a copy of a section, decompressed, or an empty range. It outlasts the file. */
struct range elf_file_load(const struct elf_file *file, const char *name);
void elf_file_unload(struct range bytes);

#pragma GCC visibility pop

#endif
