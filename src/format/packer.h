/* The packer's working memory, and how it tells records apart. Only for the files pack*.c. */
#ifndef FORMAT_PACKER_H
#define FORMAT_PACKER_H

#include "format/pack.h"
#include "format/recall.h"
#include "format/transpose.h"

/* Records of one shape have the same code, type and layout. The layout is twice the number of
 * bytes that go into columns, plus 1 if a tail of any length follows them. */
struct pack_shape {
    uint64_t key; /* code | type << 32 | layout << 40 */
    uint32_t count, next;
    uint32_t slot;
    uint32_t last; /* among calls: the number of its latest record, from 1 */
    uint32_t model,
        size; /* if its records are all alike, the first one's offset and size; else 0 */
};

/* Sets such a shape apart from the one for the other records with its key. */
#define KEY_IS_CONSTANT ((uint64_t)1 << 63)

#define FEW_SHAPES 8

struct recalling {
    struct recall recall;
    uint16_t places[4 * RECALL_DEPTH];
};

/* What the next step does. A job is surveyed in one of two ways, and then written in order. */
enum pack_phase {
    PACK_DONE,
    PACK_UNIFORM,
    PACK_MIXED,
    PACK_SORT,
    PACK_TIMES,
    PACK_TAGS,
    PACK_WORDS,
    PACK_WRAP
};

/* Its arrays follow it, laid out for each job, so that a small job touches few pages. */
struct packer {
    size_t planned;     /* the bytes of records that the arrays are laid out for */
    unsigned slot_bits; /* the slots that this allows are all zero between jobs */
    uint16_t *slots;    /* a hash table of shape numbers, plus 1 */
    uint64_t *columns, *times, *tags, *values;
    size_t shape_count;
    struct pack_job *job;
    enum pack_phase phase;
    uint8_t *body, *to;
    size_t sorted;
    size_t shapes_put, bytes_put; /* the second, of each payload of the next shape */
    bool has_put_heads;           /* all at once, as columns */
    struct pack_shape *shapes;
    /* Set if the records are all alike. Their words are then in `columns`, one after another. */
    bool is_uniform;
    uint64_t uniform_key;
    struct transposal transposal;
    /* Set if, instead, `columns` has the code of each heap record's address, by offset / 16. */
    bool recalls;
    struct recalling *recalling;
    /* The records' offsets: in order, and by shape. Past FEW_SHAPES, they all go in the first list.
     */
    uint32_t *offsets, *lists[FEW_SHAPES];
    /* Among calls: the records whose shapes break the pattern. The count is otherwise 0. */
    uint32_t *breaks;
    size_t break_count;
};

ALWAYS_INLINE uint32_t first_slot(const struct packer *packer, uint64_t hash)
{
    return (uint32_t)(hash * 0x9e3779b97f4a7c15u >> (64 - packer->slot_bits));
}

ALWAYS_INLINE uint32_t next_slot(const struct packer *packer, uint32_t slot)
{
    return (slot + 1) & ((1u << packer->slot_bits) - 1);
}

ALWAYS_INLINE size_t add_shape(struct packer *packer, struct pack_shape shape)
{
    packer->shapes[packer->shape_count] = shape;
    packer->slots[shape.slot] = (uint16_t)(packer->shape_count + 1);
    return packer->shape_count++;
}

ALWAYS_INLINE size_t find_shape(struct packer *packer, uint64_t key)
{
    uint32_t slot = first_slot(packer, key);

    for (; likely(packer->slots[slot]); slot = next_slot(packer, slot))
        if (likely(packer->shapes[packer->slots[slot] - 1].key == key))
            return packer->slots[slot] - 1u;
    return add_shape(packer, (struct pack_shape){.key = key, .slot = slot});
}

/* Returns the size of the record and its shape's key, or 0 if it does not fit in `left`. */
ALWAYS_INLINE size_t measure(const uint8_t *record, size_t left, uint64_t *key)
{
    if (unlikely(left < RECORD_REGULAR_HEAD))
        return 0;
    unsigned type = record[RECORD_TYPE] & ~RECORD_UNCONFIRMED;
    uint64_t payload = load_host32(record + RECORD_SIZE), layout = payload * 2;
    uint64_t size = RECORD_HEAD + payload;

    if (unlikely(type == RECORD_REGULAR)) {
        size = RECORD_REGULAR_HEAD + record[RECORD_SIZE] * sizeof(litl_param_t);
        layout = (uint64_t)record[RECORD_SIZE] * 16;
        if (record[RECORD_SIZE] > LITL_MAX_FIELDS)
            return 0;
    } else if (unlikely(type == RECORD_NAMED_TEXT)) {
        layout = (uint64_t)record[RECORD_HEAD] * 16 + 1;
        if (record[RECORD_HEAD] > RECORD_MAX_WORDS || layout / 2 >= payload)
            return 0;
    } else if (unlikely(type == RECORD_RAW || payload > RECORD_MAX_WORD_BYTES)) {
        layout = 1;
    }
    *key = load_host32(record + RECORD_CODE) | (uint64_t)record[RECORD_TYPE] << 32 | layout << 40;
    return likely(size <= left) ? (size_t)size : 0;
}

static inline bool packer_has_many_shapes(const struct packer *packer)
{
    return packer->shape_count > FEW_SHAPES || packer->break_count;
}

/* Gives a job's first phase. */
enum pack_phase packer_guess_uniform(struct packer *packer);

/* Each does one step of its phase, and gives the phase of the next. */
enum pack_phase packer_survey_uniform(struct packer *packer);
enum pack_phase packer_survey_mixed(struct packer *packer);
enum pack_phase packer_sort_by_shape(struct packer *packer);
enum pack_phase packer_put_times(struct packer *packer);
enum pack_phase packer_put_tags(struct packer *packer);
enum pack_phase packer_put_words(struct packer *packer);

/* Judges by the first records. */
bool packer_has_many_calls(const struct pack_job *job);

/* Notes each record's time, place and shape, and returns how many there are. Leaves `lists` empty.
 */
size_t packer_survey_calls(struct packer *packer, struct pack_job *job);

/* Writes the column of shapes as repeats; null if that would not pay. */
uint8_t *packer_put_repeats(struct packer *packer, uint8_t *to, size_t count);

#endif
