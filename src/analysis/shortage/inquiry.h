/* The steps of shortage_find, and what they pass on. Times here are those of events. */
#ifndef ANALYSIS_SHORTAGE_INQUIRY_H
#define ANALYSIS_SHORTAGE_INQUIRY_H

#include "analysis/shortage/shortage.h"
#include "read/memory_outcome.h"

/* The stretch that is sampled. It ends at the incident, if the trace has that time. */
struct stretch {
    bool is_wanted;
    int64_t incident, from, until;
};

/* Of a process that was alive at the incident. */
struct process_sample {
    uint64_t index;
    uint64_t live;
    struct series resident, allocated; /* the second is its heap and its mappings */
};

struct stack_sample {
    uint32_t process, stack;
    struct series live;
};

/* What worker 0 makes of a process's sample. */
struct member {
    const struct process_sample *sample;
    const struct process_heap *heap; /* of the whole run */
    struct series resident;          /* with what litl_record saw it touch and then keep */
    size_t use;                      /* the place of its shared limit, until those are sorted */
    uint64_t unseen, quiet;          /* resident beyond its last reading, which is that old */
    uint64_t unsure;                 /* more that it touched, before the incident or after */
    bool is_estimate, is_lower_bound, is_in_focus;
};

struct inquiry {
    struct shortage *result;
    const struct heap_analysis *analysis;
    struct calls *calls;
    struct stretch stretch;
    bool is_oom;

    struct replay replay;
    VEC(struct process_sample) samples; /* this worker's; later on worker 0, everybody's */
    VEC(struct stack_sample) stacks;    /* likewise, but then only of the focus */
    VEC(struct member) members;
};

static inline uint64_t inquiry_span(const struct inquiry *inquiry)
{
    return (uint64_t)time_between(inquiry->stretch.from, inquiry->stretch.until);
}

static inline int64_t inquiry_time_of_step(const struct inquiry *inquiry, size_t step)
{
    uint64_t span = inquiry_span(inquiry);

    return (int64_t)((uint64_t)inquiry->stretch.from + span / TREND_STEPS * step +
                     span % TREND_STEPS * step / TREND_STEPS);
}

/* `use` may be null. */
static inline struct trend_scope inquiry_scope(const struct inquiry *inquiry,
                                               const struct limit_use *use)
{
    return (struct trend_scope){inquiry_span(inquiry),
                                inquiry->result->incident != INCIDENT_RUNNING,
                                use ? use->full_at : 0};
}

static inline uint64_t member_resident(const struct member *member)
{
    return series_last(&member->resident) + member->unseen;
}

/* Its trace stops, with no end. That holds for a program that exec has replaced, too. */
static inline bool process_is_cut_off(const struct process *process)
{
    return process->info.ending == LITL_ENDING_UNFINISHED && !process->kept.has_until &&
           !process->outcome.end_time && !process->info.signal;
}

/* Of a reading or a refusal. */
static inline int64_t process_event_time(const struct process *process, uint64_t raw)
{
    return sync_time(&process->raw_line, (int64_t)raw);
}

/* The tightest limit that a process shares with others. Equal keys mean the same one. */
struct shared_limit {
    enum limit_kind kind;
    uint64_t key, bytes;
};
struct shared_limit shared_limit_of(const struct process *process);
uint64_t node_key_of(const struct process *process);

/* Worker 0's steps, in order. They give false when out of memory. Judging needs a member. */
bool inquiry_choose_incident(struct inquiry *inquiry);
bool inquiry_list_members(struct inquiry *inquiry);
bool inquiry_list_limits(struct inquiry *inquiry);
void inquiry_judge(struct inquiry *inquiry);
bool inquiry_list_holders(struct inquiry *inquiry);

/* All workers call these together. A failure is that of the replay's heap. */
void inquiry_take_samples(struct inquiry *inquiry);
void inquiry_gather_stacks(struct inquiry *inquiry);

#endif
