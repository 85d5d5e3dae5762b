/* The slots through which modules call allocation functions. Each function here keeps errno. */
#ifndef PRELOAD_RUNTIME_GOT_H
#define PRELOAD_RUNTIME_GOT_H

#include "preload/runtime/functions.h"

#pragma GCC visibility push(hidden)

/* All but the last four need the loader's lock, as a callback of dl_iterate_phdr has it. */

/* Writes a slot, even on a page that is read-only. */
bool got_write(uintptr_t *slot, uintptr_t value);

/* Keeps an eye on a slot, whose present value is in order. The name must last as long. */
void got_watch(uintptr_t *slot, const char *name, struct function function);

/* Drops the slots of one module. */
void got_forget(struct range module);

/* Drops the slots and routes of those that are gone. Call it before using any. */
void got_forget_unloaded(const struct dl_phdr_info *info);

/* False if no watched slot lies there. Takes no lock. */
bool got_has_slots_in(struct range pages);

/* Around a patcher's work: gives it back its own functions, and then hooks them. */
void got_before_rewrite(struct range pages);
void got_after_rewrite(struct range pages);

/* Looks for slots that were rewritten unnoticed, and hooks them from now on. */
void got_check(void);

/* If not, errno is EFAULT for a page that is read-only. Takes no lock. */
bool got_is_writable(uintptr_t *slot);

/* Whether some module has asked dlsym for a mapping function, and so may call it past us. */
extern atomic_bool got_original_is_known;

#pragma GCC visibility pop

#endif
