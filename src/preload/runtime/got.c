/* Keeps our hooks in front of whatever other libraries write to the GOTs. */
#include "config.h"

#include "preload/runtime/got.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/runtime/got_undo.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/routes.h"
#include "preload/runtime/unseen.h"

struct slot {
    uintptr_t *address;
    const char *name;
    uintptr_t first;        /* its value at the start: for a lazy call, the way to the loader */
    uintptr_t theirs, ours; /* a patcher's function, and our hook for it */
    struct function function;
};

static struct slot few[64], *slots = few;
static size_t count, room = COUNT_OF(few);

/* For each class of pages, a tag of the one that has had a slot, or ANY_PAGE if several have. */
static _Atomic uint8_t page_tags[512];
#define ANY_PAGE UINT8_MAX
#define CLASS_OF(address) page_tags[(address) / 4096 % COUNT_OF(page_tags)]
#define TAG_OF(address) ((uint8_t)((address) / 4096 / COUNT_OF(page_tags) % (ANY_PAGE - 1) + 1))

atomic_bool got_original_is_known;

/* Has the kernel add nothing to the word, which it refuses if the page is read-only. */
bool got_is_writable(uintptr_t *slot)
{
    /* FUTEX_WAKE_OP_PRIVATE and FUTEX_OP_ADD; a build for musl may lack the kernel's headers. */
    const long wake_op = 133, add_nothing = 1L << 28;

    return syscall(SYS_futex, slot, wake_op, 0L, 0L, slot, add_nothing) >= 0;
}

/* A page that a patcher has left writable must stay so. */
bool got_write(uintptr_t *slot, uintptr_t value)
{
    if (runtime.is_late)
        return got_undo_write(slot, value);
    __typeof__(mprotect) *protect = NEXT(__typeof__(protect), "mprotect");
    int saved = errno;
    bool is_open = got_is_writable(slot), was_read_only = !is_open && errno == EFAULT;
    char *page = (char *)slot - (uintptr_t)slot % (uintptr_t)sysconf(_SC_PAGESIZE);

    is_open = is_open || !protect(page, 1, PROT_READ | PROT_WRITE);
    if (is_open)
        __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_open && was_read_only)
        protect(page, 1, PROT_READ);
    errno = saved;
    return is_open;
}

void got_watch(uintptr_t *slot, const char *name, struct function function)
{
    if (count == room) {
        struct slot *more = runtime_pages(8 * room * sizeof *more);

        if (!more)
            return;
        memcpy(more, slots, count * sizeof *more);
        runtime_free_pages(slots == few ? NULL : slots, room * sizeof *slots);
        slots = more;
        room *= 8;
    }
    slots[count++] = (struct slot){slot, name, *slot, .function = function};
    uint8_t tag = TAG_OF((uintptr_t)slot), known = CLASS_OF((uintptr_t)slot);
    if (known != tag)
        CLASS_OF((uintptr_t)slot) = known ? ANY_PAGE : tag;
}

void got_forget(struct range module)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (!range_has(module, (uintptr_t)slots[i].address))
            slots[kept++] = slots[i];
    count = kept;
}

/* A module's slots lie together in the list. */
void got_forget_unloaded(const struct dl_phdr_info *info)
{
    static unsigned long long unloads_seen;
    struct range module = {0};
    size_t kept = 0;

    if (unloads_seen == info->dlpi_subs)
        return;
    unloads_seen = info->dlpi_subs;
    for (size_t i = 0; i < count; i++) {
        if (!range_has(module, (uintptr_t)slots[i].address))
            module = lookup_range_of((uintptr_t)slots[i].address);
        if (module.size)
            slots[kept++] = slots[i];
    }
    count = kept;
    routes_forget_unloaded();
}

bool got_has_slots_in(struct range pages)
{
    bool may_have = false;

    for (size_t at = 0; !may_have && at < MIN(pages.size, sizeof page_tags * 4096); at += 4096) {
        uint8_t tag = CLASS_OF(pages.start + at);

        may_have = tag == ANY_PAGE || tag == TAG_OF(pages.start + at);
    }
    return may_have && modules_find(pages.start);
}

/* Whether a lazy call has been bound since. A plugin may find an operator in any of its libraries.
 */
static bool is_from_loader(const struct slot *slot, uintptr_t value)
{
    if (value == (uintptr_t)lookup_first(slot->name))
        return true;
    const struct located owner = lookup_address(value);
    const ElfW(Sym) *symbol = dynamic_find(&owner.dynamic, slot->name, false);

    return (slot->function.kind == FUNCTION_NEW || slot->function.kind == FUNCTION_DELETE ||
            range_has(owner.range, (uintptr_t)slot->address)) &&
           symbol && value == owner.dynamic.bias + symbol->st_value;
}

static bool is_rewritten(const struct slot *slot, uintptr_t value)
{
    return value && value != slot->first && !lookup_is_ours(value) && !is_from_loader(slot, value);
}

static void hook_again(struct slot *slot, uintptr_t value)
{
    if (value != slot->theirs)
        slot->ours = routes_hook_for(slot->name, slot->function, value);
    slot->theirs = value;
    got_write(slot->address, slot->ours);
}

/* GOTCHA finds the original in the first symbol table that has it, which is ours. */
static bool is_bypassed(const struct slot *slot)
{
    if (lookup_first("gotcha_wrap"))
        return false;
    return !function_maps(slot->function) || !HAS_ASSEMBLY_HOOKS || got_original_is_known;
}

struct job {
    enum { JOB_RESTORE, JOB_HOOK, JOB_CHECK } kind;
    struct range pages;
};

static void do_job(const struct job *job, struct slot *slot)
{
    static atomic_bool given;
    uintptr_t value = __atomic_load_n(slot->address, __ATOMIC_RELAXED);
    bool is_theirs = value && value == slot->theirs, is_late = job->kind != JOB_HOOK;

    if (is_theirs || (is_rewritten(slot, value) && (!is_late || is_bypassed(slot)))) {
        if (is_late)
            unseen_note(&given, function_maps(slot->function) ? UNSEEN_MAPPINGS : UNSEEN_ALLOCATOR,
                        lookup_address(value).path, "has taken over the calls of", slot->name);
        hook_again(slot, value);
    }
    if (job->kind == JOB_RESTORE && slot->theirs && *slot->address == slot->ours)
        got_write(slot->address, slot->theirs);
}

/* Runs as the callback for the first module, to hold the loader's lock. */
static int run_locked(struct dl_phdr_info *info, size_t size, void *context)
{
    const struct job *job = context;

    (void)size;
    got_forget_unloaded(info);
    for (struct slot *slot = slots; slot < slots + count; slot++)
        if (range_has(job->pages, (uintptr_t)slot->address))
            do_job(job, slot);
    return 1;
}

static void run(struct job job)
{
    int saved = errno;

    dl_iterate_phdr(run_locked, &job);
    errno = saved;
}

void got_before_rewrite(struct range pages)
{
    run((struct job){JOB_RESTORE, pages});
}

void got_after_rewrite(struct range pages)
{
    run((struct job){JOB_HOOK, pages});
}

void got_check(void)
{
    run((struct job){JOB_CHECK, {0, UINTPTR_MAX}});
}
