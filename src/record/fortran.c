/* The library's half of the Fortran module. Fortran has no macros, and so no variable at each call
 * to keep a definition's id in. Each call looks its names up instead, in a cache that is made for
 * short ones. */
#include "config.h"

#include <stdatomic.h>

#include "litl.h"
#include "record/define.h"
#include "record/probe.h"
#include "record/put.h"

#define SHORT_NAME 16
#define MAX_FIELD_NAME 63
#define MIDDLE_WORDS 7
#define LISTED_FIELDS 8
#define QUICK_FIELDS 4
#define SLOT_BITS 13
#define TRIES 4
#define POOL_WORDS 32768
#define MAX_CACHED_NAME 320

/* These are all of a name of up to SHORT_NAME bytes, with any trailing blanks. From 8 bytes on, its
 * ends are its first and last 8. From 4 on, they are 4 each, as signed numbers. Below that, they
 * are its first byte + 256 * its middle one, and its last. */
struct ends {
    uint64_t first, last;
};

/* A head is a kind or a type + 8 * the length of a name. litl.f90 has this layout as litl_field,
 * so compiled programs depend on it. */
struct fortran_field {
    uint64_t bits, head;
    struct ends ends;
    /* Of a name that is not short: the 8 bytes that end with its 16th, its 24th and so on, or with
     * its last if that comes sooner. */
    uint64_t middle[MIDDLE_WORDS];
    char text[256];
};

/* The module can declare a variable only as a procedure. Were that litl_process_gate_ itself, a
 * program that also has litl.h could not be built with -flto. */
LITL_API struct litl_gate_ **const litl_fortran_gate_ = &litl_process_gate_;

/* A field that is absent is null. */
LITL_API void litl_fortran_listed_(const char *name, const struct fortran_field *a,
                                   const struct fortran_field *b, const struct fortran_field *c,
                                   const struct fortran_field *d, const struct fortran_field *e,
                                   const struct fortran_field *f, const struct fortran_field *g,
                                   const struct fortran_field *h, size_t head);
LITL_API void litl_fortran_array_(const char *name, const struct fortran_field *const *fields,
                                  size_t count, size_t head);

/* An entry of the cache is an id and then a key. That is the event's head with its count of fields
 * above it, its name, and the head and name of each field. Since the heads tell all lengths, no key
 * starts with another. Entries never change, and a slot goes only from 0 to an entry's place. */
enum { ENTRY_ID, ENTRY_KEY, COUNT_SHIFT = 56 };
#define MAX_KEY_WORDS (3 + MAX_CACHED_NAME / 8 + (LITL_MAX_FIELDS + 1) * (3 + MIDDLE_WORDS))

static uint64_t pool[POOL_WORDS];
static _Atomic uint16_t slots[(1 << SLOT_BITS) + TRIES];
static atomic_size_t pool_used = 1;

/* Added to the id of an event that has texts or long names. */
#define NOT_QUICK ((uint64_t)1 << 32)

ALWAYS_INLINE struct ends ends_of(const char *name, size_t length)
{
    const uint8_t *bytes = (const uint8_t *)name;

    if (length >= 8)
        return (struct ends){load_host64(name), load_host64(name + length - 8)};
    if (length >= 4)
        return (struct ends){(uint64_t)(int32_t)load_host32(name),
                             (uint64_t)(int32_t)load_host32(name + length - 4)};
    return length ? (struct ends){bytes[0] + 256u * bytes[length / 2], bytes[length - 1]}
                  : (struct ends){0, 0};
}

static size_t trimmed(const char *name, size_t length)
{
    while (length >= 8 && !memcmp(name + length - 8, "        ", 8))
        length -= 8;
    while (length && name[length - 1] == ' ')
        length--;
    return length;
}

/* `to` has room for the longest name and a zero. */
static void spell(char *to, const struct fortran_field *field)
{
    size_t length = (size_t)(field->head / 8);
    uint32_t halves[] = {(uint32_t)field->ends.first, (uint32_t)field->ends.last};

    if (length > SHORT_NAME) {
        length = MIN(length, MAX_FIELD_NAME + 1);
        memcpy(to, &field->ends.first, 8);
        for (size_t i = 0; i < MIDDLE_WORDS; i++)
            memcpy(to + MIN(8 * i + 8, length - 8), &field->middle[i], 8);
    } else if (length >= 8) {
        memcpy(to, &field->ends.first, 8);
        memcpy(to + length - 8, &field->ends.last, 8);
    } else if (length >= 4) {
        memcpy(to, &halves[0], 4);
        memcpy(to + length - 4, &halves[1], 4);
    } else if (length) {
        to[0] = (char)halves[0];
        to[length / 2] = (char)(halves[0] >> 8);
        to[length - 1] = (char)halves[1];
    }
    if ((length = trimmed(to, length)) > MAX_FIELD_NAME) /* not inside a UTF-8 character */
        for (length--; length > MAX_FIELD_NAME - 3 && (to[length] & 0xc0) == 0x80;)
            length--;
    to[length] = 0;
}

static __attribute__((noinline)) litl_id_t define(const char *name, size_t length, unsigned kind,
                                                  const struct fortran_field *const *fields,
                                                  size_t count)
{
    char names[LITL_MAX_FIELDS + 1][MAX_FIELD_NAME + 1];
    litl_field_t described[LITL_MAX_FIELDS + 1];

    length = MIN(trimmed(name, length), MAX_NAME_BYTES + 1); /* which is refused */
    char *terminated = memcpy(__builtin_alloca(length + 1), name, length);
    terminated[length] = 0;
    for (size_t i = 0; i < count; i++) {
        spell(names[i], fields[i]);
        described[i] = (litl_field_t){.name = names[i], .type = fields[i]->head % 8};
    }
    return litl_define(kind, terminated, described, count);
}

/* Only names are hashed, with the event's head. */
ALWAYS_INLINE uint64_t add_to_hash(uint64_t hash, uint64_t first, uint64_t last)
{
    return ((hash << 13 | hash >> 51) + first) + 8 * last;
}

ALWAYS_INLINE _Atomic uint16_t *first_slot(uint64_t hash)
{
    return &slots[hash * 0x9e3779b97f4a7c15u >> (64 - SLOT_BITS)];
}

/* Acquire: the entry was filled in before its slot was set. */
ALWAYS_INLINE const uint64_t *entry_in(_Atomic uint16_t *slot)
{
    return &pool[atomic_load_explicit(slot, memory_order_acquire)];
}

struct key {
    uint64_t hash, flags;
    size_t size;
    uint64_t words[MAX_KEY_WORDS];
};

ALWAYS_INLINE void add_pair(struct key *key, uint64_t first, uint64_t last)
{
    key->hash = add_to_hash(key->hash, first, last);
    key->words[key->size++] = first;
    key->words[key->size++] = last;
}

ALWAYS_INLINE void make_key(struct key *key, const char *name, size_t length, unsigned kind,
                            const struct fortran_field *const *fields, size_t count)
{
    size_t last = MAX(length, SHORT_NAME) - SHORT_NAME;
    struct ends ends = ends_of(name + last, length - last);

    key->hash = key->words[0] = kind + 8 * length + ((uint64_t)count << COUNT_SHIFT);
    key->size = 1;
    key->flags = last ? NOT_QUICK : 0;
    for (size_t at = 0; at < last; at += SHORT_NAME)
        add_pair(key, load_host64(name + at), load_host64(name + at + 8));
    add_pair(key, ends.first, ends.last);
    for (size_t i = 0; i < count; i++) {
        const struct fortran_field *field = fields[i];
        bool is_long = field->head / 8 > SHORT_NAME;

        if (is_long || field->head % 8 == LITL_FIELD_STRING)
            key->flags = NOT_QUICK;
        key->words[key->size++] = field->head;
        add_pair(key, field->ends.first, field->ends.last);
        for (size_t word = 0; is_long && word < MIDDLE_WORDS; word++)
            key->hash = add_to_hash(key->hash, key->words[key->size++] = field->middle[word], 0);
    }
}

ALWAYS_INLINE bool has_key(const uint64_t *entry, const struct key *key)
{
    for (size_t i = 0; i < key->size; i++)
        if (entry[ENTRY_KEY + i] != key->words[i])
            return false;
    return true;
}

/* An entry that loses its slot to another thread's is wasted. */
static void remember(_Atomic uint16_t *slot, const struct key *key, litl_id_t id)
{
    size_t size = ENTRY_KEY + key->size, place;
    uint16_t empty = 0;

    if (pool_used + size > POOL_WORDS ||
        (place = atomic_fetch_add(&pool_used, size)) + size > POOL_WORDS)
        return;
    pool[place + ENTRY_ID] = id + key->flags;
    memcpy(&pool[place + ENTRY_KEY], key->words, key->size * sizeof *key->words);
    atomic_compare_exchange_strong(slot, &empty, (uint16_t)place);
}

ALWAYS_INLINE litl_id_t find_id(const char *name, size_t length, unsigned kind,
                                const struct fortran_field *const *fields, size_t count)
{
    struct key key;

    if (length > MAX_CACHED_NAME)
        return define(name, length, kind, fields, count);
    make_key(&key, name, length, kind, fields, count);
    _Atomic uint16_t *slot = first_slot(key.hash), *end = slot + TRIES;
    for (const uint64_t *entry; slot < end && (entry = entry_in(slot)) != pool; slot++)
        if (has_key(entry, &key))
            return (litl_id_t)entry[ENTRY_ID];
    litl_id_t id = define(name, length, kind, fields, count);
    if (id && slot < end)
        remember(slot, &key, id);
    return id;
}

static __attribute__((noinline)) void
record_any(const char *name, const struct fortran_field *const *fields, size_t count, size_t head)
{
    size_t length = head / 8 > SHORT_NAME ? trimmed(name, head / 8) : head / 8;
    litl_value_t values[LITL_MAX_FIELDS + 1];

    for (size_t i = 0; i < count; i++)
        if (fields[i]->head % 8 == LITL_FIELD_STRING)
            values[i].s = fields[i]->text;
        else
            values[i].u = fields[i]->bits;
    litl_emit(find_id(name, length, head % 8, fields, count), values);
}

/* Records an event of numbers with short names, if its entry has its first slot and the thread's
 * buffer has room. With a constant count, this has no loop. */
ALWAYS_INLINE bool record_quickly(const char *name, const struct fortran_field *const *fields,
                                  size_t count, size_t head)
{
    struct ends ends = ends_of(name, head / 8);
    uint64_t first_word = head + ((uint64_t)count << COUNT_SHIFT), words[QUICK_FIELDS];
    uint64_t hash = add_to_hash(first_word, ends.first, ends.last);

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        hash = add_to_hash(hash, fields[i]->ends.first, fields[i]->ends.last);
    const uint64_t *entry = entry_in(first_slot(hash)), *key = entry + ENTRY_KEY;
    if (unlikely(key[0] != first_word || entry[ENTRY_ID] >= NOT_QUICK || key[1] != ends.first ||
                 key[2] != ends.last || probe_event_stack))
        return false;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        key += 3;
        if (unlikely(key[0] != fields[i]->head || key[1] != fields[i]->ends.first ||
                     key[2] != fields[i]->ends.last))
            return false;
        words[i] = fields[i]->bits;
    }
    uintptr_t gate_key = litl_key_(litl_gate_now_());
    return gate_key == LITL_KEY_OFF_ ||
           put_words_inline(NULL, gate_key, (uint32_t)entry[ENTRY_ID], RECORD_NAMED, words, count);
}

/* The arguments may have gaps, if the caller named them. */
static __attribute__((noinline)) void
record_listed(const char *name, const struct fortran_field *a, const struct fortran_field *b,
              const struct fortran_field *c, const struct fortran_field *d,
              const struct fortran_field *e, const struct fortran_field *f,
              const struct fortran_field *g, const struct fortran_field *h, size_t head)
{
    const struct fortran_field *fields[LISTED_FIELDS] = {a, b, c, d, e, f, g, h};
    size_t count = 0;

    for (size_t i = 0; i < LISTED_FIELDS; i++)
        if (fields[i])
            fields[count++] = fields[i];
    record_any(name, fields, count, head);
}

void litl_fortran_listed_(const char *name, const struct fortran_field *a,
                          const struct fortran_field *b, const struct fortran_field *c,
                          const struct fortran_field *d, const struct fortran_field *e,
                          const struct fortran_field *f, const struct fortran_field *g,
                          const struct fortran_field *h, size_t head)
{
    const struct fortran_field *const fields[QUICK_FIELDS] = {a, b, c, d};

    if (likely(!((uintptr_t)e | (uintptr_t)f | (uintptr_t)g | (uintptr_t)h)) &&
        (!b   ? !c && !d && record_quickly(name, fields, 1, head)
         : !c ? !d && record_quickly(name, fields, 2, head)
         : !d ? record_quickly(name, fields, 3, head)
              : record_quickly(name, fields, 4, head)))
        return;
    record_listed(name, a, b, c, d, e, f, g, h, head);
}

void litl_fortran_array_(const char *name, const struct fortran_field *const *fields, size_t count,
                         size_t head)
{
    if (!(count == 0   ? record_quickly(name, fields, 0, head)
          : count == 1 ? record_quickly(name, fields, 1, head)
          : count == 2 ? record_quickly(name, fields, 2, head)
          : count == 3 ? record_quickly(name, fields, 3, head)
                       : count == 4 && record_quickly(name, fields, 4, head)))
        record_any(name, fields, count, head);
}
