/* Stores definitions without malloc, since probes in signal handlers and hooks make them. */
#include "record/define.h"

#include "format/layout.h"
#include "format/meta.h"
#include "record/sys.h"

#define PAGE_IDS 1024
#define BUCKETS 4096

/* Sequentially consistent stores publish finished definitions to readers that hold no lock. */
static struct definition *_Atomic buckets[BUCKETS], *_Atomic own_bucket;
static struct definition **pages[MAX_DEFINITIONS / PAGE_IDS + 1];
static _Atomic uint32_t count;

static bool is_valid_name(const char *name)
{
    return name && strlen(name) <= MAX_NAME_BYTES;
}

const char *define_flaw(const struct definition_key *key)
{
    if (!is_valid_name(key->name))
        return "its name is null or too long";
    if (key->field_count > LITL_MAX_FIELDS || (key->field_count && !key->fields))
        return "its fields are null or too many";
    for (size_t i = 0; i < key->field_count; i++)
        if (!is_valid_name(key->fields[i].name) || key->fields[i].type < LITL_FIELD_INT ||
            key->fields[i].type > (key->tracer ? FIELD_TEXT_ID : LITL_FIELD_STRING))
            return "a field's name or type is not valid";
    for (size_t i = 0; i < key->field_count; i++)
        for (size_t other = 0; other < i; other++)
            if (!strcmp(key->fields[i].name, key->fields[other].name))
                return "two of its fields have the same name";
    if (key->kind == LITL_KIND_COUNTER &&
        (key->field_count != 1 || key->fields->type > LITL_FIELD_DOUBLE))
        return "a counter takes one numeric field";
    return NULL;
}

static struct definition *_Atomic *bucket_of(const struct definition_key *key)
{
    /* Every traced process has these few, which would each cost a page of the table. */
    if (key->role)
        return &own_bucket;
    return &buckets[hash_bytes(key->kind, key->name, strlen(key->name)) % BUCKETS];
}

static bool keys_equal(const struct definition_key *a, const struct definition_key *b)
{
    if (a->kind != b->kind || a->role != b->role || a->field_count != b->field_count ||
        a->tracer != b->tracer || a->operation != b->operation || strcmp(a->name, b->name) != 0)
        return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].type != b->fields[i].type ||
            strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    return true;
}

litl_id_t define_find(const struct definition_key *key)
{
    for (const struct definition *at = *bucket_of(key); at; at = at->next)
        if (keys_equal(&at->key, key))
            return at->id;
    return 0;
}

const struct definition *define_get(litl_id_t id)
{
    return id && id <= count ? pages[id / PAGE_IDS][id % PAGE_IDS] : NULL;
}

uint32_t define_count(void)
{
    return count;
}

uint8_t *define_chunk(litl_id_t id)
{
    return define_get(id)->chunk;
}

/* Memory that is never given back. */
static void *take(size_t size)
{
    static struct block {
        size_t used, size;
    } * _Atomic current;
    struct block *block = current;

    size = round_up(size, sizeof *block);
    if (!block || size > block->size - block->used) {
        size_t block_size = MAX(size + sizeof *block, (size_t)64 << 10);

        if (!(block = sys_alloc(block_size)))
            return NULL;
        *block = (struct block){sizeof *block, block_size};
        current = block;
    }
    block->used += size;
    return (char *)block + block->used - size;
}

static const char *copy_text(char **to, const char *text)
{
    size_t size = strlen(text) + 1;

    *to += size;
    return memcpy(*to - size, text, size);
}

static void encode(struct definition *definition)
{
    const struct definition_key *key = &definition->key;
    uint8_t *payload = definition->chunk + CHUNK_HEAD_SIZE;
    uint8_t *to = meta_put_number(payload, DEFINITION_ID, definition->id);

    to = meta_put_number(to, DEFINITION_KIND, key->kind);
    to = meta_put_text(to, DEFINITION_NAME, key->name);
    if (key->role)
        to = meta_put_number(to, DEFINITION_ROLE, key->role);
    if (key->tracer)
        to = meta_put_number(meta_put_number(to, DEFINITION_TRACER, key->tracer),
                             DEFINITION_OPERATION, key->operation);
    for (size_t i = 0; i < key->field_count; i++) {
        to = meta_put_text(to, DEFINITION_FIELD_NAME, key->fields[i].name);
        to = meta_put_number(to, DEFINITION_FIELD_TYPE, key->fields[i].type);
    }
    chunk_wrap(definition->chunk, CHUNK_DEFINITIONS, (size_t)(to - payload));
}

/* It has the next id, and `extra` bytes after it, but is not counted yet. */
static struct definition *new_definition(size_t extra)
{
    litl_id_t id = count + 1;
    struct definition *definition;

    if (id > MAX_DEFINITIONS ||
        (!pages[id / PAGE_IDS] && !(pages[id / PAGE_IDS] = take(PAGE_IDS * sizeof(void *)))) ||
        !(definition = take(sizeof *definition + extra)))
        return NULL;
    definition->id = id;
    return pages[id / PAGE_IDS][id % PAGE_IDS] = definition;
}

bool define_add_chunk(enum chunk_type type, const uint8_t *payload, size_t size)
{
    struct definition *definition = new_definition(CHUNK_HEAD_SIZE + size + VARINT_MAX);

    if (!definition)
        return false;
    definition->key.kind = UINT8_MAX;
    definition->chunk = (uint8_t *)(definition + 1);
    memcpy(definition->chunk + CHUNK_HEAD_SIZE, payload, size);
    chunk_wrap(definition->chunk, type, size);
    count = definition->id;
    return true;
}

struct definition *define_add(const struct definition_key *key)
{
    size_t text_size = strlen(key->name) + 1, field_count = key->field_count;

    for (size_t i = 0; i < field_count; i++)
        text_size += strlen(key->fields[i].name) + 1;
    struct definition *definition =
        new_definition(field_count * sizeof *key->fields + 2 * text_size + CHUNK_HEAD_SIZE +
                       (6 + field_count) * META_OVERHEAD);
    if (!definition)
        return NULL;

    litl_field_t *fields = (litl_field_t *)(definition + 1);
    char *text = (char *)(fields + field_count);
    definition->key = *key;
    definition->key.name = copy_text(&text, key->name);
    definition->key.fields = fields;
    for (size_t i = 0; i < field_count; i++) {
        fields[i] = (litl_field_t){copy_text(&text, key->fields[i].name), key->fields[i].type};
        definition->has_text |= fields[i].type == LITL_FIELD_STRING;
    }
    definition->chunk = (uint8_t *)text;
    encode(definition);
    count = definition->id;
    return definition;
}

void define_publish(struct definition *definition)
{
    struct definition *_Atomic *bucket = bucket_of(&definition->key);

    definition->next = *bucket;
    *bucket = definition;
}
