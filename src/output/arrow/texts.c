/* Repairs texts and numbers them. */
#include "config.h"

#include "output/arrow/texts.h"

#include "base/text.h"

bool texts_add_bytes(text_bytes_t *to, const void *data, size_t size)
{
    if (size > INT32_MAX - to->count || !vec_reserve(to, to->count + size))
        return false;
    if (size)
        memcpy(to->items + to->count, data, size);
    to->count += size;
    return true;
}

bool texts_add_valid(text_bytes_t *to, const char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t done = 0;

    for (size_t at = 0, length; at < size; at += length) {
        char escape[4] = "\\x";

        if (likely(length = bytes[at] < 0x80 ? 1 : describe_utf8(bytes + at, size - at)))
            continue;
        put_hex_bytes(escape + 2, bytes + at, length = 1);
        if (!texts_add_bytes(to, text + done, at - done) ||
            !texts_add_bytes(to, escape, sizeof escape))
            return false;
        done = at + 1;
    }
    return texts_add_bytes(to, text + done, size - done);
}

static bool has_text(const struct dictionary *dictionary, size_t index, const text_bytes_t *text)
{
    const int32_t *offsets = dictionary->offsets.items + index;

    return (size_t)(offsets[1] - offsets[0]) == text->count &&
           (!text->count || !memcmp(dictionary->bytes.items + *offsets, text->items, text->count));
}

static int32_t find_or_add(struct dictionary *dictionary, const text_bytes_t *text)
{
    uint64_t key = hash_bytes(0, text->items, text->count);

    for (uintptr_t known; (known = (uintptr_t)table_get(&dictionary->by_hash, key)); key++)
        if (has_text(dictionary, known - 1, text))
            return (int32_t)(known - 1);
    if (dictionary->is_closed)
        return NO_NAME;
    dictionary->has_failed |=
        (!dictionary->offsets.count && !vec_push(&dictionary->offsets, 0)) ||
        !texts_add_bytes(&dictionary->bytes, text->items, text->count) ||
        !vec_push(&dictionary->offsets, (int32_t)dictionary->bytes.count) ||
        !table_put(&dictionary->by_hash, key, (void *)(dictionary->offsets.count - 1));
    return dictionary->has_failed ? NO_NAME : (int32_t)dictionary->offsets.count - 2;
}

int32_t dictionary_index_copy(struct dictionary *dictionary, const char *text, size_t size)
{
    text_bytes_t valid = {0};

    dictionary->has_failed |= !texts_add_valid(&valid, text, size);
    int32_t index = dictionary->has_failed ? NO_NAME : find_or_add(dictionary, &valid);
    free(valid.items);
    return index;
}

int32_t dictionary_index(struct dictionary *dictionary, const char *text)
{
    uintptr_t known = (uintptr_t)table_get(&dictionary->by_address, (uintptr_t)text);

    if (likely(known))
        return (int32_t)(known - 1);
    int32_t index = dictionary_index_copy(dictionary, text, strlen(text));
    if (index != NO_NAME)
        dictionary->has_failed |=
            !table_put(&dictionary->by_address, (uintptr_t)text, (void *)((uintptr_t)index + 1));
    return index;
}

void dictionary_forget(struct dictionary *dictionary)
{
    table_free(&dictionary->by_hash, NULL);
    table_free(&dictionary->by_address, NULL);
    dictionary->by_hash = dictionary->by_address = (struct table){0};
}

void dictionary_free(struct dictionary *dictionary)
{
    dictionary_forget(dictionary);
    free(dictionary->offsets.items);
    free(dictionary->bytes.items);
}
