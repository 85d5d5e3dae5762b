/* Lets job.F90 record. */
#include "truth.h"

void mark(void);

void mark(void)
{
    record(MARK, 0);
}
