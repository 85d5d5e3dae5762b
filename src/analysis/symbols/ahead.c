/* Opens the C library's files on another thread. Nearly every stack has a frame there, and
 * unpacking its debug file takes as long as replaying two million events. */
#include "config.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "analysis/symbols/object.h"
#include "base/path.h"

/* The thread has its own symbols and input, and only reads the process's modules and mounts. */
struct ahead {
    pthread_t thread;
    struct symbols symbols;
    struct trace_set input;
    const struct process *process;
    const struct module *module;
    struct object *object;
    bool has_notes;
};

static void hear_note(void *ahead, litl_severity_t severity, const char *message)
{
    (void)severity, (void)message;
    ((struct ahead *)ahead)->has_notes = true;
}

static void *open_module(void *context)
{
    struct ahead *ahead = context;

    ahead->object = object_open(&ahead->symbols, ahead->process, ahead->module);
    return NULL;
}

static const struct module *find_c_library(const struct process *process)
{
    VEC_FOR_EACH (module, &process->modules)
        if (!strncmp(path_base(module->path), "libc.so", strlen("libc.so")))
            return module;
    return NULL;
}

void symbols_open_ahead(struct symbols *symbols)
{
    const struct trace_set *input = symbols->input;
    const struct process *process = input->processes.count ? input->processes.items[0] : NULL;
    const struct module *module =
        process && !process->stored_places.count ? find_c_library(process) : NULL;
    struct ahead *ahead = module ? calloc(1, sizeof *ahead) : NULL;
    sigset_t all, before;

    if (!ahead)
        return;
    *ahead = (struct ahead){.symbols = *symbols,
                            .input.report = {hear_note, .context = ahead},
                            .process = process,
                            .module = module};
    ahead->symbols.input = &ahead->input;
    ahead->symbols.host_mounts = NULL;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&ahead->thread, NULL, open_module, ahead))
        free(ahead);
    else
        symbols->ahead = ahead;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void symbols_wait(struct symbols *symbols)
{
    struct ahead *ahead = symbols->ahead;

    if (!ahead)
        return;
    pthread_join(ahead->thread, NULL);
    /* If there was trouble, the files are opened again when needed, and the user hears of it. */
    if (ahead->object && (ahead->has_notes ||
                          !table_put(&symbols->objects, object_key(ahead->module), ahead->object)))
        object_free(ahead->object);
    free(ahead->symbols.host_mounts);
    free(ahead);
    symbols->ahead = NULL;
}
