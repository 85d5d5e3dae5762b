/* Opens many traces at once. A part is a file with its children, or a stretch of a large archive.
 * Threads and workers open parts on their own, and the set then adopts them in order, with their
 * messages. So the set is the same as if each file had been added in turn. */
#ifndef READ_PARTS_H
#define READ_PARTS_H

#include "base/report_log.h"
#include "base/workers.h"
#include "read/trace_set.h"

struct part {
    const char *path;
    uint64_t from, to;   /* the members that start there; `to` is 0 for the whole file */
    bool is_continued;   /* the next part is of the same file */
    size_t first, count; /* of its processes in the set, once it is adopted */

    /* What opening has found, until then. */
    int result;
    struct report_log log;
    VEC(struct process *) processes;
    VEC(struct source *) sources;
    struct table topologies;
    size_t stream_count;
};
typedef VEC(struct part) parts_t;

/* trace_set_add for each path that is not named like a companion. With workers, all call it, only
 * worker 0 has paths, and the others get those that are named so. */
struct paths;
int parts_add(struct trace_set *set, struct paths *paths, int result);

/* Opens the parts on the set's threads, and calls `take` for each in order, until one fails. */
int parts_open(struct trace_set *set, struct part *parts, size_t count,
               int (*take)(struct trace_set *set, struct part *part));

/* Gives the part's messages and its failure, or else its processes, to the set. */
int part_adopt(struct trace_set *set, struct part *part);

/* Frees what has not been adopted. */
void part_free(struct part *part);

/* Has the workers open the parts that worker 0 has listed, and gives all of them all processes. */
int parts_share(struct trace_set *set, parts_t *parts, struct paths *paths, int result);

/* What every worker knows of each process. `last` is the one before it in the packet, or null. The
 * second gives null when out of memory. */
void summary_put(struct packet *to, const struct process *process, const struct process *last);
struct process *summary_take(struct packet *from, struct trace_set *set,
                             const struct process *last);

/* Moves an opened process into the place of its summary. False when out of memory. */
bool summary_fill(struct process *summary, struct process *opened);

/* A text may be null. The second gives a copy that the set owns, and false when out of memory. */
void packet_put_text(struct packet *to, const char *text);
bool packet_take_text(struct packet *from, struct trace_set *set, const char **text);

#endif
