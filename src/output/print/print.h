/* The output formats of litl_print. Each returns false when out of memory, and stops early if the
 * output fails. */
#ifndef OUTPUT_PRINT_PRINT_H
#define OUTPUT_PRINT_PRINT_H

#include "analysis/filter/filter.h"
#include "read/event_text.h"

typedef bool print_fn(struct trace_set *input, struct filter *filter, struct out *out);

print_fn print_text, print_classic, print_csv, print_jsonl, print_summary, print_maps;
print_fn print_topology, print_topology_xml, print_names_template;

/* For the events of a set that changes between calls, as a follower's does. The first call writes
 * the header. Columns only ever widen. */
struct print_layout {
    bool has_header;
    int64_t origin;
    size_t tid_width, name_width;
};
typedef bool print_more_fn(struct trace_set *input, struct filter *filter, struct out *out,
                           struct print_layout *layout);
print_more_fn print_more_text, print_more_classic, print_more_csv;

/* The summary's line on clocks, and a process's; both write nothing if there is nothing to say. */
void print_clocks(struct out *out, const struct trace_set *input, const struct filter *filter);
void print_process_clock(struct out *out, const struct process *process);

/* What only the events tell. */
struct trouble {
    uint64_t failed, largest_failed; /* allocations */
    bool was_paused;
};

/* The summary's lines on what went wrong in a run, and what its trace lacks, if anything. */
void print_trouble(struct out *out, const struct trace_set *input, const struct filter *filter,
                   const struct trouble *trouble, int64_t origin);

/* "killed by SIGSEGV after 1.500 s". */
void print_death(struct out *out, const struct process *process, int64_t origin);

/* How many blocks a sampled allocation stands for; 1 for any other event. */
double event_weight(const litl_event_t *event);

#endif
