/* Shares OTF2's global definitions among the parts of an export. */
#include "config.h"

#include "output/export/otf2_definitions.h"

#include "output/export/parts.h"

#ifdef HAVE_OTF2

void otf2_fail(struct otf2_archive *archive, OTF2_ErrorCode code)
{
    OTF2_ErrorCode none = OTF2_SUCCESS;

    atomic_compare_exchange_strong(&archive->failure, &none, code);
    archive->whole->is_cancelled = true;
}

static void start_turn(struct otf2 *otf2)
{
    pthread_mutex_lock(&otf2->archive->turn);
    otf2->has_turn = true;
    /* First, so that its place does not depend on when the turn came. */
    if (otf2->group.process)
        otf2_define_group(otf2, &otf2->group);
    otf2->group.process = NULL;
}

struct otf2_globals *otf2_globals(struct otf2 *otf2)
{
    if (!otf2->has_turn) {
        parts_lock(otf2->export);
        while (!parts_await_turn(otf2->export))
            continue;
        parts_unlock(otf2->export);
        start_turn(otf2);
    }
    return &otf2->archive->globals;
}

void otf2_end_turn(struct otf2 *otf2)
{
    if (otf2->has_turn)
        pthread_mutex_unlock(&otf2->archive->turn);
    otf2->has_turn = false;
}

uint64_t otf2_key(enum otf2_key_kind kind, const char *text, uint64_t detail)
{
    return hash_string(key_with(key_with(0, kind), detail), text);
}

uintptr_t otf2_recall(struct otf2 *otf2, uint64_t key)
{
    const struct table *known = &otf2->archive->known;
    void *value = NULL;

    if (!otf2->has_turn) {
        parts_lock(otf2->export);
        while (!(value = table_get(known, key)) && !parts_await_turn(otf2->export))
            continue;
        parts_unlock(otf2->export);
        if (!value)
            start_turn(otf2);
    }
    return (uintptr_t)(value ? value : table_get(known, key));
}

uintptr_t otf2_publish(struct otf2 *otf2, uint64_t key, uintptr_t value)
{
    parts_lock(otf2->export);
    export_remember(otf2->export, &otf2->archive->known, key, value);
    parts_wake(otf2->export);
    parts_unlock(otf2->export);
    return value;
}

#endif
