/* Finds paths, and defines them in this process's trace alone: a forked child needs few of them. */
#include "config.h"

#include "preload/io/paths.h"

#include <limits.h>

#include "format/meta.h"
#include "preload/runtime/runtime.h"

#define FIRST_ID (1u << 24) /* above the recorder's, and those of functions */
#define USUAL_SIZE 256      /* a signal handler's stack may be small */

static __attribute__((noinline)) uint32_t define(const char *path, size_t length)
{
    static _Atomic uint64_t next_id = FIRST_ID;
    uint8_t *chunk = __builtin_alloca(CHUNK_HEAD_SIZE + 3 * META_OVERHEAD + length);
    uint8_t *payload = chunk + CHUNK_HEAD_SIZE;
    uint64_t id = next_id++;
    struct guard guard;

    if (id > UINT32_MAX || !recorder.guard_enter(&guard))
        return 0;
    uint8_t *to = meta_put_number(payload, DEFINITION_ID, id);
    to = meta_put_number(to, DEFINITION_KIND, DEFINES_TEXT);
    to = meta_put_bytes(to, DEFINITION_NAME, path, length);
    bool is_written = recorder.add_chunk(CHUNK_DEFINITIONS, chunk, (size_t)(to - payload));
    recorder.guard_leave(&guard);
    return is_written ? (uint32_t)id : 0;
}

static uint32_t id_of(struct path_cache *cache, const char *path, size_t length)
{
    uint64_t hash = hash_bytes(length, path, length);
    struct path_slot *slot = &cache->slots[hash % COUNT_OF(cache->slots)];
    uint64_t id = __atomic_load_n(&slot->id, __ATOMIC_ACQUIRE);

    if (id && (__atomic_load_n(&slot->check, __ATOMIC_RELAXED) ^ id) == hash)
        return (uint32_t)id;
    id = length ? define(path, length) : 0;
    __atomic_store_n(&slot->check, hash ^ id, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->id, id, __ATOMIC_RELEASE);
    return (uint32_t)id;
}

void path_cache_clear(struct path_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->slots); i++)
        if (__atomic_load_n(&cache->slots[i].id, __ATOMIC_RELAXED))
            __atomic_store_n(&cache->slots[i].id, 0, __ATOMIC_RELAXED);
}

/* The path of `fd`, and then `name` unless that is empty. */
static __attribute__((noinline)) uint32_t find(struct path_cache *cache, int fd, const char *name,
                                               bool is_removed)
{
    static const char mark[] = " (deleted)";
    size_t name_length = strlen(name), mark_length = sizeof mark - 1;
    char *path = __builtin_alloca(USUAL_SIZE + 1 + name_length);
    size_t length = kernel_path(fd, path, USUAL_SIZE);

    if (length == USUAL_SIZE) {
        path = __builtin_alloca(PATH_MAX + 1 + name_length);
        length = kernel_path(fd, path, PATH_MAX);
    }
    if (!length || length == PATH_MAX)
        return 0;
    if (is_removed && length > mark_length &&
        !memcmp(path + length - mark_length, mark, mark_length))
        length -= mark_length;
    if (name_length && length > 1)
        path[length++] = '/';
    memcpy(path + length, name, name_length); /* NOLINT(bugprone-not-null-terminated-result) */
    return id_of(cache, path, length + name_length);
}

uint32_t path_of_descriptor(struct path_cache *cache, int fd, bool is_removed)
{
    return find(cache, fd, "", is_removed);
}

uint32_t path_of_name(struct path_cache *cache, int folder_fd, const char *name)
{
    if (*name == '/' || !*name)
        return id_of(cache, name, strlen(name));
    while (name[0] == '.' && name[1] == '/')
        name += 1 + strspn(name + 1, "/");
    return find(cache, folder_fd, name, false);
}
