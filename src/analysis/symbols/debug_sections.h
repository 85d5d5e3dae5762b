/* Makes a file's compressed DWARF quicker for libdw to open. */
#ifndef ANALYSIS_SYMBOLS_DEBUG_SECTIONS_H
#define ANALYSIS_SYMBOLS_DEBUG_SECTIONS_H

#include <gelf.h>

/* Hides the compressed sections that names do not need, and inflates the rest if this build has a
 * faster way than libdw's. What fails is left for libdw. Gives memory to free after `elf`, or
 * null. */
void *debug_sections_prepare(Elf *elf);

#endif
