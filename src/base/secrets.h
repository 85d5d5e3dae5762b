/* Hides the secrets in a command line, for outputs that people pass on. */
#ifndef BASE_SECRETS_H
#define BASE_SECRETS_H

#include <stddef.h>

/* Takes arguments that each end in a zero byte, though the last need not. Gives them joined by
 * spaces, with *** for each value that looks like a secret. The caller frees it; null when out of
 * memory. */
char *secrets_mask(const char *arguments, size_t size);

#endif
