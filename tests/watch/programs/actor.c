/* Does what each line of stdin says, and answers "ok", so that a test knows how far it has come.
 * With an argument, it starts a trace there. Only the functions for --min-duration are
 * instrumented.
 */
#include <litl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLAIN __attribute__((no_instrument_function, noinline))
#define TRACED __attribute__((noinline))

static __thread unsigned long ticks;
static atomic_bool is_calm;
static pthread_t threads[16];
static long thread_count;
static void *kept[1 << 16], *_Atomic passed;
static size_t kept_count;

static PLAIN void *tick(void *count)
{
    for (long i = 0; i < (long)count; i++)
        LITL_EVENT("tick", LITL_UINT("n", ticks++));
    return NULL;
}

static TRACED void brief(void)
{
    __asm__ volatile("");
}

/* In bursts and not for ever, so that a test can check every event. */
static PLAIN void *flood(void *count)
{
    while (!is_calm && ticks < 5000) {
        for (int i = 0; i < 100; i++)
            brief();
        tick(count);
        usleep(500);
    }
    return NULL;
}

static PLAIN void keep(long count, long size)
{
    while (count--)
        kept[kept_count++] = malloc((size_t)size);
}

/* Each block is freed by another thread, and its address is soon used again. */
static PLAIN void *pass_blocks(void *unused)
{
    for (unsigned i = 1; !is_calm; i++) {
        free(atomic_exchange(&passed, malloc(100)));
        if (i % 100 == 0)
            usleep(200);
    }
    return unused;
}

static PLAIN void start(long count, void *(*work)(void *), long argument)
{
    is_calm = 0;
    while (count--)
        pthread_create(&threads[thread_count++], NULL, work, (void *)argument);
}

static PLAIN void join(void)
{
    is_calm = 1;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    free(atomic_exchange(&passed, NULL));
}

static PLAIN void spin(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static PLAIN void answer(void)
{
    syscall(SYS_write, STDOUT_FILENO, "ok\n", 3);
}

static PLAIN int obey(char **argv);

static TRACED void lasting(char **argv)
{
    answer();
    while (obey(argv))
        answer();
}

static PLAIN void mark(litl_kind_t kind, const char *name)
{
    litl_emit(litl_define(kind, name, NULL, 0), NULL);
}

static PLAIN void put_characters(long count)
{
    static FILE *file;

    file = file ? file : fopen("characters", "w");
    while (count--)
        fputc('x', file);
}

/* It reads by a system call of its own, which no tracer sees. False at the end, or for "return". */
static int obey(char **argv)
{
    char line[256] = "", *text;

    for (text = line; syscall(SYS_read, STDIN_FILENO, text, 1) == 1 && *text != '\n';)
        text++;
    *text = '\0';
    text = line + strcspn(line, " ");
    if (*text)
        *text++ = '\0';
    char *rest;
    long first = strtol(text, &rest, 10), second = atol(rest);
#define IS(word) !strcmp(line, word)
    if (IS("tick"))
        tick((void *)first);
    else if (IS("threads") || IS("flood") || IS("pass"))
        start(first, IS("threads") ? tick : IS("flood") ? flood : pass_blocks, second);
    else if (IS("join"))
        join();
    else if (IS("begin") || IS("end") || IS("mark"))
        mark(IS("begin") ? LITL_KIND_BEGIN : IS("end") ? LITL_KIND_END : LITL_KIND_EVENT, text);
    else if (IS("keep"))
        keep(first, second);
    else if (IS("drop"))
        while (first--)
            free(kept[--kept_count]);
    else if (IS("spin"))
        spin(first);
    else if (IS("call"))
        lasting(argv);
    else if (IS("characters"))
        put_characters(first);
    else if (IS("pause"))
        litl_pause();
    else if (IS("resume"))
        litl_resume();
    else if (IS("exec"))
        execl(*text ? text : argv[0], argv[0], argv[1], (char *)NULL);
    else if (IS("fork") && !fork())
        exit(tick((void *)first) != NULL);
    else if (IS("fork"))
        wait(NULL);
    else
        return 0;
    return 1;
}

PLAIN int main(int argc, char **argv)
{
    if (argc > 1 && litl_start(argv[1]))
        return 1;
    do
        answer();
    while (obey(argv));
    join();
    return argc > 1 && litl_stop();
}
