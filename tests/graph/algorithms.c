/* Reach, owners, dominators and retained sizes of seeded graphs, against their definitions. */
#include "config.h"

#include "analysis/graph/steps.h"
#include "cases.h"
#include "random.h"

#define BIT(node) ((uint64_t)1 << (node))
#define NODES_MAX 64

static const enum source_of_name roots[] = {ROOT_STACK,  ROOT_TLS,       ROOT_GLOBAL, ROOT_MAPPING,
                                            ROOT_LOADER, ROOT_REGISTERS, ROOT_GLOBAL, ROOT_LOST};
static const int turn_of[] = {
    [ROOT_GLOBAL] = 0, [ROOT_TLS] = 1,       [ROOT_MAPPING] = 1, [ROOT_LOADER] = 1,
    [ROOT_STACK] = 2,  [ROOT_REGISTERS] = 2, [ROOT_LOST] = 3};

/* A set of nodes is the bits of a word. */
struct model {
    uint64_t holds[NODES_MAX], holds_start[NODES_MAX];
    uint64_t blocks, roots;
    uint32_t count;
};

static struct trace_set input;
static struct calls calls;
static struct process process = {.input = &input};

/* Edges mostly lead to near blocks, which gives deep trees with few ways round. */
static void draw_graph(struct graph *graph, struct model *model, uint64_t seed)
{
    uint32_t blocks = 1 + random_below(&seed, NODES_MAX - COUNT_OF(roots));
    uint32_t span = 2 + random_below(&seed, random_below(&seed, 3) ? 6 : blocks);
    uint32_t most = 2 + random_below(&seed, 4);

    *model = (struct model){.blocks = BIT(blocks) - 1, .count = blocks + COUNT_OF(roots)};
    *graph = (struct graph){.snapshot.process = &process, .calls = &calls, .block_count = blocks};
    graph->first_edge = graph_alloc(graph, model->count + 2, sizeof *graph->first_edge);
    assert_true(graph->first_edge && vec_reserve(&graph->edges, 1));
    graph_push(graph, &graph->groups, (struct block_group){.counts = false});
    graph_push(graph, &graph->groups, (struct block_group){.counts = true});
    for (uint32_t node = 0; node < model->count; node++) {
        bool is_root = node >= blocks;
        uint32_t edges = node + 1 == model->count ? 0 : random_below(&seed, is_root ? 2 : most + 1);

        model->roots |= is_root ? BIT(node) : 0;
        graph_push(graph, &graph->types,
                   (struct type){.source = is_root ? roots[node - blocks] : 0});
        graph_push(graph, &graph->nodes,
                   (struct node){.size = random_below(&seed, 1000),
                                 .group = random_below(&seed, 8) != 0,
                                 .type = node});
        while (edges--) {
            uint32_t near = is_root ? random_below(&seed, blocks) : node + blocks - 1;
            struct edge edge = {.target = (near + random_below(&seed, span)) % blocks};

            edge.is_inner = !random_below(&seed, 10);
            edge.is_denied = !is_root && !random_below(&seed, 15);
            graph_push(graph, &graph->edges, edge);
            model->holds[node] |= edge.is_denied ? 0 : BIT(edge.target);
            model->holds_start[node] |= edge.is_denied || edge.is_inner ? 0 : BIT(edge.target);
        }
        graph->first_edge[node + 1] = (uint32_t)graph->edges.count;
    }
}

static uint64_t one_step(const uint64_t *edges, uint64_t from)
{
    uint64_t to = 0;

    for (; from; from &= from - 1)
        to |= edges[__builtin_ctzll(from)];
    return to;
}

static uint64_t search(const uint64_t *edges, uint64_t from, uint64_t without)
{
    uint64_t seen = 0;

    for (from &= ~without; from; from = one_step(edges, from) & ~seen & ~without)
        seen |= from;
    return seen;
}

/* As in valgrind, each lost block in turn claims those that no other has claimed. Leaves the model
 * with the edges that keep blocks alive. */
static void compare_reach(const struct graph *graph, struct model *model, size_t *seen)
{
    uint64_t exact = search(model->holds_start, model->roots, 0);
    uint64_t held = search(model->holds, model->roots, 0), claimed = 0;

    for (uint32_t node = 0; node < graph->block_count; node++) {
        model->holds[node] &= held & BIT(node) ? UINT64_MAX : ~held;
        claimed |= search(model->holds, BIT(node), held | claimed) & ~BIT(node);
    }
    for (uint32_t node = 0; node < graph->block_count; node++) {
        enum reach wanted = exact & BIT(node)     ? REACH_REACHABLE
                            : held & BIT(node)    ? REACH_POSSIBLY_LOST
                            : claimed & BIT(node) ? REACH_INDIRECTLY_LOST
                                                  : REACH_LOST;

        assert_int_equal(graph->reach[node], wanted);
        model->holds[model->count - 1] |= wanted == REACH_LOST ? BIT(node) : 0;
        seen[wanted]++;
    }
}

/* Each owner is one step nearer to the first kind of root that leads to the block. */
static void compare_owners(const struct graph *graph, const struct model *model)
{
    uint64_t claimed = 0;

    for (int turn = 0; turn <= turn_of[ROOT_LOST]; turn++) {
        uint64_t level = 0, above = 0;

        for (uint32_t i = 0; i < COUNT_OF(roots); i++)
            level |= turn_of[roots[i]] == turn ? BIT(graph->block_count + i) : 0;
        for (uint32_t depth = 0; level; depth++) {
            for (uint64_t left = level; left; left &= left - 1) {
                uint32_t node = (uint32_t)__builtin_ctzll(left), owner = graph->owner[node];

                assert_int_equal(graph->depth[node], depth);
                assert_int_equal(owner == NO_NODE, !depth);
                assert_true(!depth || (above & BIT(owner) && model->holds[owner] & BIT(node)));
            }
            claimed |= above = level;
            level = one_step(model->holds, level) & ~claimed;
        }
    }
    assert_int_equal(claimed, model->blocks | model->roots);
}

/* A node dominates all that no root leads to without it. */
static void compare_dominators(const struct graph *graph, const struct model *model)
{
    uint64_t all = model->blocks | model->roots, below[NODES_MAX] = {0};

    for (uint32_t node = 0; node < model->count; node++)
        below[node] = all & ~search(model->holds, model->roots, BIT(node));
    for (uint32_t place = 0; place < model->count; place++) {
        uint32_t node = graph->by_dominator[place], nearest = NO_NODE;
        uint64_t bytes = 0, listed = 0;

        for (uint32_t other = 0; other < model->count; other++) {
            const struct node *each = &graph->nodes.items[other];

            bytes += below[node] & model->blocks & BIT(other) && each->group ? each->size : 0;
            if (other != node && below[other] & BIT(node) &&
                (nearest == NO_NODE || below[nearest] & BIT(other)))
                nearest = other;
        }
        for (uint32_t i = 0; i < graph->dominated[node]; i++)
            listed |= BIT(graph->by_dominator[place + i]);
        assert_int_equal(graph->dominator[node], nearest);
        assert_int_equal(graph->retained[node], bytes);
        assert_int_equal(listed, below[node]);
        assert_true(all & BIT(node));
        all &= ~BIT(node);
    }
}

static void graph_algorithms_match_their_definitions(__attribute__((unused)) void **state)
{
    size_t seen[REACH_KINDS] = {0};

    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct graph graph;
        struct model model;

        draw_graph(&graph, &model, seed);
        assert_true(graph_find_owners(&graph) && graph_find_retained(&graph));
        compare_reach(&graph, &model, seen);
        compare_owners(&graph, &model);
        compare_dominators(&graph, &model);
        graph_free(&graph);
    }
    for (int reach = 0; reach < REACH_KINDS; reach++)
        assert_true(seen[reach] > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(graph_algorithms_match_their_definitions)};

    return RUN_CASES(tests);
}
