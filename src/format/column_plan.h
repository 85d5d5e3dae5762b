/* The coding that column_pack.c has chosen for a column, and the wide code that carries it out. */
#ifndef FORMAT_COLUMN_PLAN_H
#define FORMAT_COLUMN_PLAN_H

#include "format/column.h"

#define VARINTS_ONLY 0

struct column_plan {
    enum predictor predictor;
    unsigned shift, width;
};

/* These write the same bytes as put_values and put_narrow, and need cpu_has_avx512(). */
uint8_t *column_put_values_avx512(uint8_t *dense, uint8_t *varints, const uint64_t *values,
                                  size_t count, struct column_plan plan);
uint8_t *column_put_narrow_avx512(uint8_t *to, const uint64_t *values, size_t count, unsigned shift,
                                  unsigned bits);

#endif
