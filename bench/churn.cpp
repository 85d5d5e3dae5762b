// Keeps the C library's locks busy on some threads until its input ends, and checks each round's
// result. Prints the number of rounds. Usage: churn THREADS
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), exit(1)))

static std::mutex lock;
static long rounds;

static size_t use_heap()
{
    std::map<int, std::string> words;
    size_t sum = 0;

    for (int i = 0; i < 2000; i++)
        words[i * 7919 % 500].append(static_cast<size_t>(i % 700), static_cast<char>(i));
    for (const auto &[key, word] : words)
        sum = sum * 31 + std::hash<std::string>()(word) + static_cast<size_t>(key);
    return sum;
}

static void use_files()
{
    FILE *file = tmpfile();
    char line[16];

    CHECK(file && fprintf(file, "%d\n", 12345) == 6 && !fseek(file, 0, SEEK_SET));
    CHECK(fgets(line, sizeof line, file) && !strcmp(line, "12345\n") && !fclose(file));
    void *pages = mmap(nullptr, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !munmap(pages, 1 << 20));
}

static void use_process(long round)
{
    int status;

    void *library = round % 4 ? nullptr : dlopen("libresolv.so.2", RTLD_LAZY);
    CHECK(round % 4 || (library && !dlclose(library)));
    if (round % 8 == 1)
        std::thread(use_files).join();
    if (round % 32 == 2) {
        pid_t child = fork();

        if (!child)
            _exit(use_heap() == 0);
        CHECK(waitpid(child, &status, 0) == child && !status);
    }
    try {
        throw std::runtime_error("caught below");
    } catch (const std::runtime_error &error) {
        CHECK(!strcmp(error.what(), "caught below"));
    }
}

static void work(size_t expected)
{
    pollfd input = {0, POLLIN, 0};

    for (long round = 0; !poll(&input, 1, 0); round++) {
        CHECK(use_heap() == expected);
        use_files();
        use_process(round);
        const std::lock_guard<std::mutex> held(lock);
        rounds++;
    }
}

int main(int, char **argv)
{
    const size_t expected = use_heap();
    std::vector<std::thread> threads;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (long i = strtol(argv[1], nullptr, 10); i > 1; i--)
        threads.emplace_back(work, expected);
    CHECK(puts("begun") >= 0 && !fflush(stdout));
    work(expected);
    for (std::thread &thread : threads)
        thread.join();
    CHECK(getchar() == EOF);
    printf("%ld\n", rounds);
}
