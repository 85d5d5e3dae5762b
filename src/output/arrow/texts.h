/* Texts as Arrow holds them: valid UTF-8, end to end, and for names each only once. */
#ifndef OUTPUT_ARROW_TEXTS_H
#define OUTPUT_ARROW_TEXTS_H

#include "base/table.h"
#include "base/vec.h"

typedef VEC(char) text_bytes_t;

/* Both append, and give false if memory or Arrow's 32-bit offsets have run out. The second writes
 * a byte that is not UTF-8 as \xNN. */
bool texts_add_bytes(text_bytes_t *to, const void *data, size_t size);
bool texts_add_valid(text_bytes_t *to, const char *text, size_t size);

#define NO_NAME (-1)

/* All batches of a stream share their dictionaries, since pyarrow can neither group nor join by a
 * column whose dictionaries differ. So one is filled before the first batch. A zeroed one is empty.
 */
struct dictionary {
    VEC(int32_t) offsets;
    text_bytes_t bytes;
    struct table by_hash, by_address; /* an index plus 1 */
    bool is_closed, has_failed;
};

/* Both give the text's index, and add it if it is new. NO_NAME if it is new to a closed dictionary,
 * or on failure. The first is for texts that do not change while the dictionary is in use. */
int32_t dictionary_index(struct dictionary *dictionary, const char *text);
int32_t dictionary_index_copy(struct dictionary *dictionary, const char *text, size_t size);

/* For a text that is null or empty when it is not known. */
static inline int32_t dictionary_known(struct dictionary *dictionary, const char *text)
{
    return text && *text ? dictionary_index(dictionary, text) : NO_NAME;
}

/* Frees what only finding needs. */
void dictionary_forget(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

#endif
