/* Does things whose rows the tests know. Usage: known MODE [COUNT] */
#include <litl.h>
#include <litl_write.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((size_t)65536)

static void *volatile kept;

static inline __attribute__((always_inline)) void *inlined(size_t size)
{
    return kept = malloc(size); /* site: inlined */
}

static __attribute__((noinline)) void *allocate(size_t size)
{
    return kept = inlined(size);
}

static void *work(void *block)
{
    litl_name_thread("work\xff");
    LITL_SCOPE("work", LITL_INT("step", -1));
    free(block);
    return NULL;
}

static void record_blocks(void)
{
    litl_id_t pool = litl_heap_define("pool");
    char *area = mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile size_t too_much = SIZE_MAX;
    pthread_t thread;

    pthread_create(&thread, NULL, work, allocate(1001));
    pthread_join(thread, NULL);
    kept = realloc(allocate(1002), 100003);
    kept = strdup("a text of 1 + 22 bytes"); /* site: strdup */
    kept = malloc(too_much);
    litl_heap_alloc(pool, area, 48, "cell\xc3", LITL_POINTER_FREE);
    litl_heap_alloc(pool, area, 32, NULL, 0);
    litl_heap_free_all(pool);
    munmap(area + PAGE, PAGE);
    void *inherited = allocate(1004);
    if (!fork()) {
        free(inherited);
        allocate(1005);
        exit(0);
    }
    wait(NULL);
}

static void record_spans(void)
{
    LITL_BEGIN("outer", LITL_INT("step", 1), LITL_STRING("label", "caf\xc3\xa9 \xe9"));
    LITL_BEGIN("a", LITL_INT("result", 1), LITL_INT("name", 5), LITL_INT("Rank", 6));
    LITL_BEGIN("b", LITL_STRING("label", "first"));
    LITL_END("a", LITL_INT("result", 2));
    LITL_END("b", LITL_STRING("label", "second"));
    LITL_BEGIN("bad\xff\"'", LITL_UINT("key\xfe", UINT64_MAX), LITL_INT("mixed", 3));
    LITL_END("bad\xff\"'");
    LITL_BEGIN("c", LITL_DOUBLE("mixed", 0.5), LITL_STRING("step", "last"));
    LITL_END("c");
    LITL_END("outer");
    LITL_COUNTER("residual", 0.25);
    LITL_COUNTER("balance", -((int64_t)1 << 60) - 1);
    LITL_COUNTER("mask", UINT64_MAX);
    LITL_EVENT("point", LITL_POINTER("at", 0x1000), LITL_DOUBLE("odd", INFINITY));
}

static void record_gaps(void)
{
    LITL_BEGIN("whole");
    LITL_BEGIN("ends in the pause");
    litl_pause();
    LITL_END("ends in the pause");
    LITL_BEGIN("begins in the pause");
    usleep(2000);
    litl_resume();
    LITL_END("begins in the pause");
    LITL_BEGIN("later", LITL_UINT("amount", UINT64_MAX));
    LITL_END("later");
    LITL_END("whole", LITL_INT("amount", -1));
    LITL_BEGIN("dying");
    allocate(1006);
    raise(SIGKILL);
}

static void record_steps(long count, int allocates)
{
    void *blocks[64] = {0};

    LITL_SCOPE("run");
    allocate(1007);
    for (long step = 0; step < count; step++) {
        LITL_BEGIN("step", LITL_INT("number", step));
        if (step % 1000 == 7) {
            LITL_BEGIN("rare", LITL_STRING("label", step % 2000 == 7 ? "even" : ""));
            LITL_END("rare");
        }
        if (allocates) {
            free(blocks[step % 64]);
            blocks[step % 64] = allocate(16 + (size_t)(step * step % 997));
        }
        LITL_END("step");
    }
}

/* Mostly nested, and by turns shallow and deep. Some cross, have a text, or lack a begin or an end.
 */
static void record_random(long count)
{
    static const litl_field_t number = {"number", LITL_FIELD_INT},
                              text = {"label", LITL_FIELD_STRING};
    static int open[100000];
    unsigned seed = 1;
    size_t depth = 0;

    for (long i = 0; i < count; i++) {
        int luck = rand_r(&seed) % 1000, name = rand_r(&seed) % 26;
        int begins = !depth || rand_r(&seed) % 100 < (i / 1500 % 2 ? 35 : 63);
        int has_text = luck == 1 && i > 1500;

        if (begins)
            open[depth++] = name;
        else if (luck > 5 || i < 1500)
            name = open[--depth];
        litl_emit(
            litl_define(begins ? LITL_KIND_BEGIN : LITL_KIND_END, (char[]){(char)('a' + name), 0},
                        has_text ? &text : &number, has_text || luck % 3 == 0),
            has_text ? &(litl_value_t){.s = begins ? "begin" : "end"} : &(litl_value_t){.i = i});
        if (luck % 50 == 7)
            LITL_EVENT("note", LITL_STRING("label", "between"));
    }
}

static void record_codes(void)
{
    litl_write_trace_t *trace = litl_write_init_trace(1 << 20);
    litl_t *event;

    litl_write_set_filename(trace, "codes.litl");
    for (litl_param_t step = 0; step < 3; step++) {
        litl_write_probe_reg_2(trace, 0x100, step, 7);
        litl_write_probe_reg_1(trace, 0x300, 10 * step);
        litl_write_probe_reg_0(trace, 0x101);
    }
    litl_write_probe_raw(trace, 0x200, 4, (litl_data_t *)"raw\xff");
    litl_write_probe_pack_1(trace, 0x201, (uint16_t)0x0101, event);
    (void)event;
    litl_write_finalize_trace(trace);
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "codes")) {
        record_codes();
        return 0;
    }
    litl_start(NULL);
    if (!strcmp(argv[1], "random")) {
        record_random(atol(argv[2]));
    } else if (argc > 2) {
        record_steps(atol(argv[2]), !strcmp(argv[1], "churn"));
    } else if (!strcmp(argv[1], "gaps")) {
        record_gaps();
    } else {
        record_spans();
        record_blocks();
    }
    return litl_stop() != 0;
}
