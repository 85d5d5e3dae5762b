/* Each kind of root holds one block. Usage: roots PLUGIN */
#include "held.h"

#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

#define STACK_SIZE ((size_t)256 << 10)
#define TLS "TLS of thread %d"
#define STACK "stack of thread %d"
#define MAPPING "a mapping of the program"
#define WRITABLE (PROT_READ | PROT_WRITE)

void *volatile a_global, *volatile guarded;
static __thread void *volatile local;
static pthread_key_t keys[40];
static void (*keep_in_tls)(void *);
static volatile bool is_done;

NOINLINE void fill_storage(void)
{
    local = SHOW(make("static TLS", TLS));
    keep_in_tls(SHOW(make("dynamic TLS", TLS)));
    pthread_setspecific(keys[0], SHOW(make("an early key", TLS)));
    pthread_setspecific(keys[39], SHOW(make("a late key", TLS)));
}

static void *hold_in_storage(NO_ARGUMENT)
{
    fill_storage();
    return rest();
}

static void *hold_on_stack(NO_ARGUMENT)
{
    void *volatile block = SHOW(make("the top of a stack", STACK));

    rest();
    return block;
}

static void *hold_in_register(NO_ARGUMENT)
{
    void *block = SHOW(make("a register", "registers of thread %d"));

    for (ready_count++; !is_done;)
        __asm__ volatile("" : "+r"(block));
    return NULL;
}

static void *hold_in_vector(NO_ARGUMENT)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx")) {
        hidden_t block = make("a vector's upper half", "registers of thread %d");

        __asm__ volatile("not %0; vmovq %0, %%xmm0; vinsertf128 $1, %%xmm0, %%ymm1, %%ymm1;"
                         "vpxor %%xmm0, %%xmm0, %%xmm0; not %0"
                         : "+r"(block)
                         :
                         : "xmm0", "xmm1");
        for (ready_count++; !is_done;)
            continue;
        return NULL;
    }
#endif
    return hold_in_register(NULL);
}

static void run_fibre(void)
{
    void *volatile block = SHOW(make("a fibre's stack", MAPPING));

    rest();
    free(block);
}

static void *hold_beside_fibre(NO_ARGUMENT)
{
    void *volatile block = SHOW(make("the stack that a fibre has left", STACK));
    ucontext_t home, fibre;

    getcontext(&fibre);
    fibre.uc_stack = (stack_t){map(STACK_SIZE, WRITABLE, MAP_PRIVATE), 0, STACK_SIZE};
    makecontext(&fibre, run_fibre, 0);
    swapcontext(&home, &fibre);
    return block;
}

static volatile pid_t ending;

static void *hold_as_result(NO_ARGUMENT)
{
    void *block = SHOW(make("a thread's result", "a thread that was not joined"));

    ending = gettid();
    ready_count++;
    return block;
}

NOINLINE void start_on(void *(*run)(void *), void *stack)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    if (stack)
        pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    else
        pthread_attr_setguardsize(&attributes, 0);
    start_thread(run, &attributes);
}

NOINLINE void start_threads(void)
{
    char *stacks = map(3 * STACK_SIZE, WRITABLE, MAP_PRIVATE);

    start_thread(hold_in_storage, NULL);
    start_thread(hold_on_stack, NULL);
    start_thread(hold_beside_fibre, NULL);
    start_on(hold_on_stack, NULL);
    start_on(hold_on_stack, NULL);
    *(void **)stacks = SHOW(make("data below two stacks", MAPPING));
    start_on(hold_on_stack, stacks + 2 * STACK_SIZE);
    start_on(hold_on_stack, stacks + STACK_SIZE);
    start_on(hold_on_stack, malloc(STACK_SIZE));
    start_thread(hold_as_result, NULL);
    while (!tgkill(getpid(), ending, 0))
        usleep(200);
    start_thread(hold_in_register, NULL);
    start_thread(hold_in_vector, NULL);
}

NOINLINE void fill_memory(void *plugin)
{
    size_t page = (size_t)getpagesize();
    void **sealed = (void **)map(page, WRITABLE, MAP_PRIVATE);

    a_global = SHOW(make("a global", "global a_global"));
    ((void (*)(void *))dlsym(plugin, "keep_in_static"))(
        SHOW(make("a plugin's static", "global plugin_static")));
    *(void **)map(page, WRITABLE, MAP_PRIVATE) = SHOW(make("a private mapping", MAPPING));
    void **shared = (void **)map(page, WRITABLE, MAP_SHARED);
    *shared = SHOW(make("a shared page that is not mapped in", MAPPING));
    require(!madvise(shared, page, MADV_DONTNEED));
    *sealed = SHOW(make("a mapping that is now read-only", MAPPING));
    require(!mprotect(sealed, page, PROT_READ));
    guarded = aligned_alloc(page, 2 * page);
    expect(HIDE(guarded), "a block that starts with a guard page", "global guarded");
    require(!mprotect(guarded, page, PROT_NONE));
}

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_NOW);
    void *volatile block = SHOW(make("the first stack", STACK));

    require(argc == 2 && plugin);
    keep_in_tls = (void (*)(void *))dlsym(plugin, "keep_in_tls");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        pthread_key_create(&keys[i], NULL);
    fill_storage();
    fill_memory(plugin);
    start_threads();
    wipe_stack();
    require(litl_snapshot() == 1);
    is_done = true;
    return !block;
}
