/* Checks that allocating leaves the program's errno, dlerror and descriptors alone. */
#include <atomic>
#include <cerrno>
#include <dlfcn.h>
#include <fcntl.h>
#include <new>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "say.h"

static void allocate_in_each_way()
{
    void *block = realloc(calloc(3, 9), 5000);

    free(block);
    free(memalign(64, 100));
    operator delete(operator new(10));
    operator delete[](operator new[](10, std::nothrow), 10);
    operator delete(operator new(10, std::align_val_t(64)), std::align_val_t(64));
}

static void keeps_errno()
{
    for (int i = 1; i < 50000; i++) {
        errno = i;
        allocate_in_each_way();
        if (i % 100 == 1)
            munmap(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
        REQUIRE(errno == i);
    }
    REQUIRE(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF);
    REQUIRE(execl("/absent", "absent", nullptr) && errno == ENOENT);
}

static void keeps_dlerror()
{
    REQUIRE(!dlerror() && !dlopen("libabsent.so", RTLD_NOW));
    allocate_in_each_way();
    const char *error = dlerror();
    REQUIRE(error && strstr(error, "libabsent.so"));
}

static std::atomic<bool> is_done;

static void *allocate_until_done(void *)
{
    while (!is_done)
        free(malloc(100000));
    return nullptr;
}

/* Only this thread opens files, so it must get the lowest number each time. */
static void keeps_numbers()
{
    pthread_t thread;
    int lowest = dup(STDIN_FILENO);

    close(lowest);
    printf("%d\n", lowest);
    REQUIRE(!pthread_create(&thread, nullptr, allocate_until_done, nullptr));
    usleep(100000);
    for (int i = 0; i < 1500000; i++)
        REQUIRE(dup(STDIN_FILENO) == lowest && !close(lowest));
    is_done = true;
    pthread_join(thread, nullptr);
}

static void churn()
{
    for (int i = 0; i < 200000; i++)
        free(malloc(9001));
    usleep(30000);
    free(malloc(1 << 20));
}

/* As a daemon does, closes everything; then gives every number to a file of its own. */
static void takes_all_numbers()
{
    struct stat status;

    churn();
    closefrom(3);
    churn();
    int own = open("own", O_RDWR | O_CREAT, 0600), last = own;
    while (last < 1023 && dup2(own, last + 1) > 0 && last + 8 < sysconf(_SC_OPEN_MAX))
        last++;
    churn();
    for (int fd = own; fd <= last; fd++)
        REQUIRE(!fstat(fd, &status) && S_ISREG(status.st_mode) && !status.st_size);
}

extern "C" int run(const char *name)
{
    static const test_case cases[] = {{"errno", keeps_errno},
                                      {"dlerror", keeps_dlerror},
                                      {"numbers", keeps_numbers},
                                      {"takeover", takes_all_numbers}};

    return run_case(cases, COUNT(cases), name);
}

int main(int, char **argv)
{
    return run(argv[1]);
}
