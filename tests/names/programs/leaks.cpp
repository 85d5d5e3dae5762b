// Leaks in ways that suppressions tell apart. Each size is a power of two, so a sum names its
// blocks.
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

extern "C" void *from_library();

namespace
{
void *volatile last;

struct Holder {
    char *inner;
    char padding[8184];
};
} // namespace

namespace shop
{
template <class Item> void stock(int count)
{
    last = new Item[count];
}

void weigh()
{
    last = calloc(1, 512);
}

void hold(char *inner)
{
    last = new Holder{inner, {}};
}
} // namespace shop

static void call_and_unload(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);

    last = reinterpret_cast<void *(*)()>(dlsym(plugin, "from_plugin"))();
    dlclose(plugin);
}

static void leak(const char *plugin)
{
    shop::stock<char>(256);
    shop::weigh();
    last = from_library();
    call_and_unload(plugin);
    shop::hold(static_cast<char *>(malloc(4096)));
    last = nullptr;
}

static void clear_stack()
{
    volatile char bytes[65536];

    for (volatile char &byte : bytes)
        byte = 0;
}

int main(int argc, char **argv)
{
    leak(argv[argc - 1]);
    clear_stack();
    return 0;
}
