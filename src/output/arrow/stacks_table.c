/* The tables of stacks and of their frames. Each goes through the stacks twice: to find the names
 * for its dictionaries, and to write. */
#include "config.h"

#include "base/path.h"
#include "output/arrow/used_stacks.h"

/* Both tables have the first five. */
enum { STACK, FUNCTION, FILE_NAME, LINE, LIBRARY, SITE, FRAMES, CUT, HASH };
enum { OFFSET = LIBRARY + 1, DEPTH, INLINED, WRAPPER };
/* clang-format off */
#define PLACE_COLUMN_SPECS \
    {"stack", COLUMN_INT64, true}, {"function", COLUMN_NAME, false}, {"file", COLUMN_NAME, false}, \
    {"line", COLUMN_INT32, false}, {"library", COLUMN_NAME, false}
/* clang-format on */

static const struct column_spec stack_columns[] = {
    PLACE_COLUMN_SPECS, [SITE] = {"site", COLUMN_NAME, false},
    [FRAMES] = {"frames", COLUMN_INT32, true}, [CUT] = {"cut", COLUMN_FLAG, true},
    [HASH] = {"hash", COLUMN_INT64, true}};

static const struct column_spec frame_columns[] = {
    PLACE_COLUMN_SPECS, [OFFSET] = {"offset", COLUMN_UINT64, false},
    [DEPTH] = {"level", COLUMN_INT32, true}, [INLINED] = {"inlined", COLUMN_FLAG, true},
    [WRAPPER] = {"wrapper", COLUMN_FLAG, true}};

/* Looking a new site up takes far longer than passing a known one. */
#define LOOKUP_COST 256

struct place_cells {
    int32_t function, file, line;
    bool is_wrapper;
};

/* The functions at one return address, the innermost first. */
struct named_site {
    uint64_t hash, offset;
    int32_t library;
    uint32_t count;
    struct place_cells items[];
};

enum stacks_pass { FINDS_STACKS, FINDS_NAMES, WRITES_ROWS };

struct stacks_reading {
    struct table_reading reading;
    bool is_of_frames;
    enum stacks_pass pass;
    struct used_stacks used;
    size_t next, work;
    struct calls calls;
    struct table sites;  /* by site */
    struct table labels; /* by location: its index in the column of sites, plus 1 */
    struct out label;
};

static struct place_cells cells_of(const struct rows *rows, struct place_item item)
{
    return (struct place_cells){dictionary_known(rows_dictionary(rows, FUNCTION), item.function),
                                dictionary_known(rows_dictionary(rows, FILE_NAME), item.file),
                                item.line && item.line <= INT32_MAX ? (int32_t)item.line : -1,
                                false};
}

static void put_place(struct rows *rows, struct place_cells cells, int32_t library)
{
    rows_put_index(rows, FUNCTION, cells.function);
    rows_put_index(rows, FILE_NAME, cells.file);
    rows_put_index(rows, LINE, cells.line);
    rows_put_index(rows, LIBRARY, library);
}

/* It leaves out what calls_intern does, so that equal calls are equal in any process. */
static uint64_t hash_location(uint64_t hash, const struct location *location)
{
    uint8_t number[8];

    store64(number, *location->function ? location->line : location->offset);
    hash = hash_string(hash_bytes(hash, number, sizeof number), location->function);
    return hash_string(hash, location->is_python
                                 ? location->file
                                 : path_base(*location->file ? location->file : location->module));
}

/* `site` is null if that part of the trace is lost. Null when out of memory. */
static const struct named_site *name_site(struct stacks_reading *self,
                                          const struct process *process, struct site *site)
{
    struct named_site *named = table_get(&self->sites, (uintptr_t)site);

    if (likely(named))
        return named;
    const struct unfolded *unfolded = calls_unfold_site(&self->calls, process, site);
    const struct rows *rows = &self->reading.rows;
    const struct place *place = site ? site->place : NULL;
    self->work += LOOKUP_COST;
    if (!unfolded || !(named = table_add(&self->sites, (uintptr_t)site,
                                         sizeof *named + unfolded->count * sizeof *named->items)))
        return NULL;
    named->count = (uint32_t)unfolded->count;
    for (uint32_t i = 0; i < named->count; i++)
        named->hash = hash_location(named->hash, unfolded->items[i]);
    if (!self->is_of_frames)
        return named;
    named->offset = site ? site->offset : 0;
    named->library = dictionary_known(rows_dictionary(rows, LIBRARY),
                                      site && site->module ? site->module->path : NULL);
    for (uint32_t i = 0; i < named->count; i++) {
        named->items[i] =
            cells_of(rows, place && i < place->count ? place->items[i] : (struct place_item){0});
        named->items[i].is_wrapper = unfolded->items[i]->is_wrapper;
    }
    return named;
}

static void put_frames(struct stacks_reading *self, int64_t key, const struct named_site *named,
                       uint32_t depth)
{
    struct rows *rows = &self->reading.rows;

    for (uint32_t i = 0; i < named->count; i++) {
        rows_put(rows, STACK, key);
        put_place(rows, named->items[i], named->library);
        if (named->offset)
            rows_put(rows, OFFSET, (int64_t)named->offset);
        rows_put_index(rows, DEPTH, (int32_t)(depth + i));
        rows_put_flag(rows, INLINED, i + 1 < named->count);
        rows_put_flag(rows, WRAPPER, named->items[i].is_wrapper);
        rows_end_row(rows);
    }
}

static int32_t label_of(struct stacks_reading *self, const struct location *site)
{
    uintptr_t known = (uintptr_t)table_get(&self->labels, (uintptr_t)site);
    struct out *label = &self->label;

    if (known)
        return (int32_t)(known - 1);
    label->at = label->start;
    location_write(label, site, true);
    int32_t index = dictionary_index_copy(rows_dictionary(&self->reading.rows, SITE), label->start,
                                          (size_t)(label->at - label->start));
    reading_check(&self->reading,
                  !label->error && index != NO_NAME &&
                      table_put(&self->labels, (uintptr_t)site, (void *)((uintptr_t)index + 1)));
    return index;
}

static void take_site(struct stacks_reading *self, struct used_stack *stack)
{
    struct rows *rows = &self->reading.rows;

    if (!stack->site)
        stack->site =
            calls_site(&self->calls, &(struct origin){stack->process, .stack = stack->id});
    const struct location *site = stack->site;
    struct place_cells cells =
        cells_of(rows, (struct place_item){site->function, site->file, site->line});
    int32_t library = dictionary_known(rows_dictionary(rows, LIBRARY), site->module);
    int32_t label = label_of(self, site);

    if (self->pass == WRITES_ROWS) {
        put_place(rows, cells, library);
        rows_put_index(rows, SITE, label);
    }
}

static void take_stack(struct stacks_reading *self, struct used_stack *stack)
{
    struct rows *rows = &self->reading.rows;
    struct stack_walk walk = stack_walk_start(stack->process, stack->id);
    int64_t key = reading_stack_base(&self->reading, stack->process) + stack->id;
    uint64_t hash = 0;
    uint32_t depth = 0;

    for (size_t i = 0; i < MAX_FRAMES && stack_walk_step(&walk); i++, self->work++) {
        const struct named_site *named = name_site(self, stack->process, walk.site);

        if (!reading_check(&self->reading, named))
            return;
        if (self->is_of_frames && self->pass == WRITES_ROWS)
            put_frames(self, key, named, depth);
        depth += named->count;
        hash = (hash ^ named->hash) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
    }
    if (self->is_of_frames)
        return;
    take_site(self, stack);
    if (self->pass != WRITES_ROWS)
        return;
    rows_put(rows, STACK, key);
    rows_put_index(rows, FRAMES, (int32_t)depth);
    rows_put_flag(rows, CUT, walk.has_more);
    rows_put(rows, HASH, (int64_t)(hash + walk.has_more));
    rows_end_row(rows);
}

static bool step(struct table_reading *reading)
{
    struct stacks_reading *self = (struct stacks_reading *)reading;

    if (self->pass == FINDS_STACKS) {
        if (!used_stacks_find(&self->used, reading))
            self->pass = FINDS_NAMES;
        return true;
    }
    used_stacks_lock(reading);
    for (self->work = 0; self->work < STEP_EVENTS && self->next < self->used.list.count;
         self->work++)
        take_stack(self, &self->used.list.items[self->next++]);
    used_stacks_unlock(reading);
    reading_check(reading, !self->calls.has_failed);
    if (self->next < self->used.list.count)
        return true;
    self->next = 0;
    return self->pass++ == FINDS_NAMES;
}

static void start_stacks(struct table_reading *reading)
{
    reading_check(reading, out_init(&((struct stacks_reading *)reading)->label, -1));
}

static void start_frames(struct table_reading *reading)
{
    ((struct stacks_reading *)reading)->is_of_frames = true;
}

static void close_stacks(struct table_reading *reading)
{
    struct stacks_reading *self = (struct stacks_reading *)reading;

    used_stacks_free(&self->used);
    calls_free(&self->calls);
    table_free(&self->sites, free);
    table_free(&self->labels, NULL);
    out_free(&self->label);
}

const struct table_kind stacks_table = {"stacks",
                                        stack_columns,
                                        COUNT_OF(stack_columns),
                                        .size = sizeof(struct stacks_reading),
                                        .start = start_stacks,
                                        .step = step,
                                        .close = close_stacks};

const struct table_kind frames_table = {"frames",
                                        frame_columns,
                                        COUNT_OF(frame_columns),
                                        .size = sizeof(struct stacks_reading),
                                        .start = start_frames,
                                        .step = step,
                                        .close = close_stacks};
