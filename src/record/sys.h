/* What the recorder needs from the system, and every difference between systems.
 *
 * All of it is safe in signal handlers, except that memory comes from malloc where mmap fails or
 * is missing. */
#ifndef RECORD_SYS_H
#define RECORD_SYS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t sys_page_size(void);

/* Zeroed, 64-aligned memory whose pages cost nothing until they are used. Null on failure. */
void *sys_alloc(size_t size);
void *sys_alloc_mapped(size_t size); /* never from malloc */
void sys_free(void *memory);

/* These give null on failure. `populate` asks the kernel for the pages at once. */
void *sys_map_anonymous(size_t size, bool populate);
void *sys_map_file(int fd, uint64_t offset, size_t size);
void sys_unmap(void *start, size_t size);
bool sys_can_map(void);
bool sys_can_populate(void);

/* Writes to every page, so that none faults later and all lie on the caller's NUMA node. Past its
 * first page's worth, the memory must hold nothing yet. */
void sys_touch(void *start, size_t size);

/* Swaps a mapping's pages for zeros that are the process's own, while other threads may use it. */
void sys_blank(void *start, size_t size);

/* Has a forked child see these mapped pages as zeros, or not at all, where the kernel can. */
void sys_wipe_on_fork(void *start, size_t size);
void sys_drop_on_fork(void *start, size_t size);

/* Makes room on the disk at the file's end, so that writing through a mapping cannot raise SIGBUS.
 * 0 or -errno. */
int sys_reserve(int fd, uint64_t offset, uint64_t size);

/* Has the disk set blocks aside past the file's end, where that makes appending cheaper. The size
 * stays, and truncating the file frees them. */
void sys_allocate_ahead(int fd, uint64_t offset, uint64_t size);

bool sys_thread_is_gone(uint32_t tid);
void sys_thread_name(char name[16]);
bool sys_on_signal_stack(void);

void sys_random(void *bytes, size_t size);
const char *sys_error_text(int errnum);

void sys_wait(atomic_uint *word, unsigned while_equal);
void sys_wake(atomic_uint *word);

#endif
