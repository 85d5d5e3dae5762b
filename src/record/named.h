/* The parts of named.c that litl.h does not declare. */
#ifndef RECORD_NAMED_H
#define RECORD_NAMED_H

#include "format/role.h"

/* The id of one of the recorder's own definitions; 0 if there is no room. Call outside a guard. */
litl_id_t named_own(enum role role);

/* The id of a type name; 0 for null, or while nothing is being recorded. */
litl_id_t named_type(const char *type);

#endif
