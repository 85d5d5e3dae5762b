// A heap with a known peak, for comparing with massif. With an argument, it forks.
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

static void *kept[64];
static int count;

static void take(size_t size)
{
    kept[count++] = malloc(size);
}

static void mesh()
{
    take(400000);
    kept[count++] = new char[300000];
}

static void solve()
{
    take(200001);
    [] { kept[count++] = calloc(1000, 100); }();
    kept[count++] = malloc(500);
    kept[count++] = malloc(700);
}

int main(int argc, char **)
{
    mesh();
    solve();
    if (argc > 1 && !fork()) {
        take(5000000);
        usleep(2000);
        _exit(0);
    }
    wait(nullptr);
    delete[] static_cast<char *>(kept[1]);
    free(kept[0]);
    usleep(5000);
    return 0;
}
