/* A module's large variables, as one item of a modules chunk. They follow one another: the offset
 * and the size in 8 bytes each, a byte of flags, and the name and the file, each with a zero. */
#ifndef FORMAT_STATICS_H
#define FORMAT_STATICS_H

#include <stdbool.h>

#include "base/bytes.h"

#define MODULE_STATICS 16 /* beside enum module_tag */
#define STATIC_HEAD_SIZE 17
#define STATIC_IS_THREAD_LOCAL 1

struct static_variable {
    /* An address in the module's file; if it is thread-local, how far it starts below a thread's
     * handle. */
    uint64_t offset;
    uint64_t size;
    bool is_thread_local;
    const char *name, *file; /* the source file is empty unless the name needs it */
};

static inline size_t static_variable_size(const struct static_variable *variable)
{
    return STATIC_HEAD_SIZE + strlen(variable->name) + strlen(variable->file) + 2;
}

static inline void static_variable_put(uint8_t *to, const struct static_variable *variable)
{
    store64(to, variable->offset);
    store64(to + 8, variable->size);
    to[16] = variable->is_thread_local ? STATIC_IS_THREAD_LOCAL : 0;
    stpcpy(stpcpy((char *)to + STATIC_HEAD_SIZE, variable->name) + 1, variable->file);
}

/* Takes the first off the list. False at its end, or if it is cut short. The texts stay in it. */
static inline bool static_variable_take(const uint8_t **list, size_t *size,
                                        struct static_variable *variable)
{
    if (*size <= STATIC_HEAD_SIZE)
        return false;
    const uint8_t *at = *list, *end = at + *size, *name = at + STATIC_HEAD_SIZE;
    const uint8_t *name_end = memchr(name, 0, (size_t)(end - name));
    const uint8_t *file_end =
        name_end ? memchr(name_end + 1, 0, (size_t)(end - name_end - 1)) : NULL;

    if (!file_end)
        return false;
    *variable =
        (struct static_variable){load64(at), load64(at + 8), at[16] & STATIC_IS_THREAD_LOCAL,
                                 (const char *)name, (const char *)name_end + 1};
    *list = file_end + 1;
    *size = (size_t)(end - *list);
    return true;
}

#endif
