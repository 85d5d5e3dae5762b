/* The table of one class of resident memory. */
#ifndef UTILS_LITL_HEAP_RESIDENT_CLASS_H
#define UTILS_LITL_HEAP_RESIDENT_CLASS_H

#include "analysis/resident/account.h"
#include "utils/litl_heap/heap_command.h"

/* In text, it writes nothing for a small class. */
void resident_put_class(const struct query *query, const struct resident_account *account,
                        enum resident_class kind);

#endif
