/* What secrets, and the options that take them, are called. No text needs a closing zero. */
#ifndef BASE_SECRET_NAMES_H
#define BASE_SECRET_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Whether an option, variable, key or header of this name takes a secret, as db_password and
 * --apiKey do, and --max-tokens and --password-file do not. */
bool secret_is_name(const char *name, size_t size);

/* Whether a word starts as the tokens of well-known services do, and is as long. */
bool secret_is_token(const char *word, size_t size);

/* Short options, which mean a secret only to some programs. */
struct secret_options {
    const char *program;
    const char *joined;   /* letters whose value follows at once */
    const char *separate; /* letters whose value may be the next word */
    const char *logins;   /* letters that take USER:PASSWORD */
};

/* Null unless the word names such a program. */
const struct secret_options *secret_options_of(const char *word, size_t size);

#endif
