/* The trace of a process that was running already, which starts and stops any number of times. Only
 * liblitl-alloc uses this. Call these outside a guard. */
#ifndef RECORD_ATTACHED_H
#define RECORD_ATTACHED_H

#include "record/preload.h"

struct attached_services {
    /* Has these stand in for the environment's settings: "NAME=value" strings, end to end, and then
     * an empty one. Null goes back to the environment. The second reads one from either. */
    void (*use_settings)(const char *entries);
    const char *(*setting)(const char *variable);

    /* Creates the trace, which takes no events until `open`. If the program starts a trace of its
     * own, `give_way` is called first, and must have `stop` called. Gives 0, -EALREADY if the
     * process has a trace, or another negative errno value. */
    int (*start)(const struct preload *preload, void (*give_way)(void));
    void (*open)(void);

    /* Uses none of the C library's locks. In a forked child, it only forgets the trace. */
    void (*stop)(bool process_goes_on);
};

LITL_API extern const struct attached_services litl_private_attached_;

/* For `use_settings`; it is in settings.c. */
void settings_use(const char *entries);

/* In sys_memory.c. From now on, the recorder's memory comes straight from the kernel. MPI libraries
 * patch the C library's mmap, and their code must not run on the thread that detaches. */
void sys_bypass_libc_memory(void);

/* When the attached trace stopped, in a process that goes on; else 0. */
extern int64_t attached_until;

#endif
