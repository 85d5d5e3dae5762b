/* Huge pages would make more resident than the program touches. */
#include <sys/prctl.h>

__attribute__((constructor)) static void keep_pages_small(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}
