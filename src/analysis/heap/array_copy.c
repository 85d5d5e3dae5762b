/* Cuts an array into pieces, and counts the users of each. */
#include "config.h"

#include "analysis/heap/array_copy.h"

#include "analysis/common/arrays.h"

#define PIECE_BYTES ((size_t)2048)
#define MALLOC_OVERHEAD 16
#define SLAB_MIN ((size_t)128 << 10)
#define SLAB_DOUBLINGS 5
#define HUGE_PAGE ((size_t)2 << 20)

struct array_piece {
    uint32_t users, size;
    struct array_piece *next_spare;
    char bytes[];
};

/* Whole pieces lie in huge pages, since a fork takes its time over each page. */
static struct array_piece *new_piece(struct piece_pool *pool, size_t size)
{
    struct array_piece *piece = pool->spare;
    size_t slab = SLAB_MIN << MIN(pool->slabs.count, SLAB_DOUBLINGS);

    if (size < PIECE_BYTES)
        return malloc(sizeof *piece + size);
    if (piece) {
        pool->spare = piece->next_spare;
        return piece;
    }
    if (!pool->unused || (size_t)(pool->end - pool->unused) < sizeof *piece + size) {
        char *start = vec_reserve(&pool->slabs, pool->slabs.count + 1)
                          ? aligned_alloc(slab < HUGE_PAGE ? sizeof(void *) : HUGE_PAGE, slab)
                          : NULL;

        if (!start)
            return NULL;
        array_prefer_huge_pages(start);
        pool->unused = pool->slabs.items[pool->slabs.count++] = start;
        pool->end = start + slab;
    }
    piece = (struct array_piece *)pool->unused;
    pool->unused += sizeof *piece + size;
    return piece;
}

static void free_piece(struct piece_pool *pool, struct array_piece *piece)
{
    if (piece->size < PIECE_BYTES) {
        free(piece);
        return;
    }
    piece->next_spare = pool->spare;
    pool->spare = piece;
}

void piece_pool_free(struct piece_pool *pool)
{
    VEC_FOR_EACH (slab, &pool->slabs)
        free(slab);
    free(pool->slabs.items);
    memset(pool, 0, sizeof *pool);
}

static size_t count_pieces(size_t size)
{
    return (size + PIECE_BYTES - 1) / PIECE_BYTES;
}

static size_t cost_of(const struct array_piece *piece)
{
    return MALLOC_OVERHEAD + sizeof *piece + piece->size;
}

bool array_copy_make(struct array_copy *copy, const struct array_copy *previous, const void *data,
                     size_t size, struct piece_pool *pool)
{
    size_t count = count_pieces(size);

    if (count && !(copy->pieces = calloc(count, sizeof(struct array_piece *))))
        return false;
    copy->size = size;
    pool->used += count * sizeof(struct array_piece *);
    for (size_t i = 0; i < count; i++) {
        struct array_piece *piece = i < count_pieces(previous->size) ? previous->pieces[i] : NULL;
        const char *bytes = (const char *)data + i * PIECE_BYTES;
        size_t part = MIN(PIECE_BYTES, size - i * PIECE_BYTES);

        if (!piece || piece->size != part || memcmp(piece->bytes, bytes, part) != 0) {
            if (!(piece = new_piece(pool, part)))
                return false;
            *piece = (struct array_piece){.size = (uint32_t)part};
            memcpy(piece->bytes, bytes, part);
            pool->used += cost_of(piece);
        }
        piece->users++;
        copy->pieces[i] = piece;
    }
    return true;
}

void array_copy_free(struct array_copy *copy, struct piece_pool *pool)
{
    for (size_t i = 0; i < count_pieces(copy->size); i++) {
        pool->used -= sizeof(struct array_piece *);
        if (copy->pieces[i] && !--copy->pieces[i]->users) {
            pool->used -= cost_of(copy->pieces[i]);
            free_piece(pool, copy->pieces[i]);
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
