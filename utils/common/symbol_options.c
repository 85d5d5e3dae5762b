/* Checks and stores the options for finding symbols. */
#include "utils/common/symbol_options.h"

#include <string.h>
#include <sys/stat.h>

bool symbol_option(const struct command *command, struct symbols *symbols, int option,
                   const char *value)
{
    struct stat status;

    if (option < DEBUG_DIR || option > MAP_PATH)
        return false;
    if (option == MAP_PATH && (value[0] == '=' || !strchr(value, '=')))
        cli_usage_error(command, "--map-path takes OLD=NEW, not \"%s\"", value);
    if (option != MAP_PATH && (stat(value, &status) || !S_ISDIR(status.st_mode)))
        cli_usage_error(command, "\"%s\" is not a folder", value);
    if (option == SYSROOT)
        symbols->sysroot = value;
    else if (option == MAP_PATH ? !vec_push(&symbols->path_maps, value)
                                : !vec_push(&symbols->debug_folders, value))
        cli_usage_error(command, "out of memory");
    return true;
}
