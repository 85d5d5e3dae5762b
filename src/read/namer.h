/* Names sites for litl_reader.h, through a module that is loaded at need: liblitl is in every
 * traced process, and must not bring libdw with it. */
#ifndef READ_NAMER_H
#define READ_NAMER_H

#include "read/function_names.h"

#define NAMER_MODULE "liblitl-symbols.so"

/* What the module exports. It shares our structs, so it must be of the same release. */
struct namer_module {
    const char *version;
    bool (*attach)(struct trace_set *input); /* sets `name_site`; false when out of memory */
    void (*detach)(struct trace_set *input);
    function_name_fn *name_function; /* takes the set's `namer` */
};

LITL_API extern const struct namer_module litl_private_namer_module_;

/* Attaches the module to the set. Otherwise it gives a note, and returns null. `path` may be null.
 */
const struct namer_module *namer_load(struct trace_set *input, const char *path);

#endif
