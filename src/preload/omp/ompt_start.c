/* Becomes the runtime's OMPT tool, and starts the tool that it would have had without us.
 *
 * The runtime has a weak ompt_start_tool, which it calls through its GOT. */
#include "config.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/path.h"
#include "preload/omp/ompt.h"
#include "preload/omp/spans.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/unseen.h"

typedef struct ompt_tool *start_fn(unsigned version, const char *runtime_name);

static struct hook hook;
static struct ompt_tool *other;
static ompt_lookup_fn *runtime_lookup;
static int (*runtime_set)(int event, void *callback);

static int set_for_other(int event, void *callback)
{
    if ((unsigned)event >= OMPT_CALLBACK_LIMIT)
        return runtime_set(event, callback);
    ompt_other_callbacks[event] = callback;
    return runtime_set(event, ompt_callbacks[event] ? ompt_callbacks[event] : callback);
}

static int get_for_other(int event, void **callback)
{
    if ((unsigned)event >= OMPT_CALLBACK_LIMIT || !ompt_other_callbacks[event])
        return 0;
    *callback = ompt_other_callbacks[event];
    return 1;
}

static void *lookup_for_other(const char *name)
{
    return !strcmp(name, "ompt_set_callback")   ? (void *)set_for_other
           : !strcmp(name, "ompt_get_callback") ? (void *)get_for_other
                                                : runtime_lookup(name);
}

static int control_no_tool(void)
{
    return OMPT_NO_TOOL;
}

static int initialize(ompt_lookup_fn *lookup, int device, void *data)
{
    (void)data;
    runtime_lookup = lookup;
    runtime_set = lookup("ompt_set_callback");
    ompt_prepare_callbacks(lookup);
    if (other && !other->initialize(lookup_for_other, device, &other->data))
        other = NULL;
    for (int event = 0; event < OMPT_CALLBACK_LIMIT; event++)
        if (ompt_callbacks[event] || ompt_other_callbacks[event])
            set_for_other(event, other ? ompt_other_callbacks[event] : NULL);
    if (!other)
        runtime_set(OMPT_CONTROL_TOOL, control_no_tool);
    return 1;
}

static void finalize(void *data)
{
    (void)data;
    if (other && other->finalize)
        other->finalize(&other->data);
}

/* The runtime's run path, which mostly is its own folder, does not serve our dlopen. */
static struct ompt_tool *try_library(const char *name, uintptr_t runtime_code, unsigned version,
                                     const char *runtime_name)
{
    void *library = dlopen(name, RTLD_LAZY);
    char runtime_path[PATH_MAX], path[2 * PATH_MAX];

    if (!library && !strchr(name, '/') &&
        realpath(lookup_address(runtime_code).path, runtime_path)) {
        snprintf(path, sizeof path, "%.*s%s", (int)(path_base(runtime_path) - runtime_path),
                 runtime_path, name);
        library = dlopen(path, RTLD_LAZY);
    }
    start_fn *start = library ? dlsym(library, hook.name) : NULL;
    struct ompt_tool *tool = start ? start(version, runtime_name) : NULL;
    if (library && !tool)
        dlclose(library);
    dlerror();
    return tool;
}

static struct ompt_tool *start_tool(unsigned version, const char *runtime_name)
{
    static struct ompt_tool own;
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    char name[PATH_MAX];

    other = HOOK_NEXT(hook, start_fn)(version, runtime_name);
    for (const char *list = getenv("OMP_TOOL_LIBRARIES"); !other && list && *list;) {
        size_t size = strcspn(list, ":");

        if (size && snprintf(name, sizeof name, "%.*s", (int)size, list) < (int)sizeof name)
            other = try_library(name, caller, version, runtime_name);
        list += size + (list[size] == ':');
    }
    /* LLVM's last resort, without which ThreadSanitizer reports false races. */
    if (!other && lookup_first("__tsan_init"))
        other = try_library("libarcher.so", caller, version, runtime_name);
    own = (struct ompt_tool){initialize, finalize, 0};
    return &own;
}

static bool wants(const struct hook *wanted, const struct located *caller, bool is_own)
{
    static atomic_bool given;
    const char *setting = getenv("OMP_TOOL");

    (void)wanted;
    if (!is_own || !dynamic_find(&caller->dynamic, "__kmpc_fork_call", false))
        return false;
    if (setting && *setting && strcasecmp(setting, "enabled") != 0)
        unseen_note(&given, UNSEEN_CALLS, caller->path,
                    "cannot be traced, since its tools are turned off by", "OMP_TOOL");
    return true;
}

void ompt_add_hooks(void)
{
    static struct hook_set set;

    hook = (struct hook){"ompt_start_tool", .wrapper = start_tool};
    set = (struct hook_set){&hook, 1, .wants = wants};
    litl_private_add_hooks_(&set);
}
