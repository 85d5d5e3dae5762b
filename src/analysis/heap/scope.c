/* Finds what a trace itself says is missing from the heap that is analysed. */
#include "config.h"

#include "analysis/heap/scope.h"

#include "analysis/filter/known_gaps.h"

unsigned scope_gaps(const struct heap_scope *scope, struct notes *notes)
{
    return known_gaps(scope->input, scope->filter,
                      role_of(scope->heap) ? GAPS_OF_MALLOC : GAPS_OF_NAMED_HEAP,
                      "some blocks may be missing, and some not live", notes);
}
