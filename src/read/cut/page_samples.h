/* The page samples of a cut. */
#ifndef READ_CUT_PAGE_SAMPLES_H
#define READ_CUT_PAGE_SAMPLES_H

#include "read/cut/cut.h"

/* Copies the chunk if the cut is to have it. Returns 0 or a failure. Damage is reported. */
int cut_copy_page_sample(struct cut *cut, const struct chunk_ref *chunk, struct writer *writer);

#endif
