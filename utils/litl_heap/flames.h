/* The flame graphs of a report. */
#ifndef UTILS_LITL_HEAP_FLAMES_H
#define UTILS_LITL_HEAP_FLAMES_H

#include "analysis/sites/flames.h"
#include "utils/litl_heap/heap_command.h"

/* Writes "names", "nodes" and "flames". */
void flames_write(struct flames *flames, struct view *view, const struct calls *calls,
                  size_t name_bytes);

/* Writes a user's text, cut to a length that suits a page. Returns the most that this can take. */
size_t page_put_text(struct view *view, const char *key, const char *text);

#endif
