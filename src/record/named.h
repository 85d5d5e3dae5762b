/* The parts of named.c that litl.h does not declare. */
#ifndef RECORD_NAMED_H
#define RECORD_NAMED_H

#include "format/role.h"

/* The id of one of the recorder's own definitions; 0 if there is no room. Call outside a guard. */
litl_id_t named_own(enum role role);

/* The id of a type name; 0 for null, or while nothing is being recorded. */
litl_id_t named_type(const char *type);

/* For the tracers; see preload.h. */
struct event_type;
litl_id_t named_define_event(struct event_type *type);
void named_put_text(litl_id_t event, const litl_value_t *values, uint32_t stack);

#endif
