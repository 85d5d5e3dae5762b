/* OpenMP constructs in known numbers. The argument names a function; each prints its result. */
#include <dlfcn.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static atomic_long sum;

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Each thread in turn is 30 ms late, and then all are idle. The last team is smaller. */
void imbalance(void)
{
    for (int late = 0; late < 4; late++) {
        atomic_int ready = 0;
        long long start = now();

#pragma omp parallel num_threads(late < 3 ? 3 : 2) /* imbalance */
        {
            ready++;
            while (omp_get_thread_num() == late % 3 && ready < omp_get_num_threads())
                usleep(100);
            if (omp_get_thread_num() == late % 3)
                usleep(30000);
        }
        printf("%lld\n", now() - start);
        usleep(40000);
    }
}

void counts(void)
{
    omp_lock_t lock, held;
    omp_nest_lock_t nested;

    omp_init_lock(&lock);
    omp_init_lock(&held);
    omp_init_nest_lock(&nested);
    omp_test_lock(&held);
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 10; i++) {
#pragma omp critical
            sum += i;
#pragma omp critical(named)
            sum += i;
        }
#pragma omp barrier
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 5; i++) {
#pragma omp ordered
            sum = sum * 2 + i;
        }
        omp_set_lock(&lock);
        if (omp_get_thread_num())
            sum += omp_test_lock(&held);
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nested);
        sum += omp_test_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
        omp_unset_nest_lock(&nested);
#pragma omp single nowait
        sum++;
    }
    omp_unset_lock(&held);
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(...)                                                 \
    PRAGMA(omp parallel for num_threads(2) schedule(__VA_ARGS__)) \
    for (int i = 3; i < 100; i += 2)                              \
        sum += i;

void forms(void)
{
    long total = 0;

    LOOP(static, 3)
    LOOP(dynamic, 3)
    LOOP(monotonic : dynamic)
    LOOP(guided)
    LOOP(monotonic : guided)
    LOOP(runtime)
    LOOP(monotonic : runtime)
    LOOP(nonmonotonic : runtime)
#pragma omp parallel sections num_threads(2)
    {
        sum += 1;
#pragma omp section
        sum += 2;
    }
#pragma omp parallel num_threads(2) reduction(task, + : total)
    {
#pragma omp task in_reduction(+ : total)
        total += 5;
    }
    sum += total;
}

#ifndef __clang__
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void add_number(void *data)
{
    sum += *(int *)data + omp_get_thread_num();
}

/* As GCC 4.8 compiles a region. */
void split(void)
{
    for (int i = 0; i < 10; i++) {
        GOMP_parallel_start(add_number, &i, 2);
        add_number(&i);
        GOMP_parallel_end();
    }
}
#endif

void nested(void)
{
    omp_set_max_active_levels(2);
    for (int i = 0; i < 3; i++) {
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
        sum += omp_get_level();
    }
}

/* LLVM 14 deadlocks on these two, even untraced. */
void cancel_loops(void)
{
    for (int i = 0; i < 12; i++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp for schedule(monotonic : dynamic)
            for (int j = 0; j < 9; j++) {
#pragma omp cancel for if (j == i)
            }
            sum++;
        }
    }
}

void cancel_regions(void)
{
    for (int i = 0; i < 12; i++) {
#pragma omp parallel num_threads(3)
        {
            sum++;
            usleep(omp_get_thread_num() == i % 3 ? 2000 : 0);
#pragma omp cancel parallel if (omp_get_thread_num() == i % 4)
        }
    }
}

/* With tied tasks among these, LLVM 14 deadlocks. */
static long fibonacci(int n)
{
    long a, b;

    if (n < 2)
        return n;
#pragma omp task shared(a) untied
    {
#pragma omp taskyield
        a = fibonacci(n - 1);
#pragma omp taskyield
    }
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

void tasks(void)
{
#pragma omp parallel num_threads(3)
#pragma omp single nowait
    {
#pragma omp task if (0)
        sum += 3;
        sum += fibonacci(12);
#pragma omp taskloop num_tasks(7)
        for (int i = 0; i < 70; i++)
            sum += i;
    }
}

void teams(void)
{
#pragma omp teams num_teams(2) thread_limit(2)
    for (int i = 0; i < 2; i++) {
#pragma omp parallel num_threads(2)
        sum++;
    }
}

/* Enough to fill the buffers many times. */
void many(void)
{
    for (int i = 0; i < 3000; i++) {
#pragma omp parallel num_threads(2)
        sum++;
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        ((void (*)(void))dlsym(RTLD_DEFAULT, argv[i]))();
    printf("%ld\n", sum);
    return 0;
}
