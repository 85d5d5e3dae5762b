/* Reads a process for its teams, and keeps only how their members change. */
#include "config.h"

#include "output/export/otf2_teams.h"

#include "format/omp_events.h"

#ifdef HAVE_OTF2

uint64_t *otf2_thread_location(struct otf2 *otf2, struct otf2_thread *thread,
                               OTF2_Paradigm paradigm)
{
    member_list_t *locations = &otf2_call_globals(otf2)->groups.locations[paradigm];
    size_t *index = &thread->indexes[paradigm == OTF2_PARADIGM_PTHREAD];

    if (!*index && otf2_has_memory(otf2, vec_push(locations, 0)))
        *index = locations->count;
    return *index ? &locations->items[*index - 1] : NULL;
}

static uint64_t team_key(const struct traced_call *call)
{
    return (uint64_t)call_number(call, FIELD_LEVEL, 0) << 32 ^
           (uint64_t)call_number(call, FIELD_PRIMARY, 0);
}

static int compare_members(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void end_team(struct otf2 *otf2, struct otf2_team *team)
{
    struct team_change change = {team->fork_time, .size = (uint32_t)team->members.count};

    if (!change.size)
        return;
    vec_sort(&team->members, compare_members);
    for (size_t i = 0; i < change.size; i++)
        team->members.items[i] &= UINT32_MAX;
    team->members.count = 0;
    OTF2_GroupRef group = otf2_group(otf2, OTF2_PARADIGM_OPENMP, team->members.items, change.size);
    uintptr_t known = (uintptr_t)table_get(&otf2->calls->team_comms, group);
    if (!known)
        known =
            export_remember(otf2->export, &otf2->calls->team_comms, group,
                            1 + otf2_add_comm(otf2, "Thread team", group, OTF2_UNDEFINED_GROUP));
    change.comm = (OTF2_CommRef)(known - 1);
    if (!team->changes.count || team->changes.items[team->changes.count - 1].comm != change.comm)
        otf2_has_memory(otf2, vec_push(&team->changes, change));
}

static void take_event(struct otf2 *otf2, const litl_event_t *event, call_stack_t *stack)
{
    struct otf2_calls *calls = otf2->calls;
    const struct traced_call *call = call_decode(&calls->decoders[TRACER_OMP], stack, event);
    struct otf2_team *team =
        call ? otf2_entry(otf2, &calls->teams, team_key(call), sizeof *team) : NULL;

    stack->count = 0;
    if (!otf2_has_memory(otf2, team))
        return;
    if (call->definition->operation == OMP_OP_FORK) {
        end_team(otf2, team);
        team->fork_time = event->time;
        team->is_forked = true;
    } else if (team->is_forked && selection_admit(otf2->flows->selection, event) &&
               filter_wants_thread(otf2->export->filter, (const struct thread *)event->thread)) {
        struct otf2_thread *thread =
            otf2_entry(otf2, &calls->threads, (uintptr_t)event->thread, sizeof *thread);

        if (thread && otf2_thread_location(otf2, thread, OTF2_PARADIGM_OPENMP))
            otf2_has_memory(
                otf2, vec_push(&team->members, (uint64_t)call_number(call, FIELD_THREAD, 0) << 32 |
                                                   (thread->indexes[0] - 1)));
    }
}

static void find_teams(struct otf2 *otf2, const struct process *process)
{
    const struct selection *window = otf2->flows->selection;
    struct report report = {.function = NULL};
    struct cursor cursor = {.report = &report};
    const struct table *teams = &otf2->calls->teams;
    call_stack_t stack = {0};

    otf2_globals(otf2); /* the window's filter is the whole export's, and so needs the turn */
    VEC_FOR_EACH (thread, &process->threads)
        otf2_has_memory(otf2, cursor_add(&cursor, thread, window->from, false));
    for (const litl_event_t *event; !export_must_stop(otf2->export) &&
                                    (event = cursor_next_mixed(&cursor)) &&
                                    event->time <= window->last;) {
        const struct definition *definition = event_definition(event);

        if (definition && definition->tracer == TRACER_OMP && event->time > window->from &&
            (definition->operation == OMP_OP_FORK ||
             (definition->operation == OMP_OP_PARALLEL && event->kind == LITL_KIND_BEGIN)))
            take_event(otf2, event, &stack);
    }
    for (size_t i = 0; i < teams->capacity; i++) {
        struct otf2_team *team = teams->slots[i].value;

        if (team) {
            end_team(otf2, team);
            team->is_forked = false;
        }
    }
    cursor_free(&cursor);
    free(stack.items);
}

const struct team_change *otf2_team_of(const struct otf2_step *step, struct otf2_team **found)
{
    struct otf2_calls *calls = step->otf2->calls;

    if (!calls->has_teams)
        find_teams(step->otf2, step->track->group->process);
    calls->has_teams = true;
    struct otf2_team *team = *found = table_get(&calls->teams, team_key(step->call));
    while (team && team->passed < team->changes.count &&
           team->changes.items[team->passed].time <= step->call->start)
        team->passed++;
    return team && team->passed ? &team->changes.items[team->passed - 1] : NULL;
}

void otf2_free_team(void *value)
{
    struct otf2_team *team = value;

    free(team->changes.items);
    free(team->members.items);
    free(team);
}

#endif
