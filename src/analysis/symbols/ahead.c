/* Loads stacks, and opens the files of the C library and of the program, on another thread. Nearly
 * every stack has frames in both, and all that takes as long as replaying a few million events. */
#include "config.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "analysis/symbols/object.h"
#include "base/path.h"

/* The thread has its own symbols and input, and writes only to the process's stacks. */
struct ahead {
    pthread_t thread;
    struct symbols symbols;
    struct trace_set input;
    struct process *process;
    struct opened {
        const struct module *module; /* may be null */
        struct object *object;
    } opened[2];
    bool has_notes;
    atomic_bool is_done; /* only a hint: joining the thread acquires its work */
};

static void hear_note(void *ahead, litl_severity_t severity, const char *message)
{
    (void)severity, (void)message;
    ((struct ahead *)ahead)->has_notes = true;
}

/* If there is trouble, the files are opened again when needed, and the user hears of it. */
static void *open_modules(void *context)
{
    struct ahead *ahead = context;

    stacks_load_ahead(ahead->process);
    for (struct opened *at = ahead->opened; at < ahead->opened + COUNT_OF(ahead->opened); at++) {
        ahead->has_notes = false;
        if (at->module && (at->object = object_open(&ahead->symbols, ahead->process, at->module)) &&
            ahead->has_notes) {
            object_free(at->object);
            at->object = NULL;
        }
    }
    atomic_store_explicit(&ahead->is_done, true, memory_order_relaxed);
    return NULL;
}

static const struct module *find_c_library(const struct process *process)
{
    for (size_t i = 1; i < process->modules.count; i++)
        if (!strncmp(path_base(process->modules.items[i]->path), "libc.so", strlen("libc.so")))
            return process->modules.items[i];
    return NULL;
}

void symbols_open_ahead(struct symbols *symbols)
{
    struct trace_set *input = symbols->input;
    struct process *process = input->processes.count ? input->processes.items[0] : NULL;
    bool is_worth_it = input->jobs > 1 && !input->workers && process &&
                       !process->stored_places.count && process->modules.count &&
                       process->stack_chunks.count;
    struct ahead *ahead = is_worth_it ? calloc(1, sizeof *ahead) : NULL;
    sigset_t all, before;

    if (!ahead)
        return;
    /* The loader lists the program first. */
    *ahead = (struct ahead){.symbols = *symbols,
                            .input.report = {hear_note, .context = ahead},
                            .process = process,
                            .opened = {{find_c_library(process)}, {process->modules.items[0]}}};
    ahead->symbols.input = &ahead->input;
    ahead->symbols.host_mounts = NULL;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&ahead->thread, NULL, open_modules, ahead))
        free(ahead);
    else
        symbols->ahead = ahead;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    input->jobs -= symbols->ahead != NULL;
}

void symbols_wait(struct symbols *symbols)
{
    struct ahead *ahead = symbols->ahead;

    if (!ahead)
        return;
    pthread_join(ahead->thread, NULL);
    symbols->input->jobs++;
    for (struct opened *at = ahead->opened; at < ahead->opened + COUNT_OF(ahead->opened); at++)
        if (at->object && (table_get(&symbols->objects, object_key(at->module)) ||
                           !table_put(&symbols->objects, object_key(at->module), at->object)))
            object_free(at->object);
    free(ahead->symbols.host_mounts);
    free(ahead);
    symbols->ahead = NULL;
}

unsigned symbols_return_thread(void *context)
{
    struct symbols *symbols = context;

    if (symbols->ahead && atomic_load_explicit(&symbols->ahead->is_done, memory_order_relaxed))
        symbols_wait(symbols);
    return symbols->ahead != NULL;
}
