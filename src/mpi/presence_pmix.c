/* The store of Open MPI's launchers, through the PMIx library that MPI_Init is about to use. */
#include "config.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "mpi/presence.h"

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

static struct {
    int (*Initialized)(void);
    int (*Init)(struct pmix_process *own, struct pmix_info *info, size_t count);
    int (*Put)(uint8_t scope, const char *key, struct pmix_value *value);
    int (*Commit)(void);
    int (*Get)(const struct pmix_process *process, const char *key, const struct pmix_info *info,
               size_t count, struct pmix_value **value);
    int (*Finalize)(const struct pmix_info *info, size_t count);
} pmix;

static struct pmix_process own;
static const bool *collects_all; /* an option of Open MPI; without it keys stay on their nodes */

/* Up to release 4, Open MPI reaches PMIx through a plugin, which it has not loaded yet. It will
 * make that global, and a PMIx inside it needs that for plugins of its own. */
static void *open_plugin(mpi_lookup_fn *lookup)
{
    char library[PATH_MAX], pattern[PATH_MAX + 64];
    void *plugin = NULL;
    Dl_info holder;
    glob_t found = {0};

    if (!dladdr(lookup("PMPI_Init"), &holder) || !realpath(holder.dli_fname, library))
        return NULL;
    for (int is_debian = 0; is_debian < 2 && !found.gl_pathc; is_debian++) {
        snprintf(pattern, sizeof pattern, "%.*sopenmpi/%smca_pmix_*[0-9]x.so",
                 (int)(path_base(library) - library), library, is_debian ? "lib/openmpi*/" : "");
        glob(pattern, 0, NULL, &found);
    }
    if (found.gl_pathc == 1)
        plugin = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_GLOBAL);
    globfree(&found);
    return plugin;
}

/* Open MPI may have renamed the calls of its own copy. */
static void *find_call(mpi_lookup_fn *lookup, void *plugin, const char *name)
{
    char renamed[64];

    snprintf(renamed, sizeof renamed, "OPAL_MCA_PMIX3X_%s", name);
    void *call = plugin ? dlsym(plugin, renamed) : lookup(renamed);
    if (!call)
        call = lookup(name);
    return call || !plugin ? call : dlsym(plugin, name);
}

static bool bind_calls(mpi_lookup_fn *lookup)
{
    void *plugin = open_plugin(lookup);
#define BIND(name) (*(void **)&pmix.name = find_call(lookup, plugin, "PMIx_" #name))
    bool has_all =
        BIND(Initialized) && BIND(Init) && BIND(Put) && BIND(Commit) && BIND(Get) && BIND(Finalize);

    dlerror();
    return has_all;
}

static void store(bool is_present)
{
    if (!pmix.Put(PMIX_GLOBAL, KEY, &(struct pmix_value){PMIX_BOOL, {.flag = is_present}}))
        pmix.Commit();
}

static bool has(int rank)
{
    /* The server on this node has all keys by now, and must not wait for one that is missing. */
    static const struct pmix_info at_once = {"pmix.immediate", 0, {PMIX_BOOL, {.flag = true}}};
    struct pmix_process process = own;
    struct pmix_value *value = NULL;

    process.rank = (uint32_t)rank;
    if (!*collects_all || pmix.Get(&process, KEY, &at_once, 1, &value) || !value)
        return false;
    bool is_present = value->type == PMIX_BOOL && value->data.flag;
    free(value);
    return is_present;
}

/* A script may go on to run another program as this rank, without us. */
static void withdraw(void)
{
    store(false);
    pmix.Finalize(NULL, 0);
}

const struct presence *presence_by_pmix(mpi_lookup_fn *lookup)
{
    static const struct presence presence = {has, withdraw};

    /* If PMIx is in use, as for an MPI session, the keys may have been exchanged already. */
    if (!getenv("PMIX_NAMESPACE") || !getenv("PMIX_RANK") ||
        !(collects_all = lookup("opal_pmix_collect_all_data")) || !bind_calls(lookup) ||
        pmix.Initialized() || pmix.Init(&own, NULL, 0))
        return NULL;
    store(true);
    return &presence;
}
