/* Turns return addresses into functions, files and lines, from the files of a trace's modules. */
#ifndef ANALYSIS_SYMBOLS_SYMBOLS_H
#define ANALYSIS_SYMBOLS_SYMBOLS_H

#include "read/function_names.h"

/* Fill in the options of a zeroed one, and then call symbols_attach. One thread at a time may use
 * it; different ones share nothing. */
struct symbols {
    VEC(const char *) debug_folders;
    VEC(const char *) path_maps; /* each OLD=NEW */
    const char *sysroot;
    bool lasts_until_exit; /* so closing leaves the modules open: libdw is slow to free them */

    struct trace_set *input;
    struct table objects; /* by path and build id */
    char *host_mounts;
    struct ahead *ahead;
    bool has_noted_no_libdw; /* in a build without it */
};

/* Makes it the input's way to name sites. */
void symbols_attach(struct symbols *symbols, struct trace_set *input);

/* Names the input's instrumented functions, as functions_name does. It need not be attached. */
int symbols_name_functions(struct symbols *symbols, struct trace_set *input, bool stores);
function_name_fn symbols_function_at;

/* For a caller with much to read before it wants a name: starts on the stacks and files that it
 * will need, if the input allows a second thread. The input must have all its traces, and last
 * until symbols_close. Its `jobs` are one fewer until a name is wanted, or the thread is returned.
 */
void symbols_open_ahead(struct symbols *symbols);

/* Takes the symbols. Returns that thread to the input if it is done, and gives 1 if it is not. */
unsigned symbols_return_thread(void *context);

/* The first leaves the options alone, for when they are shared. */
void symbols_close(struct symbols *symbols);
void symbols_free(struct symbols *symbols);

/* Looks up every site of every process, and gives each process chunks that store the names.
 * Returns 0 or reports a failure. */
int symbols_store(struct trace_set *input);

/* The same for a table of some of one process's sites. */
int symbols_store_sites(struct process *process, const struct table *sites);

/* Calls `attempt` with each path at which a module's file may lie, until it returns true. */
bool locate_module(struct symbols *symbols, const struct process *process, const char *path,
                   bool (*attempt)(void *context, const char *path), void *context);

#endif
