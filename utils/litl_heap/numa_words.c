/* Words sets of nodes and of processes so that a large job still fits on a line. */
#include "config.h"

#include "utils/litl_heap/numa_words.h"

#include "base/range_list.h"
#include "utils/common/view_sites.h"

#define RANGES_SHOWN 4
#define NODES_NAMED 3
#define NODES_LISTED 16

/* Collects rising numbers into ranges. */
struct ranges_builder {
    struct range_list list;
    uint64_t first, next; /* of the open range, which is empty while `next` is 0 */
};

static void add_number(struct ranges_builder *builder, uint64_t number)
{
    if (builder->next && number > builder->next)
        range_list_add(&builder->list, builder->first, builder->next - 1);
    if (!builder->next || number > builder->next)
        builder->first = number;
    builder->next = number + 1;
}

static struct phrase finish_ranges(struct ranges_builder *builder, const char *noun)
{
    struct range_list *list = &builder->list;
    struct phrase phrase;

    if (builder->next)
        range_list_add(list, builder->first, builder->next - 1);
    if (list->ranges > list->limit)
        snprintf(phrase.text, sizeof phrase.text, "%s %ss: %.140s", COUNT(list->numbers), noun,
                 list->text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s%s %.140s", noun, PLURAL(list->numbers),
                 list->numbers ? list->text : "unknown");
    return phrase;
}

struct phrase nodes_phrase(const struct nodes *nodes, node_set set)
{
    struct ranges_builder builder = {.list.limit = RANGES_SHOWN};

    for (unsigned i = 0; i < nodes->count; i++)
        if (set & node_bit(nodes->in_order[i]))
            add_number(&builder, nodes->numbers[nodes->in_order[i]]);
    return finish_ranges(&builder, "node");
}

static unsigned percent_of(uint64_t part, uint64_t whole)
{
    return (unsigned)((share_of(part, whole) + 5000) / 10000);
}

static struct phrase largest_shares(const struct nodes *nodes, const uint64_t by_node[NODES_MAX],
                                    node_set left)
{
    uint64_t sum = nodes_sum(by_node, ALL_NODES);
    struct phrase phrase = {""};
    int size = 0;

    for (unsigned shown = 0; left && shown < NODES_NAMED; shown++) {
        unsigned node = node_with_most(by_node, left);

        size += snprintf(phrase.text + size, sizeof phrase.text - (size_t)size, "%s%u%% on %s%u",
                         shown ? ", " : "", percent_of(by_node[node], sum), shown ? "" : "node ",
                         nodes->numbers[node]);
        left &= ~node_bit(node);
    }
    if (left)
        snprintf(phrase.text + size, sizeof phrase.text - (size_t)size, ", %u%% on others",
                 percent_of(nodes_sum(by_node, left), sum));
    return phrase;
}

static struct phrase all_shares(const struct nodes *nodes, const uint64_t by_node[NODES_MAX],
                                node_set set)
{
    uint64_t sum = nodes_sum(by_node, ALL_NODES);
    struct phrase phrase;
    int size = 0;

    for (unsigned i = 0; i < nodes->count; i++)
        if (set & node_bit(nodes->in_order[i]))
            size += snprintf(phrase.text + size, sizeof phrase.text - (size_t)size, "%s%u",
                             size ? "/" : "", percent_of(by_node[nodes->in_order[i]], sum));
    snprintf(phrase.text + size, sizeof phrase.text - (size_t)size, "%% on %.100s",
             nodes_phrase(nodes, set).text);
    return phrase;
}

static struct phrase known_shares(const struct nodes *nodes, const uint64_t by_node[NODES_MAX])
{
    uint64_t sum = nodes_sum(by_node, ALL_NODES), least = UINT64_MAX, most = 0;
    struct phrase phrase;
    node_set set = 0;

    for (unsigned node = 0; node < NODES_MAX; node++)
        if (percent_of(by_node[node], sum)) {
            set |= node_bit(node);
            least = MIN(least, by_node[node]);
            most = MAX(most, by_node[node]);
        }
    int count = __builtin_popcountll(set);
    if (!count || least < most - most / 8)
        return count > NODES_NAMED && count <= NODES_LISTED ? all_shares(nodes, by_node, set)
                                                            : largest_shares(nodes, by_node, set);
    snprintf(phrase.text, sizeof phrase.text, "%s on %.180s", count > 1 ? "evenly" : "all",
             nodes_phrase(nodes, set).text);
    return phrase;
}

struct phrase spread_phrase(const struct nodes *nodes, const struct placed_bytes *bytes)
{
    struct phrase known = known_shares(nodes, bytes->by_node), phrase;
    unsigned unknown = percent_of(placed_bytes_unknown(bytes), bytes->resident);

    if (!unknown || !*known.text)
        return known;
    snprintf(phrase.text, sizeof phrase.text, "%u%% on unknown nodes, the rest %.150s", unknown,
             known.text);
    return phrase;
}

struct phrase processes_phrase(const process_list_t *processes)
{
    struct ranges_builder builder = {.list.limit = RANGES_SHOWN};
    size_t others = 0;
    struct phrase first, phrase;

    VEC_FOR_EACH (process, processes)
        if (process->info.rank >= 0)
            add_number(&builder, (uint64_t)process->info.rank);
        else
            others++;
    others -= !builder.next;
    first = builder.next ? finish_ranges(&builder, "rank") : process_phrase(*processes->items);
    if (!others)
        return first;
    snprintf(phrase.text, sizeof phrase.text, "%.140s and %s more", first.text, COUNT(others));
    return phrase;
}

struct phrase team_phrase(const struct nodes *nodes, const struct team *team)
{
    struct phrase phrase = {"on unknown nodes"};
    const char *how = team->has_unknown_binding        ? "seen on"
                      : !team->unbound                 ? "bound to"
                      : team->unbound == team->threads ? "unbound, seen on"
                                                       : "partly unbound, seen on";

    if (team->nodes)
        snprintf(phrase.text, sizeof phrase.text, "%s %.160s", nodes->count > 1 ? how : "on",
                 nodes_phrase(nodes, team->nodes).text);
    return phrase;
}

void view_node_set(struct view *view, const char *key, const struct nodes *nodes, node_set set)
{
    view_begin(view, key, '[');
    for (unsigned i = 0; i < nodes->count; i++)
        if (set & node_bit(nodes->in_order[i]))
            view_number(view, NULL, UNIT_COUNT, nodes->numbers[nodes->in_order[i]]);
    view_end(view, ']');
}

void view_by_node(struct view *view, const char *key, const struct nodes *nodes,
                  const uint64_t by_node[NODES_MAX])
{
    view_begin(view, key, '[');
    for (unsigned i = 0; i < nodes->count; i++)
        view_number(view, NULL, UNIT_COUNT, by_node[nodes->in_order[i]]);
    view_end(view, ']');
}

void view_processes(struct view *view, const process_list_t *processes)
{
    int64_t previous = -1;

    view_number(view, "process_count", UNIT_COUNT, processes->count);
    view_begin(view, "ranks", '[');
    VEC_FOR_EACH (process, processes)
        if (process->info.rank > previous)
            view_number(view, NULL, UNIT_COUNT, (uint64_t)(previous = process->info.rank));
    view_end(view, ']');
    view_begin(view, "pids", '[');
    VEC_FOR_EACH (process, processes)
        view_number(view, NULL, UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
    view_end(view, ']');
}

void view_placed_site(struct view *view, const struct location *site, const struct origin *origin)
{
    if (origin->process)
        view_site(view, site);
    else
        view_name(view, "site", view_location_text(view, site));
    view_flag(view, "static", !origin->process);
}

void view_placed_stack(struct view *view, struct calls *calls, const struct origin *origin)
{
    if (origin->process)
        view_stack(view, calls, origin);
}
