/* The summary of a process: what a worker knows of it without opening its file. */
#include "config.h"

#include "read/memory_outcome.h"
#include "read/parts.h"

#define PLACE(member) offsetof(struct process, member)
#define FIELD(member)                                        \
    {                                                        \
        PLACE(member), sizeof(((struct process *)0)->member) \
    }

/* The pointers in `info` and `outcome` are mended afterwards. */
static const struct {
    size_t place, size;
} fields[] = {FIELD(info),
              FIELD(buffer_size),
              FIELD(tracers),
              FIELD(word_size),
              FIELD(is_big_endian),
              FIELD(has_parent),
              FIELD(has_start),
              FIELD(start),
              FIELD(earliest),
              FIELD(latest),
              FIELD(event_count),
              FIELD(start_wall),
              FIELD(fork_time),
              FIELD(boot),
              FIELD(sync),
              FIELD(clock_pairs),
              FIELD(world_size),
              FIELD(allowed_processors),
              FIELD(topology),
              FIELD(header),
              FIELD(base),
              FIELD(size),
              FIELD(is_intact),
              FIELD(has_roles),
              FIELD(roles),
              FIELD(taken_role_names),
              FIELD(parent_id),
              FIELD(outcome),
              FIELD(kept),
              FIELD(page_size),
              FIELD(has_page_samples)};

static const size_t texts[] = {PLACE(info.name),  PLACE(info.host),    PLACE(info.command),
                               PLACE(info.clock), PLACE(info.backing), PLACE(version),
                               PLACE(system),     PLACE(side_path),    PLACE(run),
                               PLACE(job),        PLACE(cgroup)};

struct summary_head {
    uint64_t identity, thread_count;
    uint32_t same_texts; /* a bit for each that is left out, being that of the process before */
    bool has_snapshots;
};

struct thread_summary {
    uint64_t tid, handle;
    uint32_t number;
};

static const char **text_at(const struct process *process, size_t number)
{
    return (const char **)((uintptr_t)process + texts[number]);
}

void packet_put_text(struct packet *to, const char *text)
{
    uint32_t size = text ? (uint32_t)strlen(text) + 1 : 0;

    packet_put(to, &size, sizeof size);
    packet_put(to, text, size);
}

bool packet_take_text(struct packet *from, struct trace_set *set, const char **text)
{
    uint32_t size = 0;

    packet_take(from, &size, sizeof size);
    *text = size ? trace_set_intern(set, packet_view(from, size), size - 1) : NULL;
    return *text || !size;
}

void summary_put(struct packet *to, const struct process *process, const struct process *last)
{
    struct summary_head head = {trace_set_identity(process), process->threads.count, 0,
                                process->snapshot_chunks.count};

    for (size_t i = 0; last && i < COUNT_OF(texts); i++)
        head.same_texts |= (uint32_t)(*text_at(process, i) == *text_at(last, i)) << i;
    packet_put(to, &head, sizeof head);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        packet_put(to, (const char *)process + fields[i].place, fields[i].size);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!(head.same_texts >> i & 1))
            packet_put_text(to, *text_at(process, i));
    memory_put_summary(to, process);
    VEC_FOR_EACH (unseen, &process->outcome.unseen) {
        packet_put(to, &unseen.cause, sizeof unseen.cause);
        packet_put_text(to, unseen.subject);
    }
    VEC_FOR_EACH (thread, &process->threads) {
        packet_put(to,
                   &(struct thread_summary){thread->info.tid, thread->info.handle, thread->number},
                   sizeof(struct thread_summary));
        packet_put_text(to, thread->info.name);
    }
}

static bool take_unseen(struct packet *from, struct process *process, size_t count)
{
    for (struct unseen unseen = {0}; count--;)
        if (!packet_take(from, &unseen.cause, sizeof unseen.cause) ||
            !packet_take_text(from, process->input, &unseen.subject) ||
            !vec_push(&process->outcome.unseen, unseen))
            return false;
    return true;
}

static bool take_threads(struct packet *from, struct process *process, size_t count)
{
    struct thread *threads =
        count ? trace_set_alloc(process->input, count * sizeof *threads) : NULL;
    struct thread_summary summary;

    if (count && (!threads || !vec_reserve(&process->threads, count)))
        return false;
    for (size_t i = 0; i < count && packet_take(from, &summary, sizeof summary); i++) {
        threads[i] = (struct thread){
            {.process = &process->info, .tid = summary.tid, .handle = summary.handle},
            process,
            .number = summary.number};
        process->threads.items[process->threads.count++] = &threads[i];
        if (!packet_take_text(from, process->input, &threads[i].info.name))
            return false;
    }
    return true;
}

struct process *summary_take(struct packet *from, struct trace_set *set, const struct process *last)
{
    struct process *process = trace_set_alloc(set, sizeof *process);
    struct summary_head head;
    bool has_memory = true;

    if (!process || !packet_take(from, &head, sizeof head))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        packet_take(from, (char *)process + fields[i].place, fields[i].size);
    size_t unseen_count = process->outcome.unseen.count;
    memset(&process->outcome.unseen, 0, sizeof process->outcome.unseen);
    process->info.parent = NULL;
    process->input = set;
    process->identity = head.identity;
    process->has_unloaded_snapshots = head.has_snapshots;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (last && head.same_texts >> i & 1)
            *text_at(process, i) = *text_at(last, i);
        else
            has_memory &= packet_take_text(from, set, text_at(process, i));
    if (has_memory && memory_take_summary(from, process) &&
        take_unseen(from, process, unseen_count) &&
        take_threads(from, process, (size_t)head.thread_count))
        return process;
    trace_set_free_process(process);
    return NULL;
}

/* Others point at the summary and its threads, and its figures have been aligned. A thread that has
 * begun since it was made is left out. */
bool summary_fill(struct process *summary, struct process *opened)
{
    struct process known = *summary;
    bool has_memory = true;

    free(opened->outcome.unseen.items);
    free(opened->threads.items);
    *summary = *opened;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        memcpy((char *)summary + fields[i].place, (char *)&known + fields[i].place, fields[i].size);
    summary->index = known.index;
    summary->line = known.line;
    summary->raw_line = known.raw_line;
    summary->next_orphan = known.next_orphan;
    summary->threads = known.threads;
    summary->borrowed_frames = known.borrowed_frames;
    VEC_FOR_EACH (thread, &summary->threads) {
        const struct thread *own = table_get(&summary->thread_numbers, thread->number);

        if (!own)
            continue;
        *thread = *own;
        thread->process = summary;
        thread->info.process = &summary->info;
        for (struct stream *stream = thread->streams; stream; stream = stream->sibling)
            stream->thread = thread;
        has_memory &= table_put(&summary->thread_numbers, thread->number, thread);
    }
    return has_memory;
}
