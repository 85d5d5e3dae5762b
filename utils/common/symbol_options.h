/* The options that say where a trace's programs and their debug files are. */
#ifndef UTILS_COMMON_SYMBOL_OPTIONS_H
#define UTILS_COMMON_SYMBOL_OPTIONS_H

#include "analysis/symbols/symbols.h"
#include "utils/common/cli.h"

enum { DEBUG_DIR = 512, SYSROOT, MAP_PATH };

#define SYMBOL_OPTIONS                                 \
    {"debug-dir", required_argument, NULL, DEBUG_DIR}, \
        {"sysroot", required_argument, NULL, SYSROOT}, \
    {                                                  \
        "map-path", required_argument, NULL, MAP_PATH  \
    }

#define SYMBOL_HELP                                                            \
    "      --debug-dir=DIR  look for debug files in DIR too\n"                 \
    "      --sysroot=DIR    look for programs and libraries under DIR first\n" \
    "      --map-path=OLD=NEW  look in NEW for what was in OLD\n"

/* False if the option is none of these. */
bool symbol_option(const struct command *command, struct symbols *symbols, int option,
                   const char *value);

#endif
