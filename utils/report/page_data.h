/* What all parts of the page's data are written with. src/output/html/data.js has its shape. */
#ifndef UTILS_REPORT_PAGE_DATA_H
#define UTILS_REPORT_PAGE_DATA_H

#include "analysis/sites/flames.h"
#include "utils/common/must.h"
#include "utils/common/view_sites.h"

#define NAME_LEFT_OUT "(name left out)"

/* Writes a user's text, cut to a length that suits a page. Returns the most that this can take. */
size_t page_put_text(struct view *view, const char *key, const char *text);

/* Texts that the data refers to by number. Set the budget, in bytes, of a zeroed one. */
struct page_names {
    size_t budget, cost;
    VEC(char *) texts;
    struct table numbers;
};

/* The number of the text that this address stands for; or 0, for NAME_LEFT_OUT, if it does not fit.
 */
size_t page_name(struct page_names *names, const void *address, const char *text);

/* Also frees them. */
void page_put_names(struct view *view, const char *key, struct page_names *names);

/* A string of numbers, for long lists: it takes half the room of JSON's, and less time to parse. */
void page_pack_begin(struct view *view, const char *key);
void page_pack(struct view *view, uint64_t number);
void page_pack_end(struct view *view);

/* Finishes the graphs, and writes "names", "nodes" and "flames". */
void page_put_flames(struct view *view, struct flames *flames, const struct calls *calls,
                     size_t name_bytes);

#endif
