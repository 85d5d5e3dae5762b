/* Texts that the sites of a symbols chunk share. Thousands may call one function of a long name. */
#ifndef FORMAT_SYMBOL_TEXTS_H
#define FORMAT_SYMBOL_TEXTS_H

#include "format/meta.h"

#define SYMBOL_TEXTS_VERSION 4 /* the first format that has them */

enum {
    SYMBOL_TEXT = 7,      /* stands alone; a chunk's are numbered from 1 */
    SYMBOL_BY_NUMBER = 8, /* added to the tag of a name, whose item is then such a number */
    SYMBOL_VARIABLE = 15  /* never by number, since earlier readers that cut would drop its text */
};

static inline bool symbol_is_by_number(uint64_t tag)
{
    return tag >= SYMBOL_BY_NUMBER + SYMBOL_FUNCTION && tag <= SYMBOL_BY_NUMBER + SYMBOL_CALLEE &&
           tag != SYMBOL_BY_NUMBER + SYMBOL_LINE;
}

#endif
