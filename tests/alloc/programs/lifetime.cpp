/* Makes and frees blocks of 8003 to 8009 bytes at each stage of a process and of a thread. */
#include <pthread.h>

#include "say.h"

template <size_t size> class holder
{
    void *block = malloc(size);

  public:
    ~holder()
    {
        free(block);
        free(malloc(size + 1));
    }
};

static holder<8003> global;
static thread_local holder<8005> local;
static pthread_key_t key;
static void *earliest;

static void before_all(int, char **, char **)
{
    earliest = malloc(8009);
}

__attribute__((section(".preinit_array"), used)) static auto preinit = before_all;

/* Setting the key again has it called in each round, also after the recorder's own destructor. */
static void on_thread_end(void *block)
{
    static int rounds;

    free(block);
    if (++rounds < 4)
        pthread_setspecific(key, malloc(8007));
}

static void *work(void *)
{
    (void)&local;
    pthread_setspecific(key, malloc(8007));
    return nullptr;
}

int main()
{
    pthread_t thread;

    pthread_key_create(&key, on_thread_end);
    REQUIRE(!pthread_create(&thread, nullptr, work, nullptr) && !pthread_join(thread, nullptr));
    atexit([] {
        free(malloc(8008));
        free(earliest);
    });
    return 0;
}
