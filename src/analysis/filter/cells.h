/* The cells of one line, separated by commas, semicolons, tabs or, with none of those, spaces. */
#ifndef ANALYSIS_FILTER_CELLS_H
#define ANALYSIS_FILTER_CELLS_H

#include <stddef.h>

#define CELLS_MAX 64

struct cells {
    char *items[CELLS_MAX]; /* trimmed and unquoted; the last is not empty */
    size_t count;           /* 0 for a blank line or a comment */
    char separator;
};

/* Cuts the line in place, at the usual separator if it has that, which may be 0. Returns null, or
 * what is wrong with the line. */
const char *cells_cut(struct cells *cells, char *line, char usual_separator);

#endif
