/* The process's definitions: names of events, heaps and types. They only ever grow in number, so
 * looking one up takes no lock and is safe anywhere. */
#ifndef RECORD_DEFINE_H
#define RECORD_DEFINE_H

#include <stdbool.h>

#include "format/layout.h"
#include "format/role.h"

#define MAX_DEFINITIONS (1u << 20)

struct definition_key {
    unsigned kind; /* a litl_kind_t, DEFINES_HEAP or DEFINES_TYPE */
    const char *name;
    const litl_field_t *fields;
    size_t field_count;
    enum role role;
    uint8_t tracer, operation; /* as in struct event_type */
};

struct definition {
    struct definition *next; /* with the same hash */
    struct definition_key key;
    litl_id_t id;
    bool has_text;
    uint8_t *chunk;
};

/* Why the definition is not valid, as a clause; null if it is. */
const char *define_flaw(const struct definition_key *key);

/* These give 0 or null if there is none. */
litl_id_t define_find(const struct definition_key *key);
const struct definition *define_get(litl_id_t id);

/* Ids run from 1 to this. */
uint32_t define_count(void);
uint8_t *define_chunk(litl_id_t id);

/* Both need the registry's lock. Between them the caller writes the definition to the trace, so
 * that no thread can find and use it sooner. The first gives null when there is no room. */
struct definition *define_add(const struct definition_key *key);
void define_publish(struct definition *definition);

/* Keeps a chunk of any type in line with the definitions, so that every trace gets it. Needs the
 * registry's lock. */
bool define_add_chunk(enum chunk_type type, const uint8_t *payload, size_t size);

#endif
