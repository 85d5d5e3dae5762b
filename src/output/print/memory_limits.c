/* Words a process's limits on memory. */
#include "config.h"

#include "output/print/memory_limits.h"

#include "format/memory_limits.h"

void print_limits(struct out *out, const struct process *process)
{
    const struct memory_limits *limits = process->limits;
    const char *before = "\n  memory limits: ";

    if (!limits)
        return;
    const struct {
        const char *name;
        uint64_t bytes;
    } parts[] = {{"cgroup", limits->cgroup}, {"Slurm", limits->slurm},
                 {"node", limits->node},     {"address space", limits->address_space},
                 {"data", limits->data},     {"stack", limits->stack}};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].bytes)
            continue;
        out_format(out, "%s%s ", before, parts[i].name);
        describe_size(out, parts[i].bytes);
        before = ", ";
        if (!i && process->cgroup) {
            out_text(out, " on ");
            describe_text(out, process->cgroup, strlen(process->cgroup), false);
        }
    }
}
