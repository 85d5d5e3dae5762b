/* Gives the events before the window to a carry, and keeps those that it lists. */
#include "config.h"

#include "read/cut/earlier.h"
#include "read/cut/reader.h"
#include "read/gaps.h"

struct carrying {
    struct cut *cut;
    struct carry *carry;
    size_t forks_passed;
    int64_t next_fork;   /* the first time after it */
    int64_t forked_from; /* the blocks from before this have been kept for a fork */
    struct earlier_events earlier;
    litl_field_t fields[LITL_MAX_FIELDS]; /* that were described last */
};

static void *allocate(void *context, size_t size)
{
    (void)context;
    return calloc(1, size);
}

static void release(void *context, void *memory, size_t size)
{
    (void)context;
    (void)size;
    free(memory);
}

static bool describe(void *context, uint32_t code, struct carry_definition *described)
{
    struct carrying *carrying = context;
    const struct cut_kind *kind = table_get(&carrying->cut->kinds, code);

    if (!kind)
        return false;
    const struct definition *own = kind->definition;
    for (size_t i = 0; i < own->field_count; i++)
        carrying->fields[i] = (litl_field_t){
            own->fields[i].name, own->text_ids >> i & 1 ? FIELD_TEXT_ID : own->fields[i].type};
    *described = (struct carry_definition){own->kind,
                                           kind->role,
                                           own->tracer,
                                           own->operation,
                                           own->name,
                                           .fields = carrying->fields,
                                           .field_count = own->field_count};
    return true;
}

static struct cut_event event_of(struct cut *cut, const struct carry_event *listed)
{
    return (struct cut_event){*listed, cut_kind_of(cut, listed->code, listed->type),
                              .bytes = (uint8_t)(8 * listed->word_count),
                              .has_tail = listed->type == RECORD_NAMED_TEXT};
}

static bool is_of_blocks(const struct cut_event *event)
{
    return cut_is_heap_type(event->stored.type) || event->kind->role == ROLE_NAMING;
}

static int keep_for_fork(void *context, const struct carry_event *listed)
{
    struct carrying *carrying = context;
    struct cut_thread *thread = listed->thread->own;
    struct cut_event event = event_of(carrying->cut, listed);

    if (is_of_blocks(&event) && listed->time >= carrying->forked_from) {
        cut_add_block(carrying->cut, &event);
        cut_keep(carrying->cut, &thread->forked, &event);
    }
    return 0;
}

static void find_next_fork(struct carrying *carrying)
{
    const struct cut_request *request = &carrying->cut->request;
    int64_t time = carrying->forks_passed < request->fork_count
                       ? request->forks[carrying->forks_passed]
                       : INT64_MAX;

    carrying->next_fork = time == INT64_MAX ? time : cut_own_time(request->process, time + 1);
}

static void pass_forks(struct carrying *carrying, int64_t time)
{
    for (; carrying->next_fork <= time && carrying->next_fork != INT64_MAX;
         find_next_fork(carrying)) {
        carrying->cut->has_failed |= carry_list(carrying->carry, keep_for_fork, carrying) != 0;
        carrying->forked_from = carrying->next_fork;
        carrying->forks_passed++;
    }
}

static bool is_in_checkpoint(const struct cut_reader *reader)
{
    const struct cut_position *position = reader->stream->position;

    if (!position || position->is_carried)
        return false;
    int32_t lead = (int32_t)(reader->chunk->sequence - position->sequence);
    return position->is_past_end || lead < 0 || (!lead && reader->taken <= position->index);
}

static bool takes_open_begin(const struct cut_reader *reader)
{
    struct cut_stream *stream = reader->stream;
    size_t count = stream->open_begins.count;
    bool is_open = count && stream->open_begins.items[count - 1].index == reader->taken - 1 &&
                   stream->open_begins.items[count - 1].chunk == cut_reader_chunk(reader);

    stream->open_begins.count -= is_open;
    return is_open;
}

static struct carry_thread *find_thread(struct carrying *carrying, struct cut_thread *thread)
{
    const litl_thread_info_t *info = &thread->thread->info;

    if (!thread->carried && (thread->carried = carry_thread(carrying->carry, thread->thread->number,
                                                            (uint32_t)info->tid, info->handle)))
        thread->carried->own = thread;
    carrying->cut->has_failed |= !thread->carried;
    return thread->carried;
}

static void take(void *context, struct cut_reader *reader)
{
    struct carrying *carrying = context;
    struct cut_thread *thread = reader->stream->thread;
    struct cut_event *event = &reader->event;
    const struct cut_kind *kind = event->kind;
    bool is_heap = cut_is_heap_type(event->stored.type);
    struct cut_release freed;

    if (!kind->care || is_in_checkpoint(reader) ||
        !(thread->is_wanted || is_heap || cut_is_shared(kind)))
        return;
    thread->tracers |= kind->begun_by;
    if (kind->care == CARE_SPAN && !thread->gives_all_spans && !takes_open_begin(reader))
        return;
    pass_forks(carrying, event->stored.time);
    if (carrying->forks_passed && is_heap && event->stored.type != RECORD_REGION_ADD &&
        cut_release_block(carrying->cut, event, &freed))
        cut_keep(carrying->cut, &thread->released, &freed.event);
    if ((event->stored.thread = find_thread(carrying, thread)))
        carry_take(carrying->carry, &event->stored);
}

static int keep_carried(void *context, const struct carry_event *listed)
{
    struct carrying *carrying = context;
    struct cut *cut = carrying->cut;
    struct cut_thread *thread = listed->thread->own;
    struct cut_stream *stream = thread->first;
    struct cut_event event = event_of(cut, listed);
    struct cut_release region;
    size_t end = stream->passed;

    if (!event.kind->is_wanted || (is_of_blocks(&event) && listed->time < carrying->forked_from))
        return 0;
    if (!thread->is_wanted && !cut_is_shared(event.kind)) {
        if (listed->type != RECORD_REGION_ADD || !cut_release_block(cut, &event, &region))
            return 0;
        event = region.event;
    }
    while (end < stream->chunks.count && stream->chunks.items[end].entry.earliest <= listed->time)
        end++;
    cut_pass_chunks(cut, stream, end);
    cut_keep(cut, &stream->output, &event);
    if (cut->lacks_threads && cut_is_heap_type(listed->type))
        cut_add_block(cut, &event);
    if (cut->request.positions)
        earlier_remove(&carrying->earlier, cut, thread, listed);
    return 0;
}

static void set_order(struct carrying *carrying)
{
    const struct process *process = carrying->cut->process;
    enum clock_order order = gaps_clock_order(process);
    bool has_threads = carrying->cut->streams.count > 1;

    carry_set_order(carrying->carry, has_threads,
                    has_threads && (order == CLOCK_CANNOT_ORDER ||
                                    (order == CLOCK_MAY_ORDER && !process->has_parent)));
}

void cut_carried(struct cut *cut)
{
    struct carrying carrying = {cut, .forked_from = INT64_MIN};
    struct carry_options options = {&carrying, allocate, release, describe, .limit = SIZE_MAX};

    cut->has_failed |= !(carrying.carry = carry_new(&options));
    if (!carrying.carry)
        return;
    set_order(&carrying);
    find_next_fork(&carrying);
    cut_merge(cut, cut->from - 1, take, &carrying);
    if (cut->request.positions)
        earlier_list(&carrying.earlier, cut);
    cut->has_failed = cut->has_failed || carry_list(carrying.carry, keep_carried, &carrying);
    struct carry_losses losses = carry_losses(carrying.carry);
    cut->has_failed |= losses.blocks || losses.spans || losses.events;
    carry_free(carrying.carry);
    earlier_keep(&carrying.earlier, cut);
}
