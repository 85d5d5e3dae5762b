/* Cuts an array into pieces, and counts the users of each. */
#include "config.h"

#include "analysis/heap/array_copy.h"

#include "analysis/common/arrays.h"

#define PIECE_BYTES ((size_t)2048)
#define MALLOC_OVERHEAD 16

struct array_piece {
    uint32_t users, size;
    char bytes[];
};

static size_t count_pieces(size_t size)
{
    return (size + PIECE_BYTES - 1) / PIECE_BYTES;
}

static size_t cost_of(const struct array_piece *piece)
{
    return MALLOC_OVERHEAD + sizeof *piece + piece->size;
}

bool array_copy_make(struct array_copy *copy, const struct array_copy *previous, const void *data,
                     size_t size, size_t *used)
{
    size_t count = count_pieces(size);

    if (count && !(copy->pieces = calloc(count, sizeof(struct array_piece *))))
        return false;
    copy->size = size;
    *used += count * sizeof(struct array_piece *);
    for (size_t i = 0; i < count; i++) {
        struct array_piece *piece = i < count_pieces(previous->size) ? previous->pieces[i] : NULL;
        const char *bytes = (const char *)data + i * PIECE_BYTES;
        size_t part = MIN(PIECE_BYTES, size - i * PIECE_BYTES);

        if (!piece || piece->size != part || memcmp(piece->bytes, bytes, part) != 0) {
            if (!(piece = malloc(sizeof *piece + part)))
                return false;
            *piece = (struct array_piece){.size = (uint32_t)part};
            memcpy(piece->bytes, bytes, part);
            *used += cost_of(piece);
        }
        piece->users++;
        copy->pieces[i] = piece;
    }
    return true;
}

void array_copy_free(struct array_copy *copy, size_t *used)
{
    for (size_t i = 0; i < count_pieces(copy->size); i++) {
        *used -= sizeof(struct array_piece *);
        if (copy->pieces[i] && !--copy->pieces[i]->users) {
            *used -= cost_of(copy->pieces[i]);
            free(copy->pieces[i]);
        }
    }
    free(copy->pieces);
    *copy = (struct array_copy){0};
}

void *array_copy_restore(const struct array_copy *copy, size_t spare)
{
    char *data = malloc(MAX(copy->size + spare, 1));

    if (data)
        array_prefer_huge_pages(data);
    for (size_t i = 0; data && i < count_pieces(copy->size); i++)
        memcpy(data + i * PIECE_BYTES, copy->pieces[i]->bytes, copy->pieces[i]->size);
    return data;
}
