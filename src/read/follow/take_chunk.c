/* Takes in one chunk of a process that is followed, wherever that has been found. */
#include "config.h"

#include "read/follow/steps.h"
#include "read/load_metadata.h"

static int add_stacks(struct follower *follower, struct followed *followed,
                      const struct chunk_ref *ref)
{
    struct process *process = followed->process;
    const char *problem =
        chunk_open(&follower->chunk, &follower->buffers, process,
                   &(struct catalog_entry){.offset = ref->offset, .size = ref->size}, 1024);

    if (problem || (problem = stacks_add_chunk(process, &follower->chunk, &followed->unlinked)))
        walk_report(process, ref->offset, ref->size, problem, "the stacks in it");
    return 0;
}

int follow_load_chunk(struct follower *follower, struct followed *followed, struct chunk_ref ref,
                      const uint8_t *bytes)
{
    if (ref.type == CHUNK_STACKS ? !follower->set->name_site
                                 : ref.type < CHUNK_PROCESS || ref.type > CHUNK_OUTCOME ||
                                       (ref.type >= CHUNK_TOPOLOGY && ref.type < CHUNK_OUTCOME))
        return 0;
    if (bytes && !look_keep(followed->process, bytes, &ref))
        return report_no_memory(&follower->set->report);
    followed->has_new_definitions |= ref.type == CHUNK_DEFINITIONS || ref.type == CHUNK_MODULES;
    followed->has_new_clock |= ref.type == CHUNK_CLOCK || ref.type == CHUNK_PROCESS;
    int result = ref.type == CHUNK_STACKS ? add_stacks(follower, followed, &ref)
                                          : load_chunk(followed->process, &ref, NULL);
    look_forget_kept(followed->process);
    return result;
}

int follow_take_chunk(struct follower *follower, struct followed *followed,
                      const struct chunk_ref *ref, const uint8_t *bytes)
{
    if (!chunk_has_span(ref->type))
        return follow_load_chunk(follower, followed, *ref, bytes);
    struct followed_stream *stream = backlog_stream(followed, ref->span.stream, ref->span.sequence);

    if (!stream)
        return report_no_memory(&follower->set->report);
    if (sequence_precedes(ref->span.sequence, stream->so_far.sequence))
        return 0;
    if (ref->type == CHUNK_STACKS) {
        stream->so_far = (struct recovered_so_far){.sequence = ref->span.sequence + 1};
        return follow_load_chunk(follower, followed, *ref, bytes);
    }
    follow_note_span(followed->process, &ref->span);
    return backlog_add(follower, stream, ref, bytes) ? 0 : report_no_memory(&follower->set->report);
}

void follow_forget_metadata(struct process *process)
{
    VEC_FOR_EACH (module, &process->modules)
        module->segment_count = 0;
    process->mounts.count = process->outcome.unseen.count = 0;
}
