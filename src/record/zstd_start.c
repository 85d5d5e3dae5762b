/* Loads libzstd along with the shared library, if the settings ask for compression. */
#include "config.h"

#include "record/guard.h"
#include "record/settings.h"
#include "record/warn.h"

#ifdef HAVE_ZSTD

/* A trace may start in a signal handler or an allocator's hook, where nothing can be loaded. */
__attribute__((constructor(101))) static void on_load(void)
{
    struct guard guard;

    if (!settings_get(COMPRESS_VARIABLE) || !guard_enter(&guard))
        return;
    warn_note_stderr();
    settings_load_compressor();
    guard_leave(&guard);
}

#endif
