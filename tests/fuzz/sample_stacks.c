/* Records a small trace with made-up modules, mounts, stacks and stored symbols, through the
 * services that liblitl-alloc uses. It needs no preloading, so it also runs under a sanitizer.
 * Usage: sample_stacks finish|die|long */
#include <unistd.h>

#include "format/meta.h"
#include "format/record.h"
#include "litl.h"
#include "record/preload.h"

#define recorder litl_private_services_

enum { FIRST = STACK_CUT + 1, COUNT = 8, FIRST_PIECE = 100, PYTHON_SITE = FIRST_PIECE + 3 };

static uint8_t payload[2048];

static void add_metadata(enum chunk_type type, const uint8_t *end)
{
    struct guard guard;

    if (!recorder.guard_enter(&guard) ||
        !recorder.add_metadata(type, payload, (size_t)(end - payload)))
        _exit(1);
    recorder.guard_leave(&guard);
}

static void add_module(uint64_t id, const char *path, const char *mount)
{
    uint8_t *to = meta_put_number(payload, MODULE_ID, id);

    to = meta_put_number(meta_put_text(to, MODULE_PATH, path), MODULE_BIAS, id << 32);
    to = meta_put_number(meta_put_text(to, MODULE_BUILD_ID, "\x12\x34\xab"), MODULE_LOADED, id);
    for (uint8_t start = 0; start < 80; start += 16)
        to = meta_put_bytes(to, MODULE_SEGMENT, (uint8_t[]){start, 16, start, 5}, 4);
    add_metadata(CHUNK_MODULES, meta_put_text(to, MODULE_MOUNT, mount));
}

static void add_symbols(void)
{
    uint8_t *to = meta_put_number(payload, SYMBOL_SITE, FIRST);

    to = meta_put_text(meta_put_text(to, SYMBOL_FUNCTION, "inner"), SYMBOL_FILE, "a \"b\".c");
    to = meta_put_text(meta_put_number(to, SYMBOL_LINE, 7), SYMBOL_FUNCTION, "outer(int, char)");
    to = meta_put_text(meta_put_number(to, SYMBOL_SITE, FIRST + 1), SYMBOL_FUNCTION, "main");
    add_metadata(CHUNK_SYMBOLS, to);
}

/* Line 7 of `function` in a.py. */
static bool add_python_site(void)
{
    static const uint64_t words[] = {0x79702e61, 0x6e6f6974636e7566, 0, 7};

    for (uint32_t id = FIRST_PIECE; id <= PYTHON_SITE; id++) {
        uint32_t link =
            (id == PYTHON_SITE ? SITE_IS_LINE : SITE_IS_TEXT) | (id > FIRST_PIECE ? id - 1 : 0);

        if (!recorder.put_stack_record(0, RECORD_SITE, id, link, words[id - FIRST_PIECE]))
            return false;
    }
    return true;
}

static uint32_t next_stack(const struct caller *caller)
{
    static uint32_t count;

    (void)caller;
    return count++ % (FIRST + COUNT + 1);
}

/* Enough for segments that are coded, and not put in columns. */
static bool add_many(litl_id_t heap)
{
    static char pool[64][48];

    for (uint32_t i = 0; i < 9000; i++) {
        uint32_t id = FIRST + COUNT + i;
        char *block = pool[i * i % 61];

        if (!recorder.put_stack_record(0, RECORD_FRAME, id, 1 + i % 3, FIRST + i * i % COUNT))
            return false;
        if (i % 9)
            continue;
        litl_heap_alloc(heap, block, 8 + i % 40, NULL, 0);
        if (i % 50 == 0)
            litl_heap_realloc(heap, block, block, 48, NULL, 0);
        litl_heap_free(heap, block);
    }
    return true;
}

int main(int argc, char **argv)
{
    static char pool[64];
    litl_id_t heap = litl_heap_define("pool");

    if (argc != 2)
        return 2;
    recorder.start(&(struct preload){.sample_interval = 64, .event_stack = next_stack});
    add_module(1, "/bin/app", "9 1 0:9 / / rw - overlay none rw,lowerdir=/a\\040b:/c,upperdir=/d");
    add_module(2, "/opt/x y/lib.so", "10 9 8:1 /srv /opt/x\\040y rw - ext4 /dev/sda1 rw");
    add_metadata(CHUNK_MODULES,
                 meta_put_number(meta_put_number(payload, MODULE_ID, 2), MODULE_UNLOADED, 9));
    add_symbols();
    if (!add_python_site())
        return 1;
    for (uint32_t id = FIRST; id < FIRST + COUNT; id++) {
        uint32_t caller = id == FIRST ? STACK_NONE : id == FIRST + 5 ? STACK_CUT : id - 1;

        if (!recorder.put_stack_record(0, RECORD_SITE, id, id % 3, (uint64_t)id * 7) ||
            !recorder.put_stack_record(0, RECORD_FRAME, id, id - caller,
                                       id == FIRST + 3 ? PYTHON_SITE : id))
            return 1;
    }
    if (argv[1][0] == 'l')
        return !add_many(heap);
    for (int round = 0; round < 4; round++) {
        LITL_EVENT("note", LITL_STRING("text", "words"), LITL_INT("round", round));
        litl_heap_alloc(heap, pool, 24, "node", 0);
        litl_heap_realloc(heap, pool, pool + 32, 32, NULL, 0);
        litl_heap_free(heap, pool + 32);
    }
    if (argv[1][0] == 'd')
        _exit(0);
    return 0;
}
