/* Decodes a process's stack chunks into a tree of frames. */
#include "read/stacks.h"

#include <errno.h>
#include <stdlib.h>

#include "format/record.h"
#include "read/chunk.h"
#include "read/python_sites.h"

static bool add_site(struct process *process, uint32_t id, const uint64_t *row)
{
    struct site *site = trace_set_alloc(process->input, sizeof *site);

    if (!site)
        return false;
    if (row[0] & SITE_IS_PIECE)
        *site = (struct site){process, .id = id, .link = (uint32_t)row[0], .piece = row[1]};
    else
        *site = (struct site){.process = process,
                              .module = table_get(&process->module_ids, row[0]),
                              .id = id,
                              .offset = row[1],
                              .place = table_get(&process->stored_places, id)};
    return table_put(&process->sites, id, site);
}

/* A Python frame whose text is not all there counts as having lost its site. */
static struct site *find_site(struct process *process, uint32_t id)
{
    struct site *site = table_get(&process->sites, id);

    return !site || !site->link || (site_is_python(site) && python_name_site(process, site)) ? site
                                                                                             : NULL;
}

static struct frame *add_far_frame(struct process *process, uint32_t id, struct frame_link link)
{
    struct frame *frame = trace_set_alloc(process->input, sizeof *frame);

    if (frame)
        *frame = (struct frame){.caller_id = link.caller_id, .site_id = link.site_id};
    return frame && table_put(&process->far_frames, id, frame) ? frame : NULL;
}

static bool add_frame(struct process *process, uint32_t id, const uint64_t *row,
                      frame_list_t *unlinked)
{
    /* A caller has a lower id, which rules out loops. */
    struct frame_link link = {.caller_id =
                                  row[0] && row[0] <= id ? id - (uint32_t)row[0] : STACK_CUT,
                              .site_id = (uint32_t)row[1]};

    if (unlikely(unlinked)) {
        struct frame *frame = add_far_frame(process, id, link);

        return frame && vec_push(unlinked, frame);
    }
    if (id / 4 >= ++process->frame_count + 256)
        return add_far_frame(process, id, link);
    while (process->links.count <= id)
        if (!vec_push(&process->links, (struct frame_link){.caller_id = NO_FRAME_LINK}))
            return false;
    process->links.items[id] = link;
    return true;
}

static struct frame *find_frame(const struct process *process, uint32_t id)
{
    return id < process->frames.count && process->frames.items[id]
               ? process->frames.items[id]
               : table_get(&process->far_frames, id);
}

static bool add_window(struct process *process, struct unpacker *unpacker, size_t count,
                       frame_list_t *unlinked)
{
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < count; i++) {
        struct shape *shape = &unpacker->shapes.items[unpacker->tags[i]];
        uint32_t id = (uint32_t)unpacker->times[i];
        bool is_valid = shape->bytes >= 16 && id > STACK_CUT;

        /* A buffer that is still filling is read more than once. */
        if (is_valid && shape->type == RECORD_SITE && !(unlinked && table_get(&process->sites, id)))
            has_memory = add_site(process, id, shape->rows);
        else if (is_valid && shape->type == RECORD_FRAME && !(unlinked && find_frame(process, id)))
            has_memory = add_frame(process, id, shape->rows, unlinked);
        shape->rows += shape->stride;
    }
    return has_memory;
}

const char *stacks_add_chunk(struct process *process, struct open_chunk *chunk,
                             frame_list_t *unlinked)
{
    for (int count; (count = unpack_window(&chunk->unpacker));)
        if (count < 0 || !add_window(process, &chunk->unpacker, (size_t)count, unlinked))
            return count < 0 ? CHUNK_MALFORMED : CHUNK_NO_MEMORY;
    return NULL;
}

static void link_frame(const struct process *process, struct frame *frame)
{
    const struct frame *caller = find_frame(process, frame->caller_id);
    const struct site *site = frame->site;

    frame->public.caller = caller ? &caller->public : NULL;
    frame->public.is_cut = !caller && frame->caller_id != STACK_NONE;
    frame->public.path = site && site->module ? site->module->path : "";
    frame->public.offset = site ? site->offset : 0;
    frame->public.address = frame->public.offset + (site && site->module ? site->module->bias : 0);
}

void stacks_link_new(struct process *process, frame_list_t *unlinked)
{
    size_t left = 0;

    VEC_FOR_EACH (frame, unlinked) {
        frame->site = find_site(process, frame->site_id);
        link_frame(process, frame);
        if (!frame->site || (frame->caller_id > STACK_CUT && !frame->public.caller))
            unlinked->items[left++] = frame;
    }
    unlinked->count = left;
    process->has_loaded_links = process->has_loaded_stacks = true;
}

static bool make_frames(struct process *process)
{
    size_t count = process->links.count;
    struct frame *frame =
        count ? trace_set_alloc(process->input, MIN(count, process->frame_count) * sizeof *frame)
              : NULL;

    if (count && (!frame || !vec_reserve(&process->frames, count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct frame_link *link = stacks_link(process, (uint32_t)i);

        if (link)
            *frame = (struct frame){.site = link->site, .caller_id = link->caller_id};
        process->frames.items[i] = link ? frame++ : NULL;
    }
    process->frames.count = count;
    return true;
}

static void load_frames(struct process *process)
{
    if (!make_frames(process)) {
        const struct catalog_entry *entry = process->stack_chunks.items;

        walk_report(process, entry->offset, entry->size, CHUNK_NO_MEMORY, "all stacks");
    }
    for (size_t i = 0; i < process->frames.count; i++)
        if (process->frames.items[i])
            link_frame(process, process->frames.items[i]);
    for (size_t i = 0; i < process->far_frames.capacity; i++) {
        struct frame *frame = process->far_frames.slots[i].value;

        if (frame) {
            frame->site = find_site(process, frame->site_id);
            link_frame(process, frame);
        }
    }
}

static void finish_links(struct process *process)
{
    for (size_t i = 0; i < process->links.count; i++) {
        struct frame_link *link = &process->links.items[i];

        if (link->caller_id == NO_FRAME_LINK)
            continue;
        const struct frame_link *caller = stacks_link(process, link->caller_id);
        link->site = find_site(process, link->site_id);
        link->depth = caller ? caller->depth + 1 : 1;
    }
}

static void forget(struct process *process)
{
    table_free(&process->sites, NULL);
    table_free(&process->far_frames, NULL);
    process->links.count = process->frame_count = 0;
}

/* With `gives_up`, any trouble leaves nothing loaded and nothing reported, and gives false. */
static bool load(struct process *process, bool gives_up)
{
    bool has_given_up = false;
    struct open_chunk chunk = {0};
    struct chunk_buffers buffers = {0};

    for (size_t i = 0; i < process->stack_chunks.count && !has_given_up; i++) {
        const struct catalog_entry *entry = &process->stack_chunks.items[i];
        const char *problem = chunk_open(&chunk, &buffers, process, entry, 1024);

        if (!problem)
            problem = stacks_add_chunk(process, &chunk, NULL);
        has_given_up = problem && gives_up;
        if (problem && !gives_up)
            walk_report(process, entry->offset, entry->size, problem, "the stacks in it");
    }
    chunk_free(&chunk);
    chunk_buffers_free(&buffers);
    if (has_given_up)
        forget(process);
    finish_links(process);
    return !has_given_up;
}

static void open_summary(struct process *process)
{
    struct report *report = &process->input->report;
    char message[sizeof report->message];

    if (trace_set_load(process))
        report_damage(report, "%s", (char *)memcpy(message, report->message, sizeof message));
}

static void load_once(struct process *process, bool gives_up, bool wants_frames)
{
    pthread_mutex_lock(&process->input->stack_lock);
    if (process->part && !gives_up && !stacks_have_links(process))
        open_summary(process);
    if (!stacks_have_links(process) && !(process->part && gives_up) && load(process, gives_up))
        atomic_store_explicit(&process->has_loaded_links, true, memory_order_release);
    if (wants_frames && !stacks_are_loaded(process)) {
        load_frames(process);
        atomic_store_explicit(&process->has_loaded_stacks, true, memory_order_release);
    }
    pthread_mutex_unlock(&process->input->stack_lock);
}

void stacks_load(struct process *process)
{
    load_once(process, false, true);
}

bool stacks_load_links(struct process *process)
{
    if (process->borrowed_frames.count)
        return false;
    if (unlikely(!stacks_have_links(process)))
        load_once(process, false, false);
    return !process->far_frames.count;
}

void stacks_load_ahead(struct process *process)
{
    load_once(process, true, false);
}

const struct frame *stacks_find(struct process *process, uint32_t stack)
{
    if (!stack)
        return NULL;
    if (unlikely(!stacks_are_loaded(process))) {
        const struct frame *borrowed = table_get(&process->borrowed_frames, stack);

        if (borrowed)
            return borrowed;
        stacks_load(process);
    }
    return find_frame(process, stack);
}

bool stacks_borrow(struct process *process, uint32_t stack, const struct frame *equal)
{
    return !equal || stacks_are_loaded(process) ||
           table_put(&process->borrowed_frames, stack, (void *)equal);
}
