/* Runs the parts of an export, and puts their output and their messages in order. */
#include "config.h"

#include "output/export/parts.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/report_log.h"

/* Blocks are cut from huge pages: faults on small ones cost more than filling them. */
#define BLOCKS_PER_PAGE 8
#define BLOCK_SIZE (PAGES_HUGE / BLOCKS_PER_PAGE - 64)

struct held_block {
    struct held_block *next;
    size_t size;
    char bytes[BLOCK_SIZE];
};

struct part {
    struct filter filter;
    struct held_block *first, *last;
    struct export export; /* last, as it ends in a flexible array */
};

struct part_run {
    const struct parts *parts;
    struct export *whole;
    struct part *slots;
    size_t window;
    atomic_size_t turn;

    pthread_mutex_t lock; /* guards the rest, and the set's report */
    pthread_cond_t has_changed;
    struct held_block *free_blocks;
    size_t block_count;
    VEC(struct held_block *) pages;
};

void parts_lock(struct export *export)
{
    if (export->run)
        pthread_mutex_lock(&export->run->lock);
}

void parts_unlock(struct export *export)
{
    if (export->run)
        pthread_mutex_unlock(&export->run->lock);
}

static bool has_turn(const struct export *export)
{
    return export == export->whole || export->run->turn == export->part;
}

bool parts_await_turn(struct export *part)
{
    if (has_turn(part) || part->whole->is_cancelled)
        return true;
    pthread_cond_wait(&part->run->has_changed, &part->run->lock);
    return false;
}

void parts_wake(struct export *part)
{
    if (part->run)
        pthread_cond_broadcast(&part->run->has_changed);
}

void parts_progress(struct export *export, uint64_t events)
{
    struct export *whole = export->whole;
    uint64_t done = atomic_fetch_add(&whole->done, events) + events;

    if (has_turn(export))
        report_progress(whole->report, "converting", done, whole->total);
}

/* Null when out of memory. */
static struct held_block *new_block(struct part_run *run)
{
    if (run->block_count == run->pages.count * BLOCKS_PER_PAGE) {
        struct held_block *page = pages_alloc_huge(PAGES_HUGE);

        if (!page || !vec_push(&run->pages, page)) {
            free(page);
            return NULL;
        }
    }
    return run->pages.items[run->pages.count - 1] + run->block_count++ % BLOCKS_PER_PAGE;
}

/* Null once it is the part's turn, which a lack of memory waits for too. */
static struct held_block *add_block(struct part *part)
{
    struct part_run *run = part->export.run;
    struct held_block *block = NULL;

    pthread_mutex_lock(&run->lock);
    do {
        if ((block = run->free_blocks))
            run->free_blocks = block->next;
        else if (run->block_count < trace_set_budget(part->export.input) / 3 * 8 / BLOCK_SIZE)
            block = new_block(run);
    } while (!block && !parts_await_turn(&part->export));
    pthread_mutex_unlock(&run->lock);
    if (block) {
        block->next = NULL;
        block->size = 0;
        part->last = *(part->first ? &part->last->next : &part->first) = block;
    }
    return block;
}

static int pass_on(struct out *out, const void *data, size_t size)
{
    if (size && !out_flush(out))
        out->error = -out->encode(out->encoder, data, size);
    return -out->error;
}

static void pass_on_held(struct part *part)
{
    struct part_run *run = part->export.run;

    for (struct held_block *block; (block = part->first);) {
        pass_on(&run->whole->out, block->bytes, block->size);
        part->first = block->next;
        pthread_mutex_lock(&run->lock);
        block->next = run->free_blocks;
        run->free_blocks = block;
        pthread_cond_signal(&run->has_changed);
        pthread_mutex_unlock(&run->lock);
    }
}

static int take_output(void *context, const void *data, size_t size)
{
    struct part *part = context;
    const char *from = data;

    while (size && !has_turn(&part->export)) {
        struct held_block *block =
            part->first && part->last->size < BLOCK_SIZE ? part->last : add_block(part);

        if (part->export.whole->is_cancelled)
            return -ECANCELED;
        if (!block)
            break;
        size_t piece = MIN(size, BLOCK_SIZE - block->size);
        memcpy(block->bytes + block->size, from, piece);
        block->size += piece;
        from += piece;
        size -= piece;
    }
    if (!size)
        return 0;
    pass_on_held(part);
    return pass_on(&part->export.whole->out, from, size);
}

static int work(void *context, size_t index, unsigned thread, struct report *report)
{
    struct part_run *run = context;
    struct part *part = &run->slots[index % run->window];
    struct export *export = &part->export, *whole = run->whole;
    struct out out = export->out;

    (void)thread;
    *export = (struct export){whole->exporter,
                              whole->input,
                              &part->filter,
                              whole->path,
                              whole->has_flushes,
                              .whole = whole,
                              .run = run,
                              .part = index,
                              .part_count = run->parts->count,
                              .report = report,
                              .origin = whole->origin,
                              .date = whole->date,
                              .shift = whole->shift,
                              .items = {&export->out, .program_names = &whole->program_names}};
    if (!out.start && !out_init(&out, 0))
        return report_no_memory(report);
    export->out =
        (struct out){out.start, out.start, out.end, .encode = take_output, .encoder = part};
    if (!filter_borrow(&part->filter, whole->filter))
        return report_no_memory(report);
    return run->parts->work ? run->parts->work(run->parts->context, export) : 0;
}

static void free_part(struct part *part)
{
    filter_give_back(&part->filter, NULL);
    items_free(&part->export.items);
}

static int finish(void *context, size_t index, struct report *report)
{
    struct part_run *run = context;
    struct part *part = &run->slots[index % run->window];
    struct export *export = &part->export, *whole = run->whole;
    int result = 0;

    export->report = report;
    pass_on_held(part);
    if (!out_flush(&export->out) && !export_must_stop(whole) && run->parts->finish)
        result = run->parts->finish(run->parts->context, export);
    for (size_t i = 0; i < OMISSIONS; i++)
        whole->omitted[i] += export->omitted[i];
    whole->has_events |= export->has_events;
    if (!whole->out.error)
        whole->out.error = export->out.error;
    filter_give_back(&part->filter, report);
    free_part(part);
    if (result || export_must_stop(whole))
        return result ? result : -ECANCELED;
    pthread_mutex_lock(&run->lock);
    run->turn++;
    pthread_cond_broadcast(&run->has_changed);
    pthread_mutex_unlock(&run->lock);
    return 0;
}

static void cancel(void *context)
{
    struct part_run *run = context;

    pthread_mutex_lock(&run->lock);
    run->whole->is_cancelled = true;
    pthread_cond_broadcast(&run->has_changed);
    pthread_mutex_unlock(&run->lock);
}

int parts_run(struct export *whole, const struct parts *parts)
{
    bool compresses = whole->file.gzip; /* which takes far longer, and has all the threads */
    unsigned threads = compresses ? 1 : MAX(whole->input->jobs, 1);
    threads = whole->part_limit ? MIN(threads, whole->part_limit) : threads;
    size_t window = threads > 1 ? MIN(2 * (size_t)threads, MAX(parts->count, 1)) : 1;
    struct part_run run = {parts,
                           whole,
                           calloc(window, sizeof *run.slots),
                           window,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_changed = PTHREAD_COND_INITIALIZER};
    struct report *shared = &whole->input->report, report = *shared;
    struct report_log log = {0};

    if (!out_check(&whole->out, run.slots))
        return 0;
    whole->file.has_spare_thread = threads > parts->count;
    whole->run = &run;
    whole->report = &report;
    /* Whichever part first needs a stack or a name hears of its trouble, so that is told last. */
    report_log_attach(&log, shared, &report);
    int result = parallel_run(
        &(struct parallel){threads, parts->count, &run, work, finish, window, cancel}, &report);
    report_log_end(&log, shared, 0);
    *shared = report;
    whole->report = shared;
    whole->run = NULL;
    if (!result)
        result = report_log_replay(report_log_sort(&log), shared, 0);
    for (struct part *part = run.slots; part < run.slots + window; part++) {
        free_part(part);
        out_free(&part->export.out);
    }
    VEC_FOR_EACH (page, &run.pages)
        free(page);
    free(run.pages.items);
    free(run.slots);
    free(log.bytes.items);
    return result == -ECANCELED ? 0 : result;
}
