/* Creates side files, and maps regions in them or in plain memory. */
#include "config.h"

#include "record/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/counter.h"
#include "base/filesystem.h"
#include "record/address_space.h"
#include "record/guard.h"
#include "record/sys.h"

/* Writing a mapping back over a network would stall probes, so there the node's memory holds it. */
static const char *choose_folder(const char *buffer_folder, int trace_fd)
{
    if (buffer_folder && buffer_folder[0])
        return buffer_folder;
    return filesystem_is_local(trace_fd) ? NULL : "/dev/shm";
}

static void unmap_window(struct side_file *side)
{
    size_t size = side->window_size;

    side->window_size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    if (size)
        sys_unmap(side->window, size);
}

/* Small regions are cut from one mapping, since a process may have only some 65,000. The part past
 * the file's end costs nothing but addresses. */
static int move_window(struct side_file *side, int fd, uint64_t offset, size_t size)
{
    const size_t least = 32 << 10, most = 4 << 20;
    size_t wanted = round_up((size_t)MIN(MAX(offset / 8, least), most), sys_page_size());

    unmap_window(side);
    if (size > least || wanted < size || (wanted > 2 * least && !address_space_allows(wanted)))
        wanted = size;
    if (!(side->window = sys_map_file(fd, offset, wanted)))
        return errno ? -errno : -ENOMEM;
    atomic_signal_fence(memory_order_seq_cst);
    side->window_size = wanted;
    return 0;
}

static int map_more(struct side_file *side, uint64_t offset, size_t size, void **start)
{
    int fd = checked_file_fd(&side->file), result = fd < 0 ? fd : sys_reserve(fd, offset, size);

    if (!result && size > side->window_size)
        result = move_window(side, fd, offset, size);
    if (!result) {
        *start = side->window;
        /* In this order, a child that is forked meanwhile unmaps nothing but the window. */
        side->window_size -= size;
        atomic_signal_fence(memory_order_seq_cst);
        side->window += size;
    }
    guard_swallow_signal(-result);
    /* Part of a failed reservation may have been made, and the trace needs that space. */
    if (result && fd >= 0 && ftruncate(fd, (off_t)offset))
        guard_swallow_signal(errno);
    return result;
}

static size_t header_size(void)
{
    return round_up(sizeof(struct side_header), sys_page_size());
}

int side_file_create(struct side_file *side, const struct settings *settings,
                     struct checked_file *trace_file, const uint8_t id[FORMAT_ID_SIZE])
{
    void *start = NULL;

    side->folder = choose_folder(settings->buffer_folder, checked_file_fd(trace_file));
    if (!side_path(side->file.path, PATH_MAX, side->folder, trace_file->path, id))
        return -ENAMETOOLONG;
    int result = checked_file_open(&side->file, O_EXCL);
    if (result || (result = map_more(side, 0, header_size(), &start))) {
        side_file_remove(side);
        return result;
    }
    side->header = start;
    side->header->abi = SIDE_ABI;
    side->header->boot = counter_boot();
    side->header->end = side->header->size = (uint32_t)header_size();
    memcpy(side->header->id, id, FORMAT_ID_SIZE);
    memcpy(side->header->magic, SIDE_MAGIC, FORMAT_MAGIC_SIZE);
    return 0;
}

void side_file_follow(struct side_file *side, const char *trace_path)
{
    if (side->header &&
        side_path(side->scratch, PATH_MAX, side->folder, trace_path, side->header->id) &&
        !rename(side->file.path, side->scratch))
        memcpy(side->file.path, side->scratch, PATH_MAX);
}

static void unmap_header(struct side_file *side)
{
    if (side->header)
        sys_unmap(side->header, header_size());
    side->header = NULL;
    unmap_window(side);
}

void side_file_close(struct side_file *side)
{
    unmap_header(side);
    checked_file_close(&side->file);
}

void side_file_unlink(struct side_file *side)
{
    if (checked_file_is(&side->file, side->file.path))
        unlink(side->file.path);
}

void side_file_remove(struct side_file *side)
{
    side_file_unlink(side);
    side_file_close(side);
}

void side_file_disown(struct side_file *side)
{
    unmap_header(side);
    checked_file_disown(&side->file);
}

int region_map_in_file(struct region *region, struct side_file *side)
{
    void *start = NULL;
    int result = map_more(side, side->header->end, region->size, &start);

    if (result)
        return result;
    region->head = start;
    region->backing = BACKING_FILE;
    region->head->size = region->size;
    address_space_take(region->size);
    /* Release: a reader that sees the new end can step over the region. */
    __atomic_store_n(&side->header->end, side->header->end + region->size, __ATOMIC_RELEASE);
    return 0;
}

int region_map_anonymous(struct region *region, enum backing backing, enum backing worst)
{
    if (backing == BACKING_POPULATE && !sys_can_populate())
        backing = BACKING_TOUCH;
    for (; backing < BACKING_MALLOC; backing++)
        if ((region->head = sys_map_anonymous(region->size, backing == BACKING_POPULATE)))
            break;
    if (backing == BACKING_MALLOC) {
        char *start = region->allocation =
            worst == BACKING_MALLOC ? calloc(1, region->size + SIDE_HEAD_SIZE) : NULL;

        if (!start)
            return -ENOMEM;
        region->head =
            (void *)(start + (round_up((uintptr_t)start, SIDE_HEAD_SIZE) - (uintptr_t)start));
    }
    region->backing = backing;
    address_space_take(region->size);
    return 0;
}

void region_blank(struct region *region)
{
    if (region->head && region->backing != BACKING_MALLOC)
        sys_blank(region->head, region->size);
}

void region_unmap(struct region *region)
{
    if (region->head && region->backing != BACKING_MALLOC)
        sys_unmap(region->head, region->size);
    if (region->head)
        address_space_give_back(region->size);
    free(region->allocation);
}
