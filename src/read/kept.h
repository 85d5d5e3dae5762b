/* What is known of a process whose trace has only a part of its run. */
#ifndef READ_KEPT_H
#define READ_KEPT_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one stands for the whole run. */
struct kept_part {
    bool has_from, has_until, has_origin;
    bool lacks_threads;   /* so it may free blocks that it has not allocated */
    bool has_fork_blocks; /* those that were live at its forks have been carried */
    bool is_attached;     /* nothing is known of the time before its start */
    bool is_summary;      /* it has totals in place of events */
    int64_t from, until;  /* on its own clock, as its `earliest` and `latest` are */
    int64_t origin;       /* that of the traces that it was cut from, on the same clock */
};

struct kept_thread {
    bool began_earlier, goes_on; /* it had events before the kept part, and after it */
    unsigned tracers;            /* a bit for each tracer_id of which it had begun a span before */
};

#endif
