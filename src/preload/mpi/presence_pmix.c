/* The store of Open MPI's launchers. Our key joins those that MPI_Init commits to PMIx. Starting
 * PMIx before MPI does is no way: Open MPI 5 then fails. */
#include "config.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/mpi/presence.h"

#define KEY "litl.present"

/* PMIx's standard ABI. An Open MPI with its own copy of PMIx installs no header for it. */
enum { PMIX_BOOL = 1, PMIX_GLOBAL = 3 };
struct pmix_process {
    char name_space[256];
    uint32_t rank;
};
struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        void *room[8];
    } data;
};
struct pmix_info {
    char key[512];
    uint32_t flags;
    struct pmix_value value;
};

static int (*get)(const struct pmix_process *process, const char *key, const struct pmix_info *info,
                  size_t count, struct pmix_value **value);
static struct pmix_process own;
static const bool *collects_all; /* an option of Open MPI; without it keys stay on their nodes */

static void before_commit(void *put_call, void *get_call)
{
    int (*put)(uint8_t scope, const char *key, struct pmix_value *value);

    if (get || !put_call || !get_call)
        return;
    *(void **)&put = put_call;
    *(void **)&get = get_call;
    put(PMIX_GLOBAL, KEY, &(struct pmix_value){PMIX_BOOL, {.flag = true}});
}

static bool has(int rank)
{
    /* The server on this node has all keys by now, and must not wait for one that is missing. */
    static const struct pmix_info at_once = {"pmix.immediate", 0, {PMIX_BOOL, {.flag = true}}};
    struct pmix_process process = own;
    struct pmix_value *value = NULL;

    process.rank = (uint32_t)rank;
    if (!get || !*collects_all || get(&process, KEY, &at_once, 1, &value) || !value)
        return false;
    free(value);
    return true;
}

const struct presence *presence_by_pmix(mpi_lookup_fn *lookup)
{
    static const struct presence presence = {.has = has, .before_commit = before_commit};
    const char *name_space = getenv("PMIX_NAMESPACE");

    if (!name_space || !(collects_all = lookup("opal_pmix_collect_all_data")))
        return NULL;
    snprintf(own.name_space, sizeof own.name_space, "%s", name_space);
    return &presence;
}
