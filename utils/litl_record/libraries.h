/* The program and libraries of another process: what they are, and where its C library has the
 * functions that load ours. */
#ifndef UTILS_LITL_RECORD_LIBRARIES_H
#define UTILS_LITL_RECORD_LIBRARIES_H

#include <elfutils/libdwfl.h>

#include "preload/attach/injection.h"
#include "utils/litl_record/target.h"

enum library_kind {
    LIBRARY_PLAIN,
    LIBRARY_C, /* with libpthread and libdl */
    LIBRARY_LOADER,
    LIBRARY_VDSO,
    LIBRARY_OURS,
    LIBRARY_WRAPPER,        /* it defines malloc, or another function that the recorder calls */
    LIBRARY_WRAPPER_PROGRAM /* the same, in the program itself */
};

struct libraries {
    pid_t pid;
    Dwfl *dwfl;
    int memory;                  /* it stays with this program, and fails after an exec */
    bool has_runtime, has_entry; /* liblitl-alloc.so, liblitl-attach.so */
    struct injection calls;      /* as far as `dlerror_state` */
    uint64_t loader_data, loader_data_size;
    uint64_t spare_code; /* executable, unused and never unmapped; there is room for `code_size` */
};

/* `own_folder` has our libraries. Gives -EAGAIN, unreported, if the process is between programs.
 * Close it whatever this gives. */
int libraries_open(struct libraries *libraries, pid_t pid, const char *own_folder, size_t code_size,
                   struct report *report);
void libraries_close(struct libraries *libraries);

/* maps.c: reports each mapped file that has code. */
bool maps_report(Dwfl *dwfl, pid_t tid);

/* Takes null too. */
enum library_kind library_kind_of(Dwfl_Module *module);

/* Whether any thread holds a lock of the loader's, as in a constructor. */
bool libraries_are_changing(const struct libraries *libraries);

#endif
