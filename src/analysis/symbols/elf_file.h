/* Opens ELF files and their DWARF, and tells which build they are of. */
#ifndef ANALYSIS_SYMBOLS_ELF_FILE_H
#define ANALYSIS_SYMBOLS_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/report.h"

#define ELF_ID_TEXT_SIZE 129

/* Null unless it is a regular ELF file. It holds no descriptor, so any number may be open. */
Elf *elf_open(const char *path);

/* Null if it has none of that name. */
Elf_Scn *elf_section(Elf *elf, const char *name);

/* Its build id in hexadecimal, or else the checksum of a supplementary debug file; or empty. */
const char *elf_id(Elf *elf, char text[ELF_ID_TEXT_SIZE]);

/* What a debug link holds of the file. */
uint32_t elf_link_checksum(Elf *elf);

/* Null if the file has no DWARF that can be read; a note says if that takes a newer libdw. It opens
 * `elf` again from its path. For a separate debug file, `program` is the path of what it describes.
 * With a result, it sets `memory`, which is to be freed after `elf`. */
Dwarf *elf_open_dwarf(Elf **elf, void **memory, const char *path, const char *program,
                      struct report *report);

/* The name and id of the file to which dwz has moved shared DWARF; null if there is none. */
const char *elf_shared_file(Dwarf *dwarf, char id[ELF_ID_TEXT_SIZE]);

#endif
