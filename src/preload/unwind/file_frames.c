/* Indexes the frame sections and the functions of a module, from its file and its debug file. */
#include "config.h"

#include "preload/unwind/file_frames.h"

#include "preload/unwind/elf_file.h"

enum { EH_FRAME, DEBUG_FRAME };

static struct file_frames *_Atomic all;

static void add_item(struct code_index *index, const struct module *module, struct code_item item)
{
    /* The linker leaves the entries of code that it drops, at address 0 or -1. */
    if (!item.code.size || item.code.start == module->bias ||
        !range_has(module->range, item.code.start))
        return;
    if (index->count == index->room) {
        size_t room = MAX(2 * index->room, 128);
        void *items =
            runtime_resize_pages(index->items, index->room * sizeof item, room * sizeof item);

        if (!items)
            return;
        index->items = items;
        index->room = room;
    }
    index->items[index->count++] = item;
}

/* A Shell sort, since qsort calls the allocator. */
static void sort_items(struct code_index *index)
{
    struct code_item *items = index->items;

    for (size_t gap = index->count; gap > 1;) {
        gap = MAX(gap * 5 / 11, 1);
        for (size_t i = gap, at; i < index->count; i++) {
            struct code_item item = items[i];

            for (at = i; at >= gap && items[at - gap].code.start > item.code.start; at -= gap)
                items[at] = items[at - gap];
            items[at] = item;
        }
    }
}

uintptr_t code_index_find(const struct code_index *index, uintptr_t pc)
{
    size_t low = 0;

    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (index->items[middle].code.start <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low && range_has(index->items[low - 1].code, pc) ? index->items[low - 1].value : 0;
}

static void index_entries(struct checked_reader *reader, struct file_frames *frames, int which)
{
    const struct cfi_section *section = &frames->sections[which];
    struct cfi_entry entry;

    for (uintptr_t at = section->range.start, next; range_has(section->range, at); at = next)
        if (cfi_read_entry(reader, section, at, &entry, &next))
            add_item(&frames->entries[which], frames->module, (struct code_item){entry.code, at});
    sort_items(&frames->entries[which]);
}

static void index_functions(struct file_frames *frames, const struct elf_file *file,
                            const char *table)
{
    struct range bytes = elf_file_load(file, table);
    const ElfW(Sym) *symbols = (const void *)bytes.start;

    for (size_t i = 0; i < bytes.size / sizeof *symbols; i++) {
        struct range code = {frames->module->bias + symbols[i].st_value, symbols[i].st_size};

        if (ELF32_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF)
            add_item(&frames->functions, frames->module, (struct code_item){code, code.start});
    }
    elf_file_unload(bytes);
}

static void take_from_file(struct file_frames *frames, const struct elf_file *file)
{
    struct range *debug_frame = &frames->sections[DEBUG_FRAME].range;

    if (!debug_frame->size)
        *debug_frame = elf_file_load(file, ".debug_frame");
    if (!debug_frame->size)
        *debug_frame = elf_file_load(file, ".zdebug_frame");
    if (CAN_UNWIND_CACHED && !frames->functions.count)
        index_functions(frames, file, ".symtab");
}

static void read_files(struct checked_reader *reader, struct file_frames *frames, bool has_table)
{
    const struct module *module = frames->module;
    struct elf_file *file = elf_file_open(reader, module), *debug_file;

    if (!file)
        return;
    const ElfW(Shdr) *eh_frame = elf_file_section(file, ".eh_frame");
    if (!has_table && eh_frame && range_has(module->range, module->bias + eh_frame->sh_addr))
        frames->sections[EH_FRAME].range =
            (struct range){module->bias + eh_frame->sh_addr, eh_frame->sh_size};
    frames->sections[DEBUG_FRAME] = (struct cfi_section){.bias = module->bias, .is_debug = true};
    take_from_file(frames, file);
    if (!frames->sections[DEBUG_FRAME].range.size && (debug_file = elf_file_open_debug(file))) {
        take_from_file(frames, debug_file);
        elf_file_close(debug_file);
    }
    if (CAN_UNWIND_CACHED && !frames->functions.count)
        index_functions(frames, file, ".dynsym");
    elf_file_close(file);
    sort_items(&frames->functions);
    index_entries(reader, frames, EH_FRAME);
    index_entries(reader, frames, DEBUG_FRAME);
}

static void discard_index(const struct code_index *index)
{
    runtime_free_pages(index->items, index->room * sizeof *index->items);
}

static void discard(struct file_frames *frames)
{
    elf_file_unload(frames->sections[DEBUG_FRAME].range);
    discard_index(&frames->entries[EH_FRAME]);
    discard_index(&frames->entries[DEBUG_FRAME]);
    discard_index(&frames->functions);
    runtime_free_pages(frames, sizeof *frames);
}

static struct file_frames *find(struct file_frames *frames, const struct module *module)
{
    while (frames && frames->module != module)
        frames = frames->next;
    return frames;
}

/* Threads that need a module at once each read it, since a wait could hang a forked child. */
static struct file_frames *publish(struct file_frames *frames)
{
    struct file_frames *earlier;

    frames->next = all;
    while (!(earlier = find(frames->next, frames->module)))
        if (atomic_compare_exchange_weak(&all, &frames->next, frames))
            return frames;
    discard(frames);
    return earlier;
}

const struct file_frames *file_frames_of(struct checked_reader *reader, const struct module *module,
                                         bool has_table)
{
    struct file_frames *frames = find(all, module);
    struct guard guard;

    if (frames)
        return frames;
    int saved = errno;
    bool is_guarded = recorder.guard_enter(&guard);
    if ((frames = runtime_pages(sizeof *frames))) {
        frames->module = module;
        read_files(reader, frames, has_table);
        frames = publish(frames);
    }
    if (is_guarded)
        recorder.guard_leave(&guard);
    errno = saved;
    return frames;
}
