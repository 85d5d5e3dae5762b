/* Judges the runtimes' frames that lie inside the program's innermost one.
 *
 * A language's library mostly allocates for its caller, so a block is the program's unless a
 * function is known to keep it. MPI and OpenMP mostly allocate for themselves, so a block is theirs
 * unless the function that the program has called makes something that it must free. */
#include "config.h"

#include "analysis/heap/leak_owners.h"

#include "analysis/heap/runtime_calls.h"
#include "base/path.h"
#include "read/stacks.h"

/* Frames of runtimes that follow each other. */
struct stretch {
    size_t count, openmp_count;
    unsigned facts;
    bool has_mpi, has_binding, has_network, has_helper, has_loader, has_interpreter, has_tracer;
    bool loads_for_mpi, starts_in_region;
    bool is_entry_named;        /* the outermost frame is, or the call to it */
    struct runtime_entry entry; /* of MPI's standard if `facts` has CALL_IS_MPI */
    bool is_entry_outermost;

    bool has_caller; /* a frame of the program's ends it */
    uint32_t caller_id;
    bool is_whole; /* the thread's start ends it */
};

static const struct place *place_of(struct site *site)
{
    const struct trace_set *input = site ? site->process->input : NULL;

    return input && input->name_site ? input->name_site(input->namer, site) : NULL;
}

static const char *file_of(struct site *site)
{
    const struct place *place = place_of(site);

    return place && place->count ? place->items->file : "";
}

static struct runtime_call call_of(struct leak_owners *owners, const char *function)
{
    struct runtime_call *call = table_get(&owners->functions, (uintptr_t)function);

    if (call)
        return *call;
    call = table_add(&owners->functions, (uintptr_t)function, sizeof *call);
    return calls_check(owners->calls, call) ? *call = runtime_call_find(function)
                                            : (struct runtime_call){0};
}

/* The function is that of the stretch's outermost frame so far. Gives its facts. */
static unsigned add_function(struct leak_owners *owners, struct stretch *stretch,
                             const char *function, bool is_callee)
{
    struct runtime_call call = call_of(owners, function);

    stretch->is_entry_named = true;
    stretch->facts |= (call.facts & CALL_KEEPS_DEEPER && stretch->count > 1) ||
                              (call.facts & CALL_KEEPS_NEAR && stretch->count <= 2)
                          ? CALL_KEEPS
                          : 0;
    /* The callee may be a function of the program's that has jumped to MPI's. But inside MPI_Init,
     * the outermost frame may be a call of the tracer's. */
    bool is_doubtful = is_callee && stretch->is_entry_outermost && !(call.facts & CALL_STARTS_MPI);
    if (call.facts & CALL_IS_MPI ? !is_doubtful : !(stretch->facts & CALL_IS_MPI)) {
        stretch->entry = (struct runtime_entry){function, call.object};
        stretch->is_entry_outermost = true;
    }
    stretch->facts |= call.facts;
    return call.facts;
}

static void add_frame(struct leak_owners *owners, struct stretch *stretch, struct site *site,
                      struct runtime_library library)
{
    const struct place *place = place_of(site);
    bool is_mpi = library.runtime == RUNTIME_MPI && library.part == PART_MAIN;
    unsigned facts = 0;

    stretch->count++;
    stretch->is_entry_named = stretch->is_entry_outermost = false;
    stretch->loads_for_mpi |= is_mpi && stretch->has_loader;
    stretch->has_mpi |= is_mpi;
    stretch->has_binding |= library.part == PART_BINDING;
    stretch->has_network |= library.part == PART_NETWORK && !library.is_helper;
    stretch->has_helper |= library.is_helper;
    stretch->has_loader |= library.part == PART_LOADER;
    stretch->has_tracer |=
        library.runtime == RUNTIME_LITL && strstr(path_base(site->module->path), "-mpi");
    for (size_t i = 0; place && i < place->count; i++)
        if (*place->items[i].function)
            facts |= add_function(owners, stretch, place->items[i].function, false);
    if (library.runtime == RUNTIME_OPENMP && !stretch->openmp_count++)
        stretch->starts_in_region = facts & CALL_RUNS_REGION;
}

/* Leaves the walk at the caller. A function that has jumped to another has no frame, so the
 * caller's instruction says more than the frames do. */
static struct stretch read_stretch(struct leak_owners *owners, struct stack_walk *walk,
                                   size_t *depth)
{
    struct stretch stretch = {0};

    while (!stretch.has_caller && ++*depth <= MAX_FRAMES) {
        stretch.caller_id = walk->id;
        if (!stack_walk_step(walk)) {
            stretch.is_whole = !walk->has_more;
            break;
        }
        struct runtime_library library = runtime_of_site(&owners->libraries, walk->site);
        if (library.runtime)
            add_frame(owners, &stretch, walk->site, library);
        else if (site_is_python(walk->site) && !*file_of(walk->site))
            stretch.has_interpreter = ++stretch.count;
        else
            stretch.has_caller = true;
    }
    const struct place *place = stretch.count && stretch.has_caller ? place_of(walk->site) : NULL;
    if (place && place->callee)
        add_function(owners, &stretch, place->callee, true);
    return stretch;
}

static bool is_kept(const struct stretch *stretch)
{
    return stretch->has_loader || stretch->facts & CALL_KEEPS;
}

/* An object lies in MPI's own library, so what the network has left is no sign of one. But the
 * memory that the program asks for may come from anywhere. */
static bool mpi_keeps(const struct stretch *stretch)
{
    const char *object = stretch->entry.object;

    if (is_kept(stretch) || stretch->facts & CALL_STARTS_MPI)
        return true;
    if (!(stretch->facts & CALL_IS_MPI))
        return stretch->is_whole || (stretch->has_binding && !stretch->has_mpi);
    /* mpi4py keeps its own state in attributes. */
    if (object && stretch->has_binding && !strcmp(object, "keyval"))
        return true;
    return !object ||
           ((stretch->has_network || stretch->has_helper) && strcmp(object, "memory") != 0);
}

/* A region whose last act is to allocate has no frame. OpenMP itself allocates further from where
 * it calls regions, and from a thread's start. */
static bool openmp_keeps(const struct stretch *stretch)
{
    if (is_kept(stretch))
        return true;
    if (stretch->facts & CALL_GIVES || stretch->starts_in_region)
        return false;
    return stretch->is_whole ? stretch->openmp_count > 1 : stretch->is_entry_named;
}

/* The interpreter does not free all its modules and types. But an object that the script's own line
 * has made is left only if somebody has miscounted its references. */
static bool python_keeps(struct stack_walk walk)
{
    const char *file = file_of(walk.site);

    if (runtime_list_has("<frozen* */lib/python3.*/* */lib64/python3.*/*", file) &&
        !runtime_list_has("*/site-packages/* */dist-packages/*", file))
        return true;
    for (size_t depth = 0; depth < MAX_FRAMES && stack_walk_step(&walk); depth++)
        if (site_is_python(walk.site) && strstr(file_of(walk.site), "<frozen importlib"))
            return true;
    return false;
}

static enum runtime judge(const struct stretch *stretch, const struct stack_walk *walk)
{
    if (stretch->has_mpi || stretch->has_binding)
        return mpi_keeps(stretch) ? RUNTIME_MPI : RUNTIME_NONE;
    if (stretch->has_tracer)
        return RUNTIME_LITL;
    if (stretch->has_network)
        return is_kept(stretch) || stretch->is_whole ? RUNTIME_MPI : RUNTIME_NONE;
    if (stretch->openmp_count)
        return openmp_keeps(stretch) ? RUNTIME_OPENMP : RUNTIME_NONE;
    if (is_kept(stretch) || (stretch->has_interpreter && stretch->is_whole) ||
        (stretch->has_caller && site_is_python(walk->site) && python_keeps(*walk)))
        return RUNTIME_LANGUAGE;
    return RUNTIME_NONE;
}

/* No list has all the libraries that MPI may use. But it calls none of the program's while it
 * starts, or while it loads a component. */
static bool is_for_mpi_further_out(struct leak_owners *owners, struct stack_walk walk, size_t depth)
{
    while (walk.site && walk.site->module && strstr(path_base(walk.site->module->path), ".so")) {
        struct stretch stretch = read_stretch(owners, &walk, &depth);

        if (stretch.has_mpi && (stretch.facts & CALL_STARTS_MPI || stretch.loads_for_mpi))
            return true;
        if (!stretch.has_caller)
            break;
    }
    return false;
}

static bool lacks_names(const struct stretch *stretch)
{
    if (!stretch->count || stretch->entry.object || stretch->facts & CALL_GIVES)
        return false;
    return stretch->has_caller ? !stretch->is_entry_named : !stretch->is_whole;
}

/* A line of Python may call several functions, and one that makes an object says most. */
static void note_entry(struct leak_owners *owners, const struct site *caller,
                       struct runtime_entry entry)
{
    struct runtime_entry *known = table_get(&owners->entries, (uintptr_t)caller);

    if (!known)
        known = table_add(&owners->entries, (uintptr_t)caller, sizeof *known);
    if (calls_check(owners->calls, known) && !known->object)
        *known = entry;
}

struct leak_owner leak_owner_find(struct leak_owners *owners, const struct origin *origin)
{
    struct leak_owner owner = {.origin = *origin};
    size_t depth = 0;

    if (owners->counts_runtimes || !origin->stack)
        return owner;
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);
    struct stretch stretch = read_stretch(owners, &walk, &depth);
    owner.runtime = judge(&stretch, &walk);
    if (!owner.runtime && stretch.has_caller && is_for_mpi_further_out(owners, walk, depth))
        owner.runtime = RUNTIME_MPI;
    calls_check(owners->calls, !owners->libraries.has_failed);
    owner.is_unnamed = !owner.runtime && lacks_names(&stretch);
    if (stretch.count && stretch.has_caller && walk.site && !owners->calls->keeps_usual_wrappers) {
        /* The frames may be another process's; see stacks_borrow. */
        owner.origin.process = (struct process *)walk.site->process;
        owner.origin.stack = stretch.caller_id;
    }
    if (stretch.has_caller && (stretch.is_entry_named || stretch.facts & CALL_IS_MPI))
        note_entry(owners, walk.site,
                   (struct runtime_entry){stretch.entry.function,
                                          owner.runtime ? NULL : stretch.entry.object});
    return owner;
}

struct runtime_entry leak_owner_entry(const struct leak_owners *owners, const struct origin *origin)
{
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);
    const struct runtime_entry *entry = stack_walk_step(&walk) && walk.site
                                            ? table_get(&owners->entries, (uintptr_t)walk.site)
                                            : NULL;

    return entry ? *entry : (struct runtime_entry){0};
}

struct leak_owners leak_owners_new(const struct heap_analysis *analysis, struct calls *calls)
{
    return (struct leak_owners){calls, .counts_runtimes = analysis->scope.counts_runtimes};
}

void leak_owners_free(struct leak_owners *owners)
{
    runtime_cache_free(&owners->libraries);
    table_free(&owners->functions, free);
    table_free(&owners->entries, free);
}
