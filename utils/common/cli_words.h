/* Reads the words of a command line, and says what a mistyped one may have meant. */
#ifndef UTILS_COMMON_CLI_WORDS_H
#define UTILS_COMMON_CLI_WORDS_H

#include "analysis/common/nearest_names.h"
#include "analysis/common/units.h"
#include "utils/common/cli.h"

/* These exit on a mistake. The first gives the number of the word, in a list that ends in null. */
unsigned cli_choose(const struct command *command, const char *option, const char *text,
                    const char *const *words);
#define CLI_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
size_t cli_count(const struct command *command, const char *text);

/* Says that `names->wanted` is none of the subcommands that were offered. `help` lists them. */
struct phrase cli_refuse_subcommand(struct names *names, const char *help);

#endif
