/* The one part of named.c that litl.h does not declare. */
#ifndef RECORD_NAMED_H
#define RECORD_NAMED_H

#include "litl.h"

/* The id of a type name; 0 for null, or while nothing is being recorded. */
litl_id_t named_type(const char *type);

#endif
