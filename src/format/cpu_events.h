/* The events of the cpu tracer.
 *
 * Each is an instant with one field, CPU_TIME_FIELD: the nanoseconds of CPU time that it stands
 * for. Add those up, and never count events, since the rate varies. A thread's events add up to
 * its CPU clock, to within a few ticks of the kernel. */
#ifndef FORMAT_CPU_EVENTS_H
#define FORMAT_CPU_EVENTS_H

#define CPU_TIME_FIELD "cpu_ns"

enum cpu_operation {
    /* cpu_sample: the thread was running, in this stack. The innermost frame's address is one past
     * the start of the interrupted instruction, so it is looked up like a return address. */
    CPU_SAMPLE = 1,

    /* The rest have no stack, and stand for time at some point before the event. */
    CPU_KERNEL = 2,       /* cpu_kernel: the thread's system time */
    CPU_UNSAMPLED = 3,    /* cpu_unsampled: in the recorder, or where no sample could be taken */
    CPU_OTHER_THREADS = 4 /* cpu_other_threads: at a program's end, what no thread has recorded */
};

#endif
