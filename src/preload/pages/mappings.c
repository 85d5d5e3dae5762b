/* Writes a sample's mappings, with the recorder's own parts set apart. */
#include "config.h"

#include "base/path.h"
#include "preload/pages/gather.h"
#include "record/page_services.h"

#define MAPPING_BOUND (2 * META_OVERHEAD + (size_t)5 * VARINT_MAX + POLICY_BOUND)
#define SMALL_MAPPING ((uint64_t)1 << 20)

struct listing {
    struct gathering *gathering;
    const uint8_t *half, *end;
    uint64_t listed_until;
    uint64_t several_start, several_end; /* those that have been left out since */
    uintptr_t own_start, own_end;        /* the next range of the recorder's */
};

static void put_range(struct listing *listing, uint64_t start, uint64_t end, unsigned kind,
                      unsigned flags, uint64_t offset)
{
    struct gathering *gathering = listing->gathering;
    unsigned bits = gathering->page_bits;
    uint8_t numbers[6 * VARINT_MAX];
    uint8_t *to = varint_put(numbers, (start - listing->listed_until) >> bits);

    to = varint_put(varint_put(varint_put(to, (end - start) >> bits), kind), flags);
    if (offset)
        to = varint_put(to, offset >> bits);
    gathering->to = meta_put_bytes(gathering->to, PAGES_MAPPING, numbers, (size_t)(to - numbers));
    listing->listed_until = end;
}

static void end_several(struct listing *listing)
{
    if (listing->several_end)
        put_range(listing, listing->several_start, listing->several_end, PAGES_IN_SEVERAL, 0, 0);
    listing->several_end = 0;
}

/* Half of the room is saved for the large ones and for libraries, which have the high addresses. */
static bool is_worth_room(const struct listing *listing)
{
    const struct proc_mapping *mapping = &listing->gathering->mapping;
    const uint8_t *to = listing->gathering->to;

    return 3 * MAPPING_BOUND + strlen(mapping->path) <= (size_t)(listing->end - to) &&
           (to < listing->half || mapping->end - mapping->start >= SMALL_MAPPING ||
            (*mapping->path && !(mapping->flags & PAGES_SHARED)));
}

static void put_part(struct listing *listing, uint64_t start, uint64_t end, bool is_own)
{
    struct gathering *gathering = listing->gathering;
    const struct proc_mapping *mapping = &gathering->mapping;
    bool has_path = *mapping->path, is_same = !strcmp(mapping->path, gathering->last_path);

    if (!is_worth_room(listing)) {
        listing->several_start = listing->several_end ? listing->several_start : start;
        listing->several_end = end;
        return;
    }
    end_several(listing);
    put_range(listing, start, end, mapping->kind,
              mapping->flags | (is_own ? PAGES_OWN : 0) |
                  (has_path && is_same ? PAGES_SAME_PATH : 0),
              mapping->kind == PAGES_IN_FILE ? mapping->offset + (start - mapping->start) : 0);
    if (has_path && !is_same) {
        gathering->to = meta_put_text(gathering->to, PAGES_PATH, mapping->path);
        stpcpy(gathering->last_path, mapping->path);
    }
    if (!gathering->request.is_detailed || is_own)
        return;
    if (mapping->flags & PAGES_WRITABLE)
        nodes_put_policy(gathering, start);
    if (mapping->huge && !gathering->can_scan)
        gathering->to =
            meta_put_number(gathering->to, PAGES_MAPPING_HUGE,
                            runs_share(mapping->huge, end - start, mapping->end - mapping->start));
}

static void put_mapping(struct listing *listing)
{
    const struct proc_mapping *mapping = &listing->gathering->mapping;
    bool is_library = !strncmp(path_base(mapping->path), "liblitl-", 8);

    for (uint64_t at = mapping->start, end; at < mapping->end; at = end) {
        if (listing->own_end <= at &&
            !recorder.pages->find_own((uintptr_t)at, &listing->own_start, &listing->own_end))
            listing->own_start = listing->own_end = UINTPTR_MAX;
        bool is_own = listing->own_start <= at && listing->own_end > at;
        uint64_t limit = is_own ? listing->own_end : listing->own_start;

        end = limit > at && limit != UINTPTR_MAX ? MIN(limit, mapping->end) : mapping->end;
        put_part(listing, at, end, is_own || is_library);
    }
}

bool mappings_put(struct gathering *gathering, const uint8_t *end)
{
    struct listing listing = {gathering, gathering->to + (end - gathering->to) / 2, .end = end};
    struct proc_maps maps = {&gathering->lines, .page_size = (uint64_t)1 << gathering->page_bits};
    struct proc_mapping *mapping = &gathering->mapping;

    if (!proc_lines_open(&gathering->lines, gathering->has_smaps ? "smaps" : "maps"))
        return false;
    *gathering->last_path = '\0';
    for (uint64_t until = 0; proc_next_mapping(&maps, mapping);) {
        /* One that has changed between two reads may come again. */
        mapping->offset += MAX(mapping->start, until) - mapping->start;
        mapping->start = MAX(mapping->start, until);
        if (mapping->start >= mapping->end || mapping->end - 1 > UINTPTR_MAX)
            continue;
        until = mapping->end;
        if (mapping->kind == PAGES_IN_STACK)
            gathering->first_stack = (struct range){(uintptr_t)mapping->start,
                                                    (uintptr_t)(mapping->end - mapping->start)};
        if (!listing.several_end || is_worth_room(&listing))
            runs_open_mapping(&gathering->runs);
        residency_add(gathering); /* first, since it may find more huge pages */
        put_mapping(&listing);
    }
    end_several(&listing);
    proc_lines_close(&gathering->lines);
    return !gathering->lines.has_failed;
}
