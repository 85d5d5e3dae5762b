/* The table of descriptors. */
#include "config.h"

#include "preload/io/descriptors.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* In `facts`, between the path's id and the part of the descriptor that its slot does not tell. */
#define IS_KNOWN ((uint64_t)1 << 32)
#define HAS_OFFSETS ((uint64_t)1 << 33)
#define APPENDS ((uint64_t)1 << 34)
#define TAG_SHIFT 35

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

struct io_table *io_table;
atomic_bool io_may_be_in_child = true;

static void forget_paths(void)
{
    path_cache_clear(&io_table->paths);
}

static void list_paths(held_id_fn *take, void *context)
{
    for (unsigned i = 0; i < io_table->slots_used; i++) {
        const struct descriptor *slot = &io_table->slots[i];

        take(context, HELD_TEXT, (uint32_t)LOAD(slot->facts));
        if (slot->stream)
            take(context, HELD_TEXT, LOAD(slot->stream_file.path));
    }
}

bool descriptors_start(void)
{
    static const struct id_holder holder = {.forget = forget_paths, .list = list_paths};

    if (!(io_table = runtime_pages(sizeof *io_table)))
        return false;
#ifdef MADV_WIPEONFORK
    /* For _Fork and clone, which run no handlers. */
    int saved = errno;
    io_may_be_in_child = madvise(io_table, sizeof *io_table, MADV_WIPEONFORK) != 0;
    errno = saved;
#endif
    io_table->process = getpid();
    recorder.add_id_holder(HOLDER_OF_PATHS, &holder);
    return true;
}

void descriptors_after_fork(void)
{
    if (io_table->process) {
        memset(io_table->slots, 0, io_table->slots_used * sizeof *io_table->slots);
        memset(&io_table->paths, 0, sizeof io_table->paths);
    }
    io_table->process = getpid();
}

bool descriptors_are_ours(void)
{
    if (likely(!io_may_be_in_child && LOAD(io_table->process)))
        return true;
    pid_t own = getpid();

    if (unlikely(!LOAD(io_table->process)))
        STORE(io_table->process, own);
    return LOAD(io_table->process) == own;
}

static uint64_t tag_of(int fd)
{
    return (uint64_t)((unsigned)fd / DESCRIPTOR_SLOTS) << TAG_SHIFT;
}

static uint64_t facts_of(int fd)
{
    uint64_t facts = LOAD(descriptor_slot(fd)->facts);

    return facts >> TAG_SHIFT << TAG_SHIFT == tag_of(fd) ? facts : 0;
}

static uint64_t identity_of(int fd, uint64_t facts)
{
    return LOAD(descriptor_slot(fd)->check) ^ facts;
}

static uint64_t remember(int fd, uint64_t facts, uint64_t identity)
{
    struct descriptor *slot = descriptor_slot(fd);
    unsigned used = io_table->slots_used, needed = (unsigned)(slot - io_table->slots) + 1;

    while (used < needed && !atomic_compare_exchange_weak(&io_table->slots_used, &used, needed))
        continue;
    facts = (facts & (((uint64_t)1 << TAG_SHIFT) - 1)) | tag_of(fd);
    slot->stream = NULL;
    STORE(slot->position, 0);
    STORE(slot->check, identity ^ facts);
    STORE(slot->facts, facts);
    return facts;
}

static uint64_t describe(int fd, const struct file_status *status, int folder_fd, const char *name)
{
    uint64_t facts = path_of_descriptor(&io_table->paths, fd, status->is_removed);

    if (!facts && name)
        facts = path_of_name(&io_table->paths, folder_fd, name);
    if (status->has_offsets)
        facts |= HAS_OFFSETS | (kernel_appends(fd) ? APPENDS : 0);
    return remember(fd, facts | IS_KNOWN, status->identity);
}

static struct io_file file_of(int fd, uint64_t facts, enum io_use use)
{
    return (struct io_file){fd, (uint32_t)facts, facts & HAS_OFFSETS,
                            use == USE_WRITE && facts & APPENDS, IO_UNKNOWN};
}

struct io_file descriptor_find(int fd, enum io_use use)
{
    uint64_t facts = facts_of(fd);
    struct io_file file = file_of(fd, facts, use);
    int64_t position = IO_UNKNOWN;
    struct file_status status;

    /* A file that stands just where we left it, past its start, is taken to be the same. */
    if (use != USE_PATH && file.has_offsets && !file.appends) {
        file.start = position = kernel_position(fd);
        if (likely(position > 0 && position == LOAD(descriptor_slot(fd)->position)))
            return file;
    }
    if (fd < 0 || !kernel_status(fd, &status))
        return file_of(fd, 0, use);
    if (!facts || identity_of(fd, facts) != status.identity)
        facts = describe(fd, &status, -1, NULL);
    file = file_of(fd, facts, use);
    if (use != USE_PATH && file.has_offsets)
        file.start = file.appends ? status.size : position >= 0 ? position : kernel_position(fd);
    return file;
}

struct io_file descriptor_add(int fd, int folder_fd, const char *name)
{
    struct file_status status;

    return file_of(fd, kernel_status(fd, &status) ? describe(fd, &status, folder_fd, name) : 0,
                   USE_PATH);
}

void descriptor_note_position(int fd, int64_t position)
{
    STORE(descriptor_slot(fd)->position, position);
    STORE(descriptor_slot(fd)->stream_use, USE_PATH); /* a stream on it must ask again */
}

int64_t descriptor_position(int fd)
{
    int64_t position = kernel_position(fd);

    descriptor_note_position(fd, position);
    return position;
}

void descriptor_check_append(int fd)
{
    uint64_t facts = facts_of(fd);

    if (facts & HAS_OFFSETS && kernel_appends(fd) != !!(facts & APPENDS) && descriptors_are_ours())
        remember(fd, facts ^ APPENDS, identity_of(fd, facts));
}

/* The transfer lies between the two readings. If it fills that gap, no other came in between. */
int64_t descriptor_offset(const struct io_file *file, int64_t bytes)
{
    if (file->start < 0 || likely(descriptor_position(file->fd) - file->start == bytes))
        return file->start;
    descriptor_check_append(file->fd); /* whoever shares the descriptor may have changed it */
    return IO_UNKNOWN;
}

void descriptors_forget(unsigned first, unsigned last)
{
    unsigned used = io_table->slots_used;

    if (first > last || !descriptors_are_ours())
        return;
    for (uint64_t fd = first; fd <= last && fd - first < DESCRIPTOR_SLOTS; fd++) {
        struct descriptor *slot = descriptor_slot((int)fd);

        if (fd % DESCRIPTOR_SLOTS < used && facts_of((int)fd)) {
            STORE(slot->facts, 0);
            slot->stream = NULL;
        }
    }
}

/* The copy keeps the path, even if the file has been renamed. */
void descriptor_copy(int from, int to)
{
    uint64_t facts = facts_of(from);

    if (to < 0 || to == from)
        return;
    if (!facts)
        descriptors_forget((unsigned)to, (unsigned)to);
    else if (descriptors_are_ours())
        remember(to, facts, identity_of(from, facts));
}
