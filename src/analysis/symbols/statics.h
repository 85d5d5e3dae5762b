/* The large variables of a program or library, under the names that its source gives them. */
#ifndef ANALYSIS_SYMBOLS_STATICS_H
#define ANALYSIS_SYMBOLS_STATICS_H

#include "format/statics.h"
#include "read/stacks.h"

/* Pages tell little about a smaller variable. */
#define STATIC_SIZE_MIN 4096

#define SEGMENT_IS_EXECUTABLE 1
#define SEGMENT_IS_WRITABLE 2

/* A list for static_variable_take, which lasts as long as the trace set. */
struct statics {
    const uint8_t *list; /* null if they are not known */
    size_t size;
};

/* Those that the trace has stored, or else those of the very build that ran, if the input has
 * symbols attached. A library with little writable data is not opened. For one thread at a time.
 * False when out of memory. */
bool statics_of(const struct process *process, const struct module *module,
                struct statics *statics);

/* Gives the process chunks that store them. False when out of memory. */
bool statics_store(struct process *process);

#endif
