/* Tells the program from MPI itself, from MPI's language bindings and from other tools.
 *
 * The program's calls are hooked where it imports MPI_X. PMPI_X is hooked only where a call of the
 * program's may first show: in a binding, and in a tool's wrapper of that very call. */
#include "config.h"

#include "preload/mpi/callers.h"

#include <pthread.h>
#include <stdio.h>

#include "base/path.h"
#include "preload/mpi/span.h"
#include "preload/unwind/stack.h"

/* The runtime's, which is there whenever calls are traced. */
#pragma weak litl_private_add_hooks_
#pragma weak litl_private_call_site_
#pragma weak litl_private_step_out_
#pragma weak litl_private_frame_size_
#pragma weak litl_private_has_call_sites_

#define MOST_BINDING_FRAMES 8

enum {
    SITE_NOT_KEPT = SITE_LIMIT,
    SITE_OF_CALLER, /* the address is in a binding or a wrapper */
    /* Those in between say the same, with the size of its frame added. */
    SITE_UNKNOWN = (1 << SITE_BITS) - 1
};

_Atomic uint64_t known_sites[1 << SITE_ROW_BITS][4];
static atomic_bool has_known_sites, watches_forks;

bool callers_is_binding(const struct dynamic *module)
{
    static const char names[][16] = {"pmpi_init_", "pmpi_init__",    "pmpi_init",
                                     "PMPI_INIT",  "pmpi_init_f08_", "_ZN3MPI4InitEv"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (dynamic_find(module, names[i], true))
            return true;
    return false;
}

/* Open MPI's components are libraries of their own, and ROMIO in them calls MPI as a program does.
 */
static bool is_part_of_mpi(const struct located *module)
{
    const char *name = path_base(module->path);

    return dynamic_find(&module->dynamic, "PMPI_Init", true) ||
           (module->index && (!strncmp(name, "mca_", 4) || !strncmp(name, "libmca_", 7)));
}

/* The module's own function for a call, in C or in Fortran, that has the address; any if it is 0.
 */
static bool has_wrapper(const struct dynamic *module, enum call call, uintptr_t address)
{
    static const char endings[][8] = {"", "_", "__", "_f08_", "_f08ts_"};
    char name[sizeof call_types->name + sizeof *endings];

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        snprintf(name, sizeof name, "%s%s", call_types[call].name, endings[i]);
        for (char *letter = name; i && *letter; letter++)
            *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
        const ElfW(Sym) *symbol = dynamic_find(module, name, true);
        if (symbol && (!address || address - 1 - module->bias - symbol->st_value < symbol->st_size))
            return true;
    }
    return false;
}

static void forget_sites(void)
{
    if (!atomic_exchange(&has_known_sites, false))
        return;
    for (size_t row = 0; row < COUNT_OF(known_sites); row++)
        for (size_t way = 0; way < COUNT_OF(*known_sites); way++)
            atomic_store_explicit(&known_sites[row][way], 0, memory_order_relaxed);
}

static bool wants_mpi_name(const struct hook *hook, const struct located *caller, bool is_own)
{
    (void)hook, (void)is_own;
    if (is_part_of_mpi(caller))
        return false;
    forget_sites(); /* a new library may lie where another did */
    return true;
}

static bool wants_pmpi_name(const struct hook *hook, const struct located *caller, bool is_own)
{
    enum call call = (enum call)(hook - pmpi_hooks);

    if (!wants_mpi_name(hook, caller, is_own))
        return false;
    if (callers_is_binding(&caller->dynamic))
        return true;
    if (!has_wrapper(&caller->dynamic, call, 0))
        return call == CALL_Type_free;
    attention |= ATTEND_TOOL;
    return true;
}

void callers_add_hooks(void)
{
    static struct hook_set sets[] = {{mpi_hooks, HOOKED_CALL_COUNT, .wants = wants_mpi_name},
                                     {pmpi_hooks, HOOKED_CALL_COUNT, .wants = wants_pmpi_name}};

    _Static_assert(HOOKED_CALL_COUNT <= HOOK_SLOTS / 2, "a set has room for all");
    if (!atomic_exchange(&watches_forks, true))
        pthread_atfork(NULL, NULL, forget_sites); /* the child's trace has other ids */
    forget_sites();                               /* as has that of each attach */
    litl_private_add_hooks_(&sets[0]);
    litl_private_add_hooks_(&sets[1]);
}

struct frame_query {
    uintptr_t address;
    enum call call;
    bool is_between; /* the program and us */
};

static int examine_module(struct dl_phdr_info *info, size_t size, void *context)
{
    struct frame_query *query = context;

    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        const struct range range = {info->dlpi_addr + part->p_vaddr, part->p_memsz};

        if (part->p_type != PT_LOAD || !range_has(range, query->address))
            continue;
        const struct dynamic module = dynamic_read(info);
        query->is_between = range_has(range, (uintptr_t)examine_module) ||
                            callers_is_binding(&module) ||
                            has_wrapper(&module, query->call, query->address);
        return 1;
    }
    return 0;
}

/* SITE_UNKNOWN or more if there is no entry. */
ALWAYS_INLINE uint64_t look_up_site(uintptr_t address)
{
    uint64_t site = SITE_UNKNOWN;

    for (unsigned way = 0; way < COUNT_OF(*known_sites) && site >= SITE_UNKNOWN; way++)
        site = known_site(address, way);
    return site;
}

static void keep_site(uintptr_t address, uint32_t site)
{
    _Atomic uint64_t *row = known_sites[address % COUNT_OF(known_sites)];
    unsigned way = 0;

    while (way < COUNT_OF(*known_sites) - 1 && row[way] && known_site(address, way) >= SITE_UNKNOWN)
        way++;
    row[way] = (uint64_t)address >> SITE_ROW_BITS << SITE_BITS | site;
    has_known_sites = true;
}

static uint32_t learn_site(const struct caller *caller, enum call call)
{
    struct frame_query query = {caller->pc, call, false};
    uint32_t site = SITE_NOT_KEPT;

    {
        HIDE_FROM_TRACE();
        dl_iterate_phdr(examine_module, &query);
    }
    if (query.is_between)
        site = SITE_OF_CALLER;
    else if (!litl_private_has_call_sites_() &&
             ((site = event_site(caller)) <= STACK_CUT || site > SITE_NOT_KEPT ||
              litl_private_has_call_sites_()))
        site = SITE_NOT_KEPT;
    keep_site(caller->pc, site);
    return site;
}

static __attribute__((noinline)) uint32_t find_site(struct caller at, enum call call)
{
    for (unsigned frames = 0;; frames++) {
        uintptr_t address = at.pc;
        uint64_t site = look_up_site(address);

        if (site >= SITE_UNKNOWN)
            site = learn_site(&at, call);
        if (site < SITE_NOT_KEPT)
            return (uint32_t)site;
        if (site == SITE_NOT_KEPT || frames == MOST_BINDING_FRAMES || !litl_private_step_out_(&at))
            return event_site(&at);
        size_t size = site == SITE_OF_CALLER ? litl_private_frame_size_(address) : 0;
        if (size && size < SITE_UNKNOWN - SITE_OF_CALLER)
            keep_site(address, SITE_OF_CALLER + (uint32_t)size);
    }
}

uint32_t caller_find_site(const struct caller *caller, enum call call)
{
    uint64_t site = look_up_site(caller->pc);

    for (uintptr_t sp = caller->sp; site > SITE_OF_CALLER && site < SITE_UNKNOWN;) {
        sp += (uintptr_t)site - SITE_OF_CALLER;
        site = look_up_site(((const uintptr_t *)sp)[-1]);
    }
    return site < SITE_NOT_KEPT ? (uint32_t)site : find_site(*caller, call);
}
