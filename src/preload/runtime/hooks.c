/* Finds the slots that lead to hooked functions, and points them at the wrappers. */
#include "config.h"

#include "preload/runtime/hooks.h"

#include <errno.h>

#include "preload/runtime/bind.h"
#include "preload/runtime/got.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/preload_list.h"
#include "preload/runtime/unseen.h"

static struct hook_set *_Atomic sets;

#define EACH_SET(set, first) for (struct hook_set *set = first; set; set = set->later)

/* The slot with the hook's number plus 1, or the empty one where that would go. */
static uint16_t *slot_for(const struct hook_set *set, const char *name)
{
    size_t at = (size_t)hash_bytes(0, name, strnlen(name, 40)) % HOOK_SLOTS;

    while (set->slots[at] && strcmp(set->hooks[set->slots[at] - 1].name, name) != 0)
        at = (at + 1) % HOOK_SLOTS;
    return &set->slots[at];
}

static struct hook *find_hook(const struct hook_set *set, const char *name)
{
    unsigned number = *slot_for(set, name);

    return number ? &set->hooks[number - 1] : NULL;
}

static bool has_wrapper_from(struct hook_set *first, const char *name, uintptr_t address)
{
    EACH_SET(set, first)
    {
        const struct hook *hook = find_hook(set, name);

        if (hook && (uintptr_t)hook->wrapper == address)
            return true;
    }
    return false;
}

static bool defines(const struct located *module, const char *name)
{
    return module->range.size && dynamic_find(&module->dynamic, name, true);
}

/* What the loader would bind the import to; 0 for nothing. */
static uintptr_t resolve(struct hook *hook, const struct located *module,
                         const struct import *import, bool is_deep, enum hook_occasion occasion)
{
    bool is_late = module->index >= lookup_initial_count();
    void *found = is_deep ? lookup_local(&module->dynamic, hook->name) : NULL;

    if (!found && !(found = lookup_first(hook->name)) && is_late && occasion == HOOKS_IN_DLOPEN)
        hook->global = lookup_global(RTLD_DEFAULT, hook->name);
    if (!found && !(found = hook->global) && is_late)
        found = lookup_local(&module->dynamic, hook->name);
    if (!found)
        return 0;
    const struct located owner = lookup_address((uintptr_t)found);
    const ElfW(Sym) *exact = dynamic_find_version(&owner.dynamic, &module->dynamic, import);
    return exact ? owner.dynamic.bias + exact->st_value : (uintptr_t)found;
}

/* The function that a slot leads to; 0 if it is not to be hooked. */
static uintptr_t target_of(struct hook *hook, const struct located *module,
                           const struct import *import, bool is_deep, enum hook_occasion occasion)
{
    uintptr_t value = *import->slot;

    if (import->use == IMPORT_CALL)
        return range_has(module->range, value) ? resolve(hook, module, import, is_deep, occasion)
                                               : value;
    if (has_wrapper_from(sets, hook->name, value))
        return value;
    if (import->use == IMPORT_VARIABLE)
        return value == resolve(hook, module, import, is_deep, occasion) ? value : 0;
    /* A program that is not position-independent lends its PLT entry as the function's address. */
    const struct located owner = lookup_address(value);
    return !owner.index && !defines(&owner, hook->name) ? 0 : value;
}

/* The first function that a hook meets is the one that it serves, until that is unloaded. */
static bool adopt(struct hook *hook, uintptr_t target)
{
    uintptr_t next = (uintptr_t)hook->next;

    if (hook->is_adopted && next != target) {
        const struct located owner = lookup_address(next);

        if (defines(&owner, hook->name) || has_wrapper_from(sets, hook->name, next))
            return false;
    }
    __atomic_store_n(&hook->next, (void *)target, __ATOMIC_RELEASE);
    return hook->is_adopted = true;
}

static bool is_wanted(const struct hook_set *set, const struct hook *hook,
                      const struct located *caller, bool is_own)
{
    return set->wants ? set->wants(hook, caller, is_own) : !is_own;
}

static void bind_import(struct hook_set *set, const struct located *module,
                        const struct import *import, bool is_deep, enum hook_occasion occasion)
{
    struct hook *hook = find_hook(set, import->name);

    if (!hook || has_wrapper_from(set, hook->name, *import->slot) ||
        !is_wanted(set, hook, module, import->symbol->st_shndx != SHN_UNDEF))
        return;
    uintptr_t target = target_of(hook, module, import, is_deep, occasion);
    if (target && (occasion == HOOKS_TOO_LATE || !adopt(hook, target) ||
                   !got_write(import->slot, (uintptr_t)hook->wrapper)))
        unseen_note(&set->has_told, UNSEEN_CALLS, module->path,
                    "has calls that cannot be hooked, to", hook->name);
}

void hooks_bind(const struct located *module, bool is_deep, enum hook_occasion occasion)
{
    if (!sets || is_own_library(module->path) || range_has(runtime.loader, module->range.start))
        return;
    for (struct import import = {0}; dynamic_next_import(&module->dynamic, &import);) {
        /* C++ has most of the names, and the longest. */
        if (!strncmp(import.name, "_Z", 2) || (uintptr_t)import.slot % sizeof *import.slot)
            continue;
        EACH_SET(set, sets)
        bind_import(set, module, &import, is_deep, occasion);
    }
}

/* Another tool asks in order to call on, and must not come back to us. */
uintptr_t hooks_for_dlsym(void *handle, const char *name, uintptr_t caller)
{
    uintptr_t wrapper = 0;

    EACH_SET(set, handle == RTLD_NEXT ? NULL : sets)
    {
        struct hook *hook = find_hook(set, name);

        if (!hook)
            continue;
        const struct located module = lookup_address(caller);
        if (is_own_library(module.path) || defines(&module, name) ||
            !is_wanted(set, hook, &module, false))
            continue;
        uintptr_t found = wrapper ? wrapper : (uintptr_t)NEXT_OF(dlsym)(handle, name);
        if (found && adopt(hook, found))
            wrapper = (uintptr_t)hook->wrapper;
    }
    return wrapper;
}

void hooks_forget(void)
{
    sets = NULL;
}

void litl_private_add_hooks_(struct hook_set *set)
{
    struct hook_set *_Atomic *last = &sets;
    struct guard guard;

    while (*last && *last != set)
        last = &(*last)->later;
    if (*last || !recorder.guard_enter(&guard))
        return;
    if (set->slots || (set->slots = runtime_pages(HOOK_SLOTS * sizeof *set->slots))) {
        bool has_late_modules = bind_has_late_modules();

        for (size_t i = 0; i < set->count; i++) {
            struct hook *hook = &set->hooks[i];

            *slot_for(set, hook->name) = (uint16_t)(i + 1);
            hook->is_adopted = false;
            /* Asked now, since that could deadlock once the list of modules is locked. */
            if (has_late_modules && !lookup_first(hook->name))
                hook->global = lookup_global(RTLD_DEFAULT, hook->name);
        }
        set->later = NULL;
        *last = set;
        bind_new_hooks();
    } else {
        unseen_note(&set->has_told, UNSEEN_CALLS, program_invocation_name,
                    "has no memory for the hook of", set->hooks->name);
    }
    recorder.guard_leave(&guard);
}
