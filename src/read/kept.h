/* What is known of a process whose trace has only a part of its run. */
#ifndef READ_KEPT_H
#define READ_KEPT_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one stands for the whole run. */
struct kept_part {
    bool has_from, has_until;
    bool is_attached;    /* nothing is known of the time before its start */
    bool is_summary;     /* it has totals in place of events */
    int64_t from, until; /* on its own clock, as its `earliest` and `latest` are */
};

#endif
