/* Rebinds the three kinds of call that do not bind as they should.
 *
 * Those to an allocator's own functions, and those of a library loaded with RTLD_DEEPBIND, miss our
 * hooks. Those of a plugin to its own operator new find our hook, though untraced nothing would
 * come before its own. If we were loaded late, every call misses our hooks. */
#include "config.h"

#include "preload/runtime/imports.h"

#include "preload/runtime/allocator.h"
#include "preload/runtime/got.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/operators.h"
#include "preload/runtime/routes.h"
#include "preload/runtime/unseen.h"

bool imports_have_plugin_operators;

/* Plugins whose operators other modules now call. The loader would keep them loaded for that. */
static struct pin {
    uintptr_t address;
    bool is_constructed;
} pins[16];
static atomic_uint pin_count;

struct module_at_hand {
    struct located is;
    const struct pass *pass;
    bool is_initial, is_deep;
};

/* Nearly every library has the address of __cxa_finalize, which only a deep one gets from the C
 * library. Another shows it once one of its calls is bound. */
static bool is_deep(const struct dynamic *dynamic)
{
    if (runtime.is_late)
        return lookup_prefers_local(dynamic);
    for (struct import import = {0}; dynamic_next_import(dynamic, &import);)
        if (import.use == IMPORT_ADDRESS && !strcmp(import.name, "__cxa_finalize"))
            return *import.slot && *import.slot != (uintptr_t)lookup_first(import.name);
    for (struct import import = {0}; dynamic_next_import(dynamic, &import);)
        if (function_named(import.name).kind && lookup_own(import.name) && *import.slot &&
            *import.slot == (uintptr_t)lookup_next(import.name))
            return true;
    return false;
}

/* What the loader would bind the name to, without us for an operator. */
static uintptr_t resolve(const struct module_at_hand *module, const char *name, bool is_operator)
{
    void *found = module->is_deep ? lookup_local(&module->is.dynamic, name) : NULL;

    if (!found && !is_operator)
        found = lookup_first(name);
    if (!found && !module->is_initial && module->pass->kind == PASS_BIND)
        found = lookup_global(is_operator ? RTLD_NEXT : RTLD_DEFAULT, name);
    if (!found && !module->is_initial)
        found = lookup_local(&module->is.dynamic, name);
    return (uintptr_t)found;
}

/* The function that a slot leads to, or will once a lazy call is bound; 0 for none. */
static uintptr_t target_of(const struct module_at_hand *module, const struct import *import)
{
    uintptr_t value = *import->slot;

    if (import->use == IMPORT_CALL && range_has(module->is.range, value))
        return resolve(module, import->name, false);
    return import->use != IMPORT_VARIABLE || value == resolve(module, import->name, false) ? value
                                                                                           : 0;
}

static void redirect(const struct module_at_hand *module, const struct import *import,
                     struct function function, uintptr_t target)
{
    static atomic_bool given;
    const struct located owner = lookup_address(target);

    if (!function_is_allocators(&owner.dynamic, import->name, function))
        return;
    /* A module's calls to its own malloc may be direct, or even inlined. That is no loss if it is
     * nothing but an allocator. */
    bool is_own = range_has(module->is.range, target);
    if (is_own && strstr(dynamic_soname(&owner.dynamic), "alloc"))
        return;
    bool can_hook =
        function.kind != FUNCTION_UNSUPPORTED && module->pass->kind == PASS_BIND && !is_own;
    /* A module that gives no cue of its own may have run already. */
    if (!can_hook || !got_write(import->slot, routes_hook_for(import->name, function, target)) ||
        !(module->is_initial || dynamic_imports(&module->is.dynamic, "__gmon_start__")))
        unseen_note(&given, function_maps(function) ? UNSEEN_MAPPINGS : UNSEEN_ALLOCATOR,
                    module->is.path, "has calls that cannot be hooked, to", import->name);
}

static void pin(uintptr_t address, const struct located *owner, const struct pass *pass)
{
    for (unsigned i = 0; i < pin_count; i++)
        if (range_has(owner->range, pins[i].address))
            return;
    if (pin_count < COUNT_OF(pins) && owner->index >= lookup_initial_count())
        pins[pin_count++] = (struct pin){address, owner->index < pass->first};
}

/* An operator that is not an allocator's gets its memory from functions that we see. */
static void bind_operator(const struct module_at_hand *module, const struct import *import,
                          struct function function)
{
    uintptr_t target = target_of(module, import);
    bool is_ours = lookup_is_ours(target);

    if (is_ours && imports_have_plugin_operators && module->pass->kind == PASS_BIND)
        target = resolve(module, import->name, true);
    if (!target || lookup_is_ours(target) || !(is_ours || module->is_deep || function.is_private))
        return;
    const struct located owner = lookup_address(target);
    bool is_own = range_has(module->is.range, target);
    if (is_ours && !is_own && operators_are_replaced_by(&owner.dynamic))
        pin(target, &owner, module->pass);
    if (!is_own && (function.prefix || dynamic_find(&owner.dynamic, "malloc", false)))
        redirect(module, import, function, target);
    else if (is_ours)
        got_write(import->slot, target);
}

/* The hooks for exec, dlsym and the like. */
static void bind_other(const struct module_at_hand *module, const struct import *import)
{
    void *own = import->symbol->st_shndx == SHN_UNDEF ? lookup_own(import->name) : NULL;

    if (own && strcmp(import->name, "__cxa_finalize") != 0 &&
        target_of(module, import) == (uintptr_t)lookup_next(import->name))
        got_write(import->slot, (uintptr_t)own);
}

static void bind_import(const struct module_at_hand *module, const struct import *import,
                        struct function function)
{
    /* An allocator calls its own functions through the GOT too. */
    if (function.is_private && import->symbol->st_shndx != SHN_UNDEF &&
        range_has(module->is.range, target_of(module, import)))
        return;
    if (function.kind == FUNCTION_NEW || function.kind == FUNCTION_DELETE) {
        if (function.is_private || !module->is_initial)
            bind_operator(module, import, function);
    } else if (runtime_is_tracing() && (function.is_private || module->is_deep)) {
        uintptr_t target = target_of(module, import);

        if (target && !lookup_is_ours(target))
            redirect(module, import, function, target);
    }
    if (import->use != IMPORT_VARIABLE && module->pass->kind == PASS_BIND && !function.is_private)
        got_watch(import->slot, import->name, function);
}

/* An operator that is left alone gets its memory from functions that we see. While a call is not
 * bound, only the first libraries are sure to be where it will lead. */
static uintptr_t late_operator_hook(const struct module_at_hand *module,
                                    const struct import *import, struct function function,
                                    uintptr_t target)
{
    const struct located owner = lookup_address(target);

    if (!function.is_private && target == (uintptr_t)lookup_first(import->name))
        return (uintptr_t)lookup_own(import->name);
    if ((!function.is_private && target != *import->slot) || range_has(module->is.range, target) ||
        !(function.prefix || dynamic_find(&owner.dynamic, "malloc", false)))
        return 0;
    return routes_hook_for(import->name, function, target);
}

static void bind_late(const struct module_at_hand *module, const struct import *import,
                      struct function function)
{
    static atomic_bool given;
    uintptr_t target = target_of(module, import), hook = 0;
    const struct located owner = lookup_address(target);

    /* A program that is not position-independent lends its PLT entry as the function's address. */
    if (!target || lookup_is_ours(target) ||
        (import->use != IMPORT_CALL && !owner.index &&
         !dynamic_find(&owner.dynamic, import->name, true)) ||
        (function.is_private && range_has(module->is.range, target)) ||
        !function_is_allocators(&owner.dynamic, import->name, function))
        return;
    if (function.kind == FUNCTION_NEW || function.kind == FUNCTION_DELETE)
        hook = late_operator_hook(module, import, function, target);
    else if (function.kind != FUNCTION_UNSUPPORTED)
        hook = routes_hook_for(import->name, function, target);
    if (function.kind == FUNCTION_UNSUPPORTED || (hook && !got_write(import->slot, hook)))
        unseen_note(&given, function_maps(function) ? UNSEEN_MAPPINGS : UNSEEN_ALLOCATOR,
                    module->is.path, "has calls that cannot be hooked, to", import->name);
}

/* These end an attachment, or tell the unwinder of memory that it can no longer read. */
static bool is_needed_late(const char *name)
{
    return !strncmp(name, "exec", 4) || !strcmp(name, "fexecve") || !strcmp(name, "_exit") ||
           !strcmp(name, "_Exit") || !strcmp(name, "mprotect") || !strcmp(name, "pkey_mprotect");
}

static void bind_module_late(struct module_at_hand *module)
{
    bool wants_blocks = runtime.options.tracers >> TRACER_MALLOC & 1;

    module->is_deep = !module->is_initial && is_deep(&module->is.dynamic);
    for (struct import import = {0}; dynamic_next_import(&module->is.dynamic, &import);) {
        struct function function = function_named(import.name);

        if ((uintptr_t)import.slot % sizeof *import.slot)
            continue;
        if (function.kind && (wants_blocks || function_maps(function)))
            bind_late(module, &import, function);
        else if (is_needed_late(import.name))
            bind_other(module, &import);
    }
    hooks_bind(&module->is, module->is_deep,
               module->pass->kind == PASS_BIND ? HOOKS_IN_DLOPEN : HOOKS_LATER);
}

static void bind_module(struct module_at_hand *module)
{
    static atomic_bool given;
    const struct dynamic *dynamic = &module->is.dynamic;

    module->is_deep = !module->is_initial && is_deep(dynamic);
    if (!module->is_initial)
        got_forget(module->is.range);
    for (struct import import = {0}; dynamic_next_import(dynamic, &import);) {
        struct function function = function_named(import.name);

        if ((uintptr_t)import.slot % sizeof *import.slot)
            continue;
        if (function.kind)
            bind_import(module, &import, function);
        else if (!HAS_ASSEMBLY_HOOKS && !strcmp(import.name, "dlmopen"))
            unseen_note(&given, UNSEEN_ALLOCATOR, module->is.path, "may load libraries with",
                        import.name);
        else if (module->is_deep && module->pass->kind == PASS_BIND)
            bind_other(module, &import);
    }
    hooks_bind(&module->is, module->is_deep,
               module->pass->kind == PASS_BIND ? HOOKS_IN_DLOPEN : HOOKS_TOO_LATE);
}

int imports_visit(struct dl_phdr_info *info, size_t size, void *context)
{
    struct pass *pass = context;
    size_t index = pass->index++;

    (void)size;
    if (index < pass->first)
        return 0;
    struct module_at_hand module = {lookup_describe(info, index), pass,
                                    .is_initial = index < lookup_initial_count()};
    if (pass->kind == PASS_NEW_HOOKS) {
        if (index < pass->end)
            hooks_bind(&module.is, !module.is_initial && is_deep(&module.is.dynamic), HOOKS_LATER);
        return 0;
    }
    if (pass->kind == PASS_ATTACH ? index >= pass->end : !pass->first && !module.is_initial)
        return 1;
    if (pass->kind == PASS_FIND_OPERATORS)
        imports_have_plugin_operators |= operators_are_replaced_by(&module.is.dynamic);
    else if (!range_has(module.is.range, (uintptr_t)imports_visit) &&
             !range_has(runtime.recorder_code, module.is.range.start))
        (runtime.is_late ? bind_module_late : bind_module)(&module);
    return 0;
}

/* Opening a module again would run its constructors, so this waits until the loader is at them. */
void imports_keep_pinned_loaded(uintptr_t caller)
{
    struct guard guard;

    for (unsigned i = 0; i < pin_count; i++) {
        const struct located owner = lookup_address(pins[i].address);

        if (!pins[i].is_constructed && !range_has(owner.range, caller))
            continue;
        pins[i--] = pins[--pin_count];
        if (owner.range.size && recorder.guard_enter(&guard)) {
            if (!dlopen(owner.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
                dlerror();
            recorder.guard_leave(&guard);
        }
    }
}
