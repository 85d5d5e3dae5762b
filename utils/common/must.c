/* Ends a command that has run out of memory. */
#include "config.h"

#include "utils/common/must.h"

#include <stdio.h>

#include "format/outfile.h"
#include "utils/common/cli.h"

void (*must_before_giving_up)(void);

void must_give_up(void)
{
    outfile_abandon();
    if (must_before_giving_up)
        must_before_giving_up();
    fputs("litl: out of memory; --rank, --pid or --until takes a part of the trace\n", stderr);
    _Exit(STATUS_FAILURE);
}
