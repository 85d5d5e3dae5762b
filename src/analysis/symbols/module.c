/* The entry of liblitl-symbols.so. See read/namer.h. */
#include "config.h"

#include <stdlib.h>

#include "analysis/symbols/symbols.h"
#include "read/namer.h"

static bool attach(struct trace_set *input)
{
    struct symbols *symbols = calloc(1, sizeof *symbols);

    if (symbols)
        symbols_attach(symbols, input);
    return symbols;
}

static void detach(struct trace_set *input)
{
    symbols_free(input->namer);
    free(input->namer);
}

const struct namer_module litl_private_namer_module_ = {PACKAGE_VERSION, attach, detach,
                                                        symbols_function_at};
