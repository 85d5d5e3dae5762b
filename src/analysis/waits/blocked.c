/* Works out whom each thread needs in order to go on. In doubt it can, so a cycle is a deadlock. */
#include "config.h"

#include "analysis/waits/blocked.h"

/* The traces of a running job are read one after another, so a younger call may have returned. */
#define SETTLED_NS 200000000

/* Gives true if it is new, and so has no members yet. */
static bool find_set(struct judge *judge, uint64_t key, bool needs_any, size_t *node)
{
    uintptr_t known = (uintptr_t)table_get(&judge->sets, key);

    *node = known ? known - 1 : wait_graph_add(&judge->graph, needs_any);
    judge->graph.has_failed |= !table_put(&judge->sets, key, (void *)(*node + 1));
    return !known && !judge->graph.has_failed;
}

static void set_free(struct judge *judge, size_t node)
{
    if (node < judge->graph.nodes.count)
        judge->graph.nodes.items[node].is_free = true;
}

/* Then the numbers of collective calls mean nothing, and ids may differ from rank to rank. */
static bool lacks_counts(const struct judge *judge)
{
    return judge->state->rounds.messages.ranks.has_uncounted;
}

/* The low bits of `form` turn the sender and the tag into wildcards. */
static uint64_t message_key(const struct judge *judge, const struct operation *operation,
                            bool as_receive, unsigned form)
{
    bool is_send = operation->kind == OPERATION_SEND;
    int64_t own = operation->rank->number, sender = is_send ? own : operation->peer;
    uint64_t key = key_with(key_with(0, (uint64_t)operation->rank->job << 1 | as_receive),
                            lacks_counts(judge) ? 0 : (uint64_t)operation->group.comm);

    key = key_with(key, (uint64_t)(is_send ? operation->peer : own));
    return key_with(key_with(key, (uint64_t)(form & 1 ? MESSAGE_ANY : sender)),
                    (uint64_t)(form & 2 ? MESSAGE_ANY : operation->tag));
}

static uint64_t inside_key(const struct mpi_rank *rank, unsigned code)
{
    return key_with(key_with(1, rank->index), code);
}

static void list_posted(struct judge *judge, const struct operation *operation)
{
    bool is_receive = operation->kind == OPERATION_RECEIVE;

    for (unsigned form = 0; form < (is_receive ? 1 : 4); form++)
        judge->graph.has_failed |=
            !table_put(&judge->posted, message_key(judge, operation, is_receive, form), judge);
}

static bool has_partner(const struct judge *judge, const struct operation *operation)
{
    bool is_send = operation->kind == OPERATION_SEND, is_found = operation->is_answered;

    for (unsigned form = 0; form < (is_send ? 4 : 1); form++)
        is_found |= table_get(&judge->posted, message_key(judge, operation, is_send, form)) != NULL;
    return is_found;
}

struct visit {
    struct judge *judge;
    const struct operation *operation;
    size_t node, seen;
    bool has_two_groups;
};

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

static void need_member(void *context, const struct mpi_rank *rank, bool is_in_second)
{
    struct visit *visit = context;
    const struct operation *operation = visit->operation;
    const struct member_state *member =
        table_get(&visit->judge->state->members, member_key(operation->group, rank));

    visit->has_two_groups |= is_in_second;
    visit->seen++;
    if (operation->kind != OPERATION_COLLECTIVE ||
        (lacks_counts(visit->judge)
             ? !table_get(&visit->judge->posted, inside_key(rank, operation->code))
             : !member || member->entered <= operation->number ||
                   (member->entered == operation->number + 1 && member->code != operation->code)))
        wait_graph_need(&visit->judge->graph, visit->node, rank_node(visit->judge, rank));
}

/* The ranks that could answer a wildcard, or that have not entered a collective. Only of some
 * collectives is it certain that they need everybody. */
static size_t members_node(struct judge *judge, const struct operation *operation)
{
    bool is_collective = operation->kind == OPERATION_COLLECTIVE;
    unsigned code = operation->code;
    bool needs_all =
        is_collective &&
        (code == MPI_OP_BARRIER || code == MPI_OP_ALLREDUCE || code == MPI_OP_ALLGATHER ||
         code == MPI_OP_ALLTOALL || code == MPI_OP_FINALIZE ||
         (collective_shape(code) == SHAPE_TO_ROOT && operation->peer == operation->rank->number &&
          !lacks_counts(judge)));
    uint64_t key = key_with(
        key_with(key_with(0, operation->rank->job), (uint64_t)operation->group.comm << 8 | code),
        operation->group.key + (lacks_counts(judge) ? 0 : 2 * operation->number) + needs_all);
    struct visit visit = {judge, .operation = operation};

    if (!find_set(judge, key, !needs_all, &visit.node))
        return visit.node;
    if (group_visit(&judge->state->rounds.messages.ranks, operation->rank, operation->group,
                    need_member, &visit) > visit.seen &&
        !needs_all)
        set_free(judge, visit.node);
    /* Which of two groups is listed first depends on who was read first. */
    if (visit.has_two_groups)
        vec_sort(&judge->graph.nodes.items[visit.node].needs, compare_nodes);
    return visit.node;
}

/* False if it needs nobody, as far as the trace shows. */
static bool need_for(struct judge *judge, size_t node, const struct operation *operation)
{
    bool is_collective = operation->kind == OPERATION_COLLECTIVE;
    const struct mpi_rank *peer =
        ranks_peer(&judge->state->rounds.messages.ranks, operation->rank, operation->peer);
    struct thread_place *place = &judge->state->threads[node].place;
    size_t needed;

    if (is_collective ? lacks_counts(judge) && operation->request >= 0
                      : has_partner(judge, operation))
        return false;
    if (place->awaited_operation != MPI_OP_RECEIVE)
        place->awaited_operation = is_collective                       ? operation->code
                                   : operation->kind == OPERATION_SEND ? MPI_OP_SEND
                                                                       : MPI_OP_RECEIVE;
    if (is_collective || operation->peer == MESSAGE_ANY) {
        needed = members_node(judge, operation);
    } else if (peer) {
        needed = rank_node(judge, peer);
    } else {
        if (operation->peer >= 0)
            add_awaited(place, (struct awaited){operation->peer, NULL});
        return false;
    }
    wait_graph_need(&judge->graph, node, needed);
    return true;
}

/* Whether the trace cannot show what it needs. */
static bool is_beyond_trace(const struct judge *judge, const struct operation *operation)
{
    if (operation->kind == OPERATION_COLLECTIVE)
        return lacks_counts(judge);
    return operation->peer != MESSAGE_ANY &&
           !ranks_peer(&judge->state->rounds.messages.ranks, operation->rank, operation->peer);
}

/* The trace does not say which requests an array had. They are all of the rank's if there are no
 * more than that; otherwise any of them may be the one that would let the call return. */
static void judge_mpi_call(struct judge *judge, size_t node, const struct traced_call *call)
{
    const struct last_state *state = judge->state;
    const struct thread_state *thread = &state->threads[node];
    const struct operation *operations = state->operations.items;
    bool is_wait = call->definition->operation == MPI_OP_WAIT, has_idle = false, has_absent = false;
    bool is_uncounted = lacks_counts(judge);
    int64_t request = call_number(call, MPI_FIELD_REQUEST, -1), count = 0;

    /* It has requests from before the trace. */
    if (is_wait && request < 0 && thread->rank->is_uncounted &&
        !(thread->rank->process->kept.is_attached && call_has(call, MPI_FIELD_REQUESTS)))
        return;
    if (call->definition->operation == MPI_OP_PROBE && !thread->place.is_polling)
        need_for(judge, node,
                 &(struct operation){thread->rank, .kind = OPERATION_RECEIVE,
                                     .group.comm = call_number(call, MPI_FIELD_COMM, MESSAGE_ANY),
                                     .peer = call_number(call, MPI_FIELD_PEER, MESSAGE_ANY),
                                     .tag = call_number(call, MPI_FIELD_TAG, MESSAGE_ANY)});
    for (size_t i = judge->first[thread->rank->index];
         i < state->operations.count && operations[i].rank == thread->rank; i++) {
        const struct operation *each = &operations[i];

        if (each->is_open &&
            (is_wait ? each->request >= 0 && (request < 0 || each->request == request)
                     : each->request < 0 && each->thread == thread->place.thread)) {
            has_idle |= !need_for(judge, node, each);
            has_absent |= is_beyond_trace(judge, each);
            is_uncounted |= each->is_uncounted;
            count++;
        }
    }
    /* Without counts, only its lasting shows that one of its partners has not come. */
    if (is_uncounted && thread->place.ns < SETTLED_NS)
        set_free(judge, node);
    if (judge->graph.has_failed ||
        (is_uncounted ? count <= 1
                      : !is_wait || request >= 0 ||
                            (!strcmp(call->definition->name, "MPI_Waitall") &&
                             count <= call_number(call, MPI_FIELD_REQUESTS, 0))))
        return;
    judge->graph.nodes.items[node].needs_any = true;
    if (has_absent || (has_idle && thread->place.ns < SETTLED_NS))
        set_free(judge, node);
}

static void need_thread(struct judge *judge, size_t node, uint64_t tid)
{
    const struct last_state *state = judge->state;
    const struct thread_state *needed =
        table_get(&state->by_tid, tid_key(state->threads[node].place.thread->process, tid));

    if (needed)
        wait_graph_need(&judge->graph, node, (size_t)(needed - state->threads));
}

/* A team's barrier needs each member that is not in it. */
static void judge_teams(struct judge *judge, size_t node)
{
    const struct thread_state *thread = &judge->state->threads[node];
    const struct traced_call *calls = thread->thread_calls.items,
                             *last = call_innermost(&thread->thread_calls),
                             *region = team_region(&thread->thread_calls);
    size_t team;

    for (size_t i = 0; i < thread->thread_calls.count; i++) {
        if (!is_omp(calls[i].definition, OMP_OP_PARALLEL))
            continue;
        find_set(judge, team_key(thread->place.thread->process, &calls[i]), false, &team);
        if (&calls[i] == region && is_omp(last->definition, OMP_OP_BARRIER))
            wait_graph_need(&judge->graph, node, team);
        else
            wait_graph_need(&judge->graph, team, node);
    }
}

static void judge_thread(struct judge *judge, size_t node)
{
    const struct thread_state *thread = &judge->state->threads[node];
    const struct process *process = thread->place.thread->process;
    const struct traced_call *call = call_innermost(&thread->thread_calls);
    const struct lock_state *lock;

    if (thread->is_over)
        return;
    if (thread->rank)
        wait_graph_need(&judge->graph, rank_node(judge, thread->rank), node);
    if ((thread->is_running && thread->place.ns < SETTLED_NS) || process->info.lost ||
        process->info.gaps & LITL_GAP_DAMAGED ||
        (thread->rank && (thread->rank->is_cut || thread->rank->was_paused)))
        set_free(judge, node);
    judge_teams(judge, node);
    if (thread->rank && thread->mpi_calls.count)
        judge_mpi_call(judge, node, call_innermost(&thread->mpi_calls));
    else if (!call || strstr(call->definition->name, "timed") ||
             strstr(call->definition->name, "clock"))
        return;
    else if (call->definition->tracer == TRACER_PTHREAD &&
             call->definition->operation == PTHREAD_OP_JOIN)
        need_thread(judge, node, (uint64_t)call_number(call, THREAD_FIELD_THREAD, 0));
    else if ((call->definition->tracer == TRACER_PTHREAD ||
              is_omp(call->definition, OMP_OP_ACQUIRE)) &&
             (lock = table_get(&judge->state->locks, object_key(process, call))))
        need_thread(judge, node, lock->holder);
}

static int compare_operations(const void *a, const void *b)
{
    const struct operation *first = a, *second = b;

    if (first->rank != second->rank)
        return COMPARE(first->rank->index, second->rank->index);
    if (first->peer != second->peer)
        return COMPARE(first->peer, second->peer);
    /* The order in which workers have found them must not show. */
    if (first->kind != second->kind)
        return COMPARE(first->kind, second->kind);
    return first->request != second->request ? COMPARE(first->request, second->request)
                                             : COMPARE(first->group.comm, second->group.comm);
}

static bool index_operations(struct judge *judge)
{
    struct last_state *state = judge->state;

    vec_sort(&state->operations, compare_operations);
    if (!(judge->first =
              array_alloc(state->rounds.messages.ranks.list.count, sizeof *judge->first)))
        return false;
    for (size_t i = state->operations.count; i-- > 0;) {
        const struct operation *each = &state->operations.items[i];

        judge->first[each->rank->index] = i;
        if (each->kind == OPERATION_COLLECTIVE)
            judge->graph.has_failed |=
                lacks_counts(judge) &&
                !table_put(&judge->posted, inside_key(each->rank, each->code), judge);
        else if (!each->is_answered)
            list_posted(judge, each);
    }
    return true;
}

bool blocked_judge(struct last_state *state, struct where *where)
{
    struct judge judge = {.state = state};
    struct wait_graph *graph = &judge.graph;
    const struct ranks *ranks = &state->rounds.messages.ranks;

    graph->has_failed |= !index_operations(&judge);
    for (size_t i = 0; i < state->thread_count + ranks->list.count; i++)
        wait_graph_add(graph, i >= state->thread_count);
    for (size_t i = 0; i < ranks->list.count; i++)
        if (state->is_behind[i])
            set_free(&judge, state->thread_count + i);
    for (size_t i = 0; i < state->thread_count && !graph->has_failed; i++)
        judge_thread(&judge, i);
    wait_graph_solve(graph);
    graph->has_failed = graph->has_failed || !blocked_describe(&judge, where);
    wait_graph_free(graph);
    table_free(&judge.sets, NULL);
    table_free(&judge.posted, NULL);
    free(judge.first);
    return !graph->has_failed;
}
